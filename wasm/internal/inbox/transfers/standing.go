package transfers

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
)

// standing is where the reading of an index stands, for some accounts taken together. A zero ledger is none.
//
// A cursor is a ledger from which something needs the index to be read. Reading on from the lowest serves them all
// in the end. The highest is read meanwhile, so that new payments do not wait for history.
type standing struct {
	lowest, highest uint32
	// oldestUnread is the oldest ledger that anyone needs, though it may not be time to read that, or be up to another writer.
	oldestUnread uint32
	// known is the ledger up to which every list that is shown is known.
	known uint32
	gap   span.Span
	// isBlocked means that something needs a file which cannot be read.
	isBlocked bool
}

// horizon is what decides which of the ledgers that are needed are cursors.
type horizon struct {
	// last is the newest ledger that can be read: the index has it, and its announcements are covered.
	last uint32
	// startsAfter are the ledgers after which a new reading may start, at the first covered announcement that has no stage yet.
	startsAfter []uint32
	// harmed are the ledgers whose files cannot be read.
	harmed span.Set
}

// add takes in the needs of some coverage, given the announcements that it is for.
func (s *standing) add(c *book.TransferCoverage, covered book.Spans, h *horizon, isPassive bool) {
	for _, stage := range c.Stages {
		if !stage.Follows {
			s.addStage(stage.Through, h, isPassive)
		}
	}
	if s.gap.Empty() && len(c.Gaps) > 0 {
		s.gap = c.Gaps[0]
	}
	unread := c.Unread(covered).Any()
	if len(unread) == 0 {
		return
	}
	s.addNeed(unread[0].From, h)
	for _, ledger := range h.startsAfter {
		if after := unread.Without(span.Span{From: 1, To: ledger}); len(after) > 0 && !isPassive {
			s.addCursor(after[0].From, h)
		}
	}
}

func (s *standing) addStage(through uint32, h *horizon, isPassive bool) {
	s.known = book.Lowest(s.known, through)
	s.addNeed(through+1, h)
	if !isPassive {
		s.addCursor(through+1, h)
	}
}

func (s *standing) addNeed(ledger uint32, h *horizon) {
	if h.harmed.Covers(span.Of(ledger)) {
		s.isBlocked = true
	} else {
		s.oldestUnread = book.Lowest(s.oldestUnread, ledger)
	}
}

func (s *standing) addCursor(ledger uint32, h *horizon) {
	if ledger > h.last+1 || h.harmed.Covers(span.Of(ledger)) {
		return
	}
	s.lowest = book.Lowest(s.lowest, ledger)
	s.highest = max(s.highest, ledger)
}

// hasReadAll reports whether all that can be read has been, up to a ledger.
func (s *standing) hasReadAll(last uint32) bool { return s.oldestUnread == 0 || s.oldestUnread > last }
