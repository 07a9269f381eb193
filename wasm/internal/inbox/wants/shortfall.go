package wants

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
)

// shortfall is what a recipient lacks on its own. Recipients that were added together have the same, so it is worked out once for them.
type shortfall struct {
	// of is a copy of the recipient that it was worked out for, or nil.
	of       *book.Account
	passive  bool
	standing Standing
	gaps     span.Set
	// endsAtTip means that it holds only for the present tip.
	endsAtTip bool
}

func (s *shortfall) holdsFor(r *Recipient) bool {
	if s.of == nil || s.of.Reach != r.Reach || s.of.FollowsFrom != r.FollowsFrom || s.passive != r.Passive {
		return false
	}
	return slices.Equal(s.of.Gaps, r.Gaps) && s.of.Covered.Includes(r.Covered) && r.Covered.Includes(s.of.Covered)
}
