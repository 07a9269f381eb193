package scan

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
)

// slide moves the start of a range that was given none, as a node drops its oldest ledgers.
//
// The start may move by ten minutes' worth of ledgers in all. Any further loss is a gap.
type slide struct {
	// from and keepFrom are the settled range's.
	from, keepFrom uint32
	outset         outset

	// start is where the range last moved to, or zero. That was lead ledgers into the window.
	start, lead uint32
}

func newSlide(settled *dates.Range, at outset) slide {
	return slide{from: settled.Ledgers.From, keepFrom: settled.KeepFrom, outset: at}
}

// limit returns the first ledger that may not be given up.
func (s *slide) limit(tip uint32, wall int64) uint32 {
	// If the node was behind at the outset, then so was the window that the range began with.
	return min(s.keepFrom, s.from+chain.TenMinutes+s.outset.lagShownBy(tip, wall))
}

// allows reports whether a gap is a window's edge that the range can do without.
func (s *slide) allows(gap plan.Gap, tip uint32, wall int64) bool {
	if gap.RetainedFrom == 0 || gap.RetainedFrom > s.limit(tip, wall) {
		return false
	}
	// An edge moves as the tip does, and is caught only by going on at once. Any other move may be one false reply.
	movedWithTip := gap.RetainedFrom <= s.from+min(s.outset.risenBy(tip)+chain.Skew, chain.TenMinutes)
	return movedWithTip || gap.Cause != plan.Unconfirmed
}

// past returns the ledgers to give up for a gap, which are all before a limit.
// A window that slides faster than a reply arrives is caught by aiming further into it each time.
func (s *slide) past(gap plan.Gap, limit uint32) span.Span {
	const longestLead = 1 << 16
	if gap.RetainedFrom <= s.start || gap.Ledgers.To+1 != gap.RetainedFrom {
		return gap.Ledgers
	}
	if s.start != 0 {
		s.lead = min(2*(s.lead+gap.RetainedFrom-s.start), longestLead)
	}
	s.start = min(gap.RetainedFrom+s.lead, limit)
	return span.Span{From: gap.Ledgers.From, To: s.start - 1}
}
