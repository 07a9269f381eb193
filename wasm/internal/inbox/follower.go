package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
)

// follower spares the members of the group from being shown again for each new ledger.
// An update gives the group's last span once, and a member that ends with that span is shown as following it.
type follower struct {
	// covered and gaps are the group's, as they were last shown.
	covered, gaps span.Set
	// laggards are members that were not following when they were last shown. isLaggard is set for the same accounts.
	laggards  []*book.Account
	isLaggard book.Notes[bool]
}

// lastSpan returns the span that members may follow.
func (f *follower) lastSpan() span.Span {
	if len(f.covered) == 0 {
		return span.Span{}
	}
	return f.covered[len(f.covered)-1]
}

// advance takes in the group's track, and says who must be shown again: every member, or some.
func (f *follower) advance(covered, gaps span.Set) (everyMember bool, some []*book.Account) {
	before := f.covered
	extended := before.With(span.Span{From: f.lastSpan().From, To: covered.Extent().To})
	everyMember = !slices.Equal(gaps, f.gaps) || len(before) > 0 && !slices.Equal(covered, extended)
	f.covered = covered
	f.gaps = gaps
	if slices.Equal(covered, before) {
		return everyMember, nil
	}
	some = f.laggards
	f.laggards = nil
	for _, a := range some {
		f.isLaggard[a.Index] = false
	}
	return everyMember, some
}

// noteShown takes in how an account has been shown.
func (f *follower) noteShown(a *book.Account, follows bool) {
	if isLaggard := f.isLaggard.At(a.Index); !follows && a.FollowsFrom != 0 && !*isLaggard {
		*isLaggard = true
		f.laggards = append(f.laggards, a)
	}
}
