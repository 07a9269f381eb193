package inbox

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
)

// starts turns the recipients' starts into ledgers.
type starts struct {
	finder *dates.Finder
	// opened is set once the sources have had their time to answer. The first to do so may be a stale one.
	opened bool

	// dated are those whose dates have yet to be placed, the next one last. present are those who start now, and wait for a proved tip.
	dated, present []*recipient

	// wantsEarliest is set once some recipient starts at the earliest ledger, and needsEarliest while one cannot do without the answer.
	wantsEarliest, needsEarliest bool
	// earliest is the latest search for that ledger, or the last that was done.
	earliest dates.Earliest
	// slidTo is the ledger before which the nodes were found to have nothing.
	slidTo uint32
}

// mostClosedIn returns the most ledgers that can close in some milliseconds.
func mostClosedIn(ms int64) uint32 {
	const quickest = 3000
	return uint32(min((max(ms, 0)+quickest-1)/quickest, eventid.MaxLedger))
}

func (s *starts) enqueue(added []*recipient) {
	for _, r := range added {
		switch {
		case r.startsNow():
			s.present = append(s.present, r)
		case r.Start.Unplaced():
			s.dated = append(s.dated, r)
		}
	}
}

// enqueueGuessed tries again the dates that no source reached.
func (s *starts) enqueueGuessed(rs *recipients) {
	for r := range rs.all {
		if r.guessed {
			s.dated = append(s.dated, r)
		}
	}
}

func (s *starts) awaitsProvedTip() bool { return len(s.present) > 0 }

// step reports whether any start has moved. The wall time is in milliseconds.
func (s *starts) step(status *sources.Status, wall int64) (moved bool) {
	before := *s
	s.opened = s.finder.Opened()
	if s.opened && s.wantsEarliest {
		s.findEarliest()
	}
	moved = s.opened != before.opened || s.earliest.Ledger != before.earliest.Ledger ||
		s.earliest.Done != before.earliest.Done || s.earliest.Blocked != before.earliest.Blocked

	// A tip is only a claim until a page has proved it.
	if len(s.present) > 0 && s.finder.TipKnown() && status.Reached != 0 && status.Reached+chain.Skew >= status.Tip {
		for _, r := range s.present {
			placeNow(r, status, wall)
		}
		s.present = nil
		moved = true
	}
	for last := len(s.dated) - 1; last >= 0 && s.opened; last-- {
		r := s.dated[last]
		guess := r.guess
		if done := s.placeDate(r); !done {
			return moved || r.guess != guess
		}
		s.dated = s.dated[:last]
		moved = true
	}
	return moved
}

// findEarliest keeps an answer that is done while the sources that gave it are away.
func (s *starts) findEarliest() {
	found := s.finder.Earliest(s.needsEarliest)
	if s.earliest.Done && (!found.Done || !s.finder.TipKnown()) {
		return
	}
	if !found.HasLasting {
		found.Ledger = max(found.Ledger, s.slidTo)
	}
	s.earliest = found
}

// placeNow counts back from a proved ledger, and so does not trust the device's clock to be right.
func placeNow(r *recipient, status *sources.Status, wall int64) {
	if r.Removed || !r.startsNow() {
		return
	}
	proved := min(status.Reached, status.Tip)
	ledger := proved + 1 - min(mostClosedIn(wall-r.addedAt), proved)
	// That clock may be slow, so only the chain can say what date the ledger stands for. If it does not, that is none.
	if status.LastTime.Ledger+1 >= ledger {
		r.Start.Time = max(r.Start.Time, status.LastTime.Time+1)
	} else {
		r.Start.Time = 0
	}
	r.place(ledger)
}

// placeDate works on a recipient's date, and reports whether there is no more to do for it now.
func (s *starts) placeDate(r *recipient) (done bool) {
	// With more dates than this, a few ledgers too many cost less than a search for each.
	const many = 16
	if r.Removed || !r.Start.Unplaced() || r.startsNow() {
		return true
	}
	found := s.finder.FirstAt(r.Start.Time, len(s.dated) <= many)
	r.guess = cmp.Or(found.Ledger, r.guess)
	if !found.Done {
		return false
	}
	r.guessed = !found.Proved
	r.floor = max(found.Floor, 1)
	if found.Proved {
		r.place(found.Ledger)
	}
	return true
}

// reachOf returns the first ledger that is wanted for a recipient as far as is known, or zero, and whether that is
// all there is to know. Until it is, the reach last stored holds, and at least the recent ledgers are wanted.
func (s *starts) reachOf(r *recipient, recentFrom uint32) (reach uint32, placed bool) {
	reach, placed = r.Start.Ledger, true
	if r.Start.Unplaced() {
		reach = book.Lowest(reach, r.estimate())
		placed = r.guessed
		if !placed && len(s.dated) == 0 && !r.startsNow() { // another writer gave it the date
			s.dated = append(s.dated, r)
		}
	}
	if r.Start.Earliest {
		s.wantsEarliest = true
		reach = book.Lowest(book.Lowest(reach, r.Covered.Extent().From), s.earliest.Ledger)
		if !s.earliest.Done || s.earliest.Err != nil {
			reach = book.Lowest(book.Lowest(reach, r.Reach), recentFrom)
		}
		placed = placed && (s.earliest.Done || s.earliest.Blocked && r.EarliestKnown)
		s.needsEarliest = s.needsEarliest || !s.earliest.Done && !r.EarliestKnown
	}
	if !placed {
		reach = book.Lowest(reach, r.Reach)
	}
	return reach, placed
}

// knowsLastingHistory reports whether packs or a lake have said where they begin.
func (s *starts) knowsLastingHistory() bool {
	return s.earliest.Done && s.earliest.HasLasting && s.earliest.Err == nil
}

// shortfall returns why the earliest ledger cannot be known, or nil.
func (s *starts) shortfall() *fault.Error { return s.earliest.Err }
