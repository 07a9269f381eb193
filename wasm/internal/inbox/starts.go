package inbox

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
)

// starts turns the recipients' starts into ledgers.
type starts struct {
	roster *health.Roster
	finder *dates.Finder
	// opened is set once the sources have had their time to answer. The first to do so may be a stale one.
	opened bool

	// dated are those whose dates have yet to be placed, the next one last.
	dated []*recipient
	// wantsEarliest is set once some recipient starts at the earliest ledger.
	wantsEarliest bool
	// earliest is the oldest ledger that a source has. It is sure once every lasting kind has said, or has refused to.
	earliest uint32
	sure     bool
	refusal  *fault.Error
	// slidTo is the ledger before which the live sources were found to have nothing.
	slidTo uint32
}

func (s *starts) enqueue(added []*recipient) {
	for _, r := range added {
		if r.Start.Unplaced() {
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

func (s *starts) noteLost(ledgers span.Span, why *fault.Error) {
	if why.Code == fault.NotRetained {
		s.slidTo = max(s.slidTo, ledgers.To+1)
		s.earliest = s.oldestHeld()
	}
}

// step reports whether any start has moved. The wall time is in milliseconds.
func (s *starts) step(tip uint32, wall int64) (moved bool) {
	before := *s
	s.opened = s.opened || s.finder.Opened()
	if s.opened && s.wantsEarliest {
		first, refusal := s.finder.Earliest()
		s.earliest, s.sure, s.refusal = s.oldestHeld(), first != 0 || refusal != nil, refusal
	}
	moved = s.opened != before.opened || s.earliest != before.earliest || s.sure != before.sure
	for n := len(s.dated); n > 0; n-- {
		r := s.dated[n-1]
		guess := r.guess
		if done := s.place(r, tip, wall); !done {
			return moved || r.guess != guess
		}
		s.dated, moved = s.dated[:n-1], true
	}
	return moved
}

func (s *starts) oldestHeld() (oldest uint32) {
	for _, m := range s.roster.Members {
		switch from := m.Facts().Oldest.Ledger; {
		case !m.Usable():
		case m.Traits().Live:
			oldest = book.Lowest(oldest, max(from, s.slidTo))
		default:
			oldest = book.Lowest(oldest, from)
		}
	}
	return oldest
}

// place works on a recipient's date, and reports whether there is no more to do for it now.
func (s *starts) place(r *recipient, tip uint32, wall int64) (done bool) {
	// With more dates than this, a few ledgers too many cost less than a search for each.
	const many = 16
	if r.Removed || !r.Start.Unplaced() {
		return true
	}
	var ledger uint32
	switch {
	case r.addedAt/1000 == r.Start.Time:
		// This counts back from the tip, and so does not trust the device's clock to be right.
		ledger = tip + 1 - min(mostClosedIn(wall-r.addedAt), tip)
		// That clock may be slow, so only the chain can say what date the ledger stands for. If it does not, that is none.
		if newest := s.roster.Chain.Newest(); newest.Ledger+1 >= ledger {
			r.Start.Time = max(r.Start.Time, newest.Time+1)
		} else {
			r.Start.Time = 0
		}
	case !s.opened:
		return false
	default:
		found := s.finder.FirstAt(r.Start.Time, len(s.dated) <= many)
		if r.guess = cmp.Or(found.Ledger, r.guess); !found.Done {
			return false
		}
		if r.guessed, r.floor = !found.Proved, max(found.Floor, 1); r.guessed {
			return true
		}
		ledger = found.Ledger
	}
	r.Start, r.unsaved = r.Start.Join(book.Start{Ledger: ledger, Placed: r.Start.Time}), true
	return true
}

// reachOf returns the first ledger that is wanted for a recipient as far as is known, or zero, and whether that is
// all there is to know. Until it is, the reach last stored holds, and at least the recent ledgers are wanted.
func (s *starts) reachOf(r *recipient, recentFrom uint32) (reach uint32, placed bool) {
	reach, placed = r.Start.Ledger, true
	if r.Start.Unplaced() {
		reach, placed = book.Lowest(reach, r.estimate()), r.guessed
		if !placed && len(s.dated) == 0 { // another writer gave it the date
			s.dated = append(s.dated, r)
		}
	}
	if r.Start.Earliest {
		s.wantsEarliest = true
		reach, placed = book.Lowest(book.Lowest(reach, r.Covered.Extent().From), s.earliest), placed && s.sure
		if !s.sure || s.refusal != nil {
			reach = book.Lowest(book.Lowest(reach, r.Reach), recentFrom)
		}
	}
	if !placed {
		reach = book.Lowest(reach, r.Reach)
	}
	return reach, placed
}
