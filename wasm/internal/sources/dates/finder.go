package dates

import (
	"cmp"

	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
)

// Finder answers questions about starts and times one by one, for a sink that has no single range.
type Finder struct {
	dates   dates
	opening opening
	// around is the closed bracket that TimeOf last used. Payments come in runs, so it often serves again.
	around bracket
}

// NewFinder returns a finder whose patience with spare sources suits a timeout, in milliseconds.
func NewFinder(r *health.Roster, asker *health.Asker, clock *clock.Clock, timeout int64) *Finder {
	return &Finder{
		dates:   dates{calendar: calendar{roster: r, asker: asker}, clock: clock},
		opening: opening{roster: r, asker: asker, clock: clock, timeout: timeout},
	}
}

// Opened reports whether the sources have had their time to describe themselves.
func (f *Finder) Opened() bool {
	opened, _ := f.opening.finish()
	return opened
}

// TimesOldest reports whether a node has given a close time by which a reset would show. If not, it has been asked.
func (f *Finder) TimesOldest() bool {
	return f.dates.roster.Chain.Newest().Time == 0 || f.dates.timesOldest()
}

// TipLocated reports whether there is no more to do to find the source that says where the chain ends.
func (f *Finder) TipLocated() bool {
	return f.dates.roster.UnlocatedTip() == nil || f.Opened() && f.dates.hintEnd()
}

// Earliest returns the first ledger that any source has, or why that cannot be known. With neither, it is waiting for the sources.
func (f *Finder) Earliest() (uint32, *fault.Error) { return f.dates.earliest() }

// Found is how far the search for a date has come.
type Found struct {
	// Until the search is Done, Ledger is one that is known to be after the date, or zero. Then it is no later than
	// the first that closed at or after it. That is Proved by a close time, unless no source reaches back so far.
	Ledger       uint32
	Done, Proved bool
	// Floor is the first ledger that a date which is not proved could be, at any pace.
	Floor uint32
}

// FirstAt looks for the first ledger from a time on. Without probing it goes by the close times that are known, if they reach it.
func (f *Finder) FirstAt(time int64, probing bool) Found {
	// No run of ledgers has closed quicker than this many seconds each, and none can close quicker than one.
	const quickestPace = 4
	b, done := f.dates.bracket(time-1), true
	if probing || firstIn(b, time) == 0 {
		if done = f.dates.timesOldest(); done {
			b, done = f.dates.search(time - 1)
		}
	}
	switch first := firstIn(b, time); {
	case !done:
		return Found{Ledger: b.above.Ledger}
	case first != 0:
		return Found{Ledger: first, Done: true, Proved: true}
	case b.above.Ledger == 0:
		return Found{Ledger: 1, Done: true}
	}
	// A source that has yet to answer may reach it.
	waiting := f.dates.blame(&fault.Error{}) == nil
	if waiting {
		return Found{Ledger: b.above.Ledger}
	}
	atPace := func(pace int64) uint32 { return uint32(max(int64(b.above.Ledger)-(b.above.Time-time)/pace-1, 1)) }
	return Found{Ledger: atPace(quickestPace), Floor: atPace(1), Done: true}
}

// TimeOf estimates when a ledger closed, from the close times on either side. It is zero if none is known.
func (f *Finder) TimeOf(ledger uint32) int64 {
	b := f.around
	if !b.closed() || ledger < b.below.Ledger || ledger > b.above.Ledger {
		b = bracket{}
		note := func(mark event.Mark) bool {
			if mark.Time != 0 && mark.Ledger <= ledger && mark.Ledger > b.below.Ledger {
				b.below = mark
			} else if mark.Time != 0 && mark.Ledger > ledger && (b.above.Ledger == 0 || mark.Ledger < b.above.Ledger) {
				b.above = mark
			}
			return true
		}
		f.dates.times(note)
		note(f.dates.roster.Chain.Newest())
		note(f.dates.roster.Chain.Earlier)
		f.around = b
	}
	if !b.closed() {
		return Extrapolate(cmp.Or(b.below, b.above), ledger)
	}
	return b.below.Time + (b.above.Time-b.below.Time)*int64(ledger-b.below.Ledger)/int64(b.above.Ledger-b.below.Ledger)
}

// Extrapolate estimates when a ledger closed from one close time, at the usual pace. It is zero if that is unknown.
func Extrapolate(from event.Mark, ledger uint32) int64 {
	if from.Time == 0 {
		return 0
	}
	return from.Time + usualPace*(int64(ledger)-int64(from.Ledger))
}
