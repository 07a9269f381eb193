package wants

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
)

// Dates answers questions about starts. A dates.Finder does so from the sources.
type Dates interface {
	Opened() bool
	TipKnown() bool
	Earliest(needed bool) dates.Earliest
	FirstAt(time int64, probing bool) dates.Found
}

// starts turns the recipients' starts into ledgers.
type starts struct {
	dates Dates
	// opened is set once the sources have had their time to answer. The first to do so may be a stale one.
	opened bool
	// asks is as of the latest survey.
	asks asks

	// earliest is the latest search for the first ledger that any source has, or the last that was done.
	earliest dates.Earliest
	// slidTo is the ledger before which the nodes were found to have nothing.
	slidTo uint32
}

// asks is what the recipients' starts need to have found out.
type asks struct {
	// dated are the recipients that are searching or rechecking, and present those that are awaitingTip.
	dated, present []*Recipient
	// wantsEarliest means that a recipient starts at the earliest ledger, and needsEarliest that one cannot do without the answer.
	wantsEarliest, needsEarliest bool
}

// mostClosedIn returns the most ledgers that can close in some milliseconds.
func mostClosedIn(ms int64) uint32 {
	const quickest = 3000
	return uint32(min((max(ms, 0)+quickest-1)/quickest, eventid.MaxLedger))
}

// step works on what is asked, and reports whether any start may have moved.
func (s *starts) step(view *Chain) (moved bool) {
	justOpened := !s.opened && s.dates.Opened()
	s.opened = s.opened || justOpened
	placedPresent := s.placePresent(view)
	if !s.opened {
		return placedPresent
	}
	foundEarliest := s.asks.wantsEarliest && s.findEarliest()
	placedDates := s.placeDates()
	return justOpened || placedPresent || foundEarliest || placedDates
}

// findEarliest reports whether it has learned anything. It keeps an answer that is done while the sources that gave it are away.
func (s *starts) findEarliest() (learned bool) {
	found := s.dates.Earliest(s.asks.needsEarliest)
	if s.earliest.Done && (!found.Done || !s.dates.TipKnown()) {
		return false
	}
	if !found.HasLasting {
		found.Ledger = max(found.Ledger, s.slidTo)
	}
	before := s.earliest
	s.earliest = found
	return found.Ledger != before.Ledger || found.Done != before.Done || found.Blocked != before.Blocked
}

func (s *starts) placePresent(view *Chain) (placedAny bool) {
	if len(s.asks.present) == 0 || !s.dates.TipKnown() || !view.tipIsProved() {
		return false
	}
	for _, r := range s.asks.present {
		if r.dateState() == awaitingTip {
			placeNow(r, view)
		}
	}
	s.asks.present = nil
	return true
}

// placeNow counts back from a proved ledger, and so does not trust the device's clock to be right.
func placeNow(r *Recipient, view *Chain) {
	proved := min(view.Reached, view.Tip)
	ledger := proved + 1 - min(mostClosedIn(view.Wall-r.addedAt), proved)
	// That clock may be slow, so only the chain can say what date the ledger stands for. If it does not, that is none.
	if view.LastTime.Ledger+1 >= ledger {
		r.Start.Time = max(r.Start.Time, view.LastTime.Time+1)
	} else {
		r.Start.Time = 0
	}
	r.place(ledger)
}

// placeDates works on one date after another, until one must wait for the sources. It reports whether it got anywhere.
func (s *starts) placeDates() (moved bool) {
	// With more dates than this, a few ledgers too many cost less than a search for each.
	const many = 16
	for len(s.asks.dated) > 0 {
		r := s.asks.dated[0]
		before := r.guess.ledger
		if done := s.placeDate(r, len(s.asks.dated) <= many); !done {
			return moved || r.guess.ledger != before
		}
		s.asks.dated = s.asks.dated[1:]
		moved = true
	}
	return moved
}

// placeDate reports whether there is no more to do for a recipient's date now.
func (s *starts) placeDate(r *Recipient, probing bool) (done bool) {
	if state := r.dateState(); state != searching && state != rechecking {
		return true
	}
	found := s.dates.FirstAt(r.Start.Time, probing)
	r.guess.ledger = cmp.Or(found.Ledger, r.guess.ledger)
	switch {
	case !found.Done:
		return false
	case found.Proved:
		r.place(found.Ledger)
	default:
		r.guess = guess{state: estimated, date: r.Start.Time, ledger: r.guess.ledger, floor: max(found.Floor, 1)}
	}
	return true
}

// ask notes what a recipient's start still needs to have found out.
func (s *starts) ask(r *Recipient) {
	switch r.dateState() {
	case awaitingTip:
		s.asks.present = append(s.asks.present, r)
	case searching, rechecking:
		s.asks.dated = append(s.asks.dated, r)
	}
	if r.Start.Earliest {
		s.asks.wantsEarliest = true
		s.asks.needsEarliest = s.asks.needsEarliest || !s.earliest.Done && !r.EarliestKnown
	}
}

// isSettled reports whether a recipient's reach is all that there is to know of its start.
func (s *starts) isSettled(r *Recipient) bool {
	hasDate := r.dateState() == placed || r.hasEstimate()
	hasEarliest := !r.Start.Earliest || s.earliest.Done || s.earliest.Blocked && r.EarliestKnown
	return hasDate && hasEarliest
}

// reachOf returns the first ledger that is wanted for a recipient as far as is known, or zero.
// Until its start is settled, the reach last stored holds, and an earliest start wants at least the recent ledgers.
func (s *starts) reachOf(r *Recipient, recentFrom uint32) uint32 {
	reach := r.Start.Ledger
	if r.dateState() != placed {
		reach = book.Lowest(reach, r.guessedLedger())
	}
	lacksEarliest := r.Start.Earliest && (!s.earliest.Done || s.earliest.Err != nil)
	if r.Start.Earliest {
		reach = book.Lowest(reach, r.Covered.Extent().From)
		reach = book.Lowest(reach, s.earliest.Ledger)
	}
	if lacksEarliest {
		reach = book.Lowest(reach, recentFrom)
	}
	if lacksEarliest || !s.isSettled(r) {
		reach = book.Lowest(reach, r.Reach)
	}
	return reach
}

// knowsLastingHistory reports whether packs or a lake have said where they begin.
func (s *starts) knowsLastingHistory() bool {
	return s.earliest.Done && s.earliest.HasLasting && s.earliest.Err == nil
}
