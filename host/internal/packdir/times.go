package packdir

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

const (
	// A manifest has a close time for every leastSpacing ledgers, until that
	// would be over maxMarks. The spacing then doubles as often as it must.
	leastSpacing = 256
	maxMarks     = 1024
	// slackSeconds is how far readers let close times run backwards.
	slackSeconds = 60
)

// ErrContradiction marks close times that no one chain could have.
var ErrContradiction = errors.New("the close times contradict each other")

// TimePairs returns close times as JSON holds them: each is a ledger and a Unix time.
func TimePairs(marks []wire.Mark) [][2]int64 {
	pairs := make([][2]int64, len(marks))
	for i, mark := range marks {
		pairs[i] = [2]int64{int64(mark.Ledger), mark.Time}
	}
	return pairs
}

func describeMark(mark wire.Mark) string {
	return fmt.Sprintf("ledger %d closed at %s", mark.Ledger, time.Unix(mark.Time, 0).UTC().Format(time.RFC3339))
}

// findMark returns the index of the first mark that is at or after a ledger, or len(marks).
func findMark(marks []wire.Mark, ledger uint32) int {
	return sort.Search(len(marks), func(i int) bool { return marks[i].Ledger >= ledger })
}

// joinMarks returns the close times of two lists in order, with one for each ledger. It leaves out those that are unknown.
func joinMarks(some, others []wire.Mark) ([]wire.Mark, error) {
	isUnknown := func(mark wire.Mark) bool { return mark.Ledger == 0 || mark.Time <= 0 }
	marks := slices.DeleteFunc(slices.Concat(some, others), isUnknown)
	// A ledger's latest time comes first, so that two times for one ledger show as a step backwards.
	slices.SortFunc(marks, func(a, b wire.Mark) int {
		return cmp.Or(cmp.Compare(a.Ledger, b.Ledger), cmp.Compare(b.Time, a.Time))
	})
	var latest wire.Mark
	for _, mark := range marks {
		if mark.Time < latest.Time-slackSeconds {
			return nil, fmt.Errorf("%w: %s, and %s", ErrContradiction, describeMark(latest), describeMark(mark))
		}
		if mark.Time > latest.Time {
			latest = mark
		}
	}
	return slices.CompactFunc(marks, func(a, b wire.Mark) bool { return a.Ledger == b.Ledger }), nil
}

// CheckTimes compares each of some close times with the manifest's nearest on each side of it.
func CheckTimes(m *packformat.Manifest, marks []wire.Mark) error {
	for _, mark := range marks {
		next := findMark(m.Times, mark.Ledger)
		nearest := m.Times[max(next-1, 0):min(next+1, len(m.Times))]
		if _, err := joinMarks(nearest, []wire.Mark{mark}); err != nil {
			return err
		}
	}
	return nil
}

// Between returns the span from the manifest's first ledger to its last, less the
// ledgers that are known to have closed outside two times. A zero time is no bound.
func Between(m *packformat.Manifest, from, to time.Time) span.Span {
	if len(m.Entries) == 0 {
		return span.Span{From: 1, To: 0}
	}
	ledgers := span.Span{From: m.Entries[0].From, To: m.End()}
	for _, mark := range m.Times {
		if !from.IsZero() && mark.Time < from.Unix() {
			ledgers.From = max(ledgers.From, mark.Ledger+1)
		}
		if !to.IsZero() && mark.Time > to.Unix() {
			ledgers.To = min(ledgers.To, mark.Ledger-1)
		}
	}
	return ledgers
}

// thinMarks returns the close times that a manifest keeps. Among the covered ledgers, they are evenly spaced.
// The nearest on each side of each end of a span stay too, since they decide whether a date near that end can be scanned.
func thinMarks(marks []wire.Mark, covered span.Set) []wire.Mark {
	besideAnEnd := map[int]bool{}
	for _, s := range covered {
		for _, edge := range [...]uint32{s.From, s.To + 1} {
			next := findMark(marks, edge)
			besideAnEnd[next-1] = true
			besideAnEnd[next] = true
		}
	}
	// Going by what is covered, and not by the marks that are left, keeps old and new ledgers equally dense.
	spacing := uint32(leastSpacing)
	for covered.Len()/spacing > maxMarks {
		spacing *= 2
	}

	var kept []wire.Mark
	for i, mark := range marks {
		firstOfInterval := i == 0 || marks[i-1].Ledger/spacing != mark.Ledger/spacing
		isEvenlySpaced := firstOfInterval && covered.Covers(span.Of(mark.Ledger))
		if besideAnEnd[i] || isEvenlySpaced {
			kept = append(kept, mark)
		}
	}
	return kept
}
