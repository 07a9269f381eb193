package dates

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
)

// recently is how many seconds behind a time a source may be, and still count as up to date.
const recently = 600

// The purposes of single probes. No time is negative.
const (
	forOldest = -1 - iota
	forEarliest
	forStart
	forEnd
)

// dates turns a range's dates into ledgers, rounding outward.
type dates struct {
	calendar
	clock *clock.Clock
	// recent is a time shortly before the scan began.
	recent int64
}

// timesOldest makes up for a node that gives no close times.
func (d *dates) timesOldest() (done bool) {
	live := d.roster.Live()
	return live == nil || live.Facts().Oldest.Time != 0 || d.learn(live, live.Facts().Oldest.Ledger, forOldest)
}

// firstIn returns a ledger no later than the first that closed at or after a time, or zero if the bracket before it cannot tell.
func firstIn(b bracket, time int64) uint32 {
	// The genesis ledger has no events, and no source has it.
	const firstWithEvents = 2
	switch {
	case b.below.Ledger != 0:
		return b.below.Ledger + 1
	case b.above.Time == time:
		return b.above.Ledger
	case b.above.Ledger == firstWithEvents:
		return 1
	}
	return 0
}

// from returns the first ledger for a time. With neither a ledger nor an error, it is waiting for the sources.
func (d *dates) from(time int64, mayWait bool) (uint32, *fault.Error) {
	b, done := d.search(time - 1)
	first, latest := firstIn(b, time), d.roster.Extent().To
	switch {
	case !done:
		return 0, nil
	case first == 0:
		return 0, d.tooEarly(time, b.above)
	case first > latest && time > b.below.Time+recently && !mayWait:
		return 0, d.blame(fault.New(fault.MissingLedgers, "no source has a ledger from "+text.Time(time)+" on: the latest is "+text.Int(latest)+
			". Start earlier, add a newer source, or follow the chain"))
	}
	return first, nil
}

// tip stands for the end of a range whose last date has not come.
const tip = eventid.MaxLedger + 1

// through returns a ledger no earlier than the last that closed at or before a time, or tip. Zero with no error means to wait.
func (d *dates) through(time int64, hasStart bool) (uint32, *fault.Error) {
	b, done := d.search(time)
	exact := d.roster.Best(func(m *health.Member) bool { return m.Traits().TimeGrain == 1 })
	switch {
	case !done:
		return 0, nil
	case b.above.Ledger != 0 && b.below.Ledger == 0 && !hasStart:
		return 0, d.tooEarly(time, b.above)
	case b.above.Ledger != 0:
		return max(b.above.Ledger-1, 1), nil
	case b.below.Time == time && exact == nil:
		return b.below.Ledger, nil
	case d.roster.Best(func(m *health.Member) bool { return m.Facts().UpToDate }) != nil:
		return tip, nil
	}
	// Files and archives do not say whether they are up to date. They are if they hold a ledger of the last few minutes.
	now := d.clock.Wall() / 1000
	d.recent = cmp.Or(d.recent, now-recently)
	if time > d.recent && b.below.Time > d.recent {
		return tip, nil
	}
	return 0, d.blame(fault.New(fault.MissingLedgers, "no source is known to reach "+text.Time(min(time, now))+": the latest ledger is "+
		text.Int(d.roster.Extent().To)+". Add a newer source, or give an earlier end or none"))
}

// earliest returns the first ledger that any source has. Every lasting kind
// of source must answer: without one, the range would shrink with no word.
func (d *dates) earliest() (uint32, *fault.Error) {
	for _, m := range d.roster.Members {
		if m.Traits().Live {
			continue
		}
		if met, err := d.roster.Require(func(like *health.Member) bool { return like.Traits().Cost == m.Traits().Cost }); !met {
			return 0, err
		}
		if !d.findOldest(m) {
			return 0, nil
		}
		if m.Unlocated() {
			return 0, &fault.Error{Code: fault.MissingLedgers, Source: m.Label, Message: "probing found no ledger in " + m.Label + ". Give one that it holds as the start"}
		}
	}
	if from := d.roster.Extent().From; from != 0 {
		return from, nil
	}
	return 0, d.blame(fault.New(fault.MissingLedgers, "the sources hold no ledgers. Check them, or wait for the index to write some"))
}

// findOldest probes a source that does not list its oldest ledger, and reports whether there is no more to learn.
func (d *dates) findOldest(m *health.Member) (done bool) {
	switch facts := m.Facts(); {
	case !m.Usable() || facts.Oldest.Ledger != 0 || m.Traits().TimeGrain == 0:
		return true
	case facts.Latest.Ledger == 0:
		return d.hintStart(m)
	}
	return d.learn(m, 1, forEarliest)
}

func (d *dates) tooEarly(time int64, earliest event.Mark) *fault.Error {
	err := &fault.Error{Code: fault.MissingLedgers, Remedy: fault.AddHistory, Message: "no source is known to reach back to " + text.Time(time)}
	if err.EarliestLedger = d.roster.Extent().From; earliest.Time != 0 {
		err.Message += ": the earliest close time found is that of ledger " + text.Int(earliest.Ledger) + ", at " + text.Time(earliest.Time)
		err.EarliestLedger = min(cmp.Or(err.EarliestLedger, earliest.Ledger), earliest.Ledger)
	}
	if err.EarliestLedger != 0 {
		err.Message += ". The first ledger that any source has is " + text.Int(err.EarliestLedger)
	}
	if live := d.roster.Live(); live != nil {
		err.Code, err.OldestLedger = fault.NotRetained, live.Facts().Oldest.Ledger
	}
	return d.blame(err)
}

func (d *dates) blame(lack *fault.Error) *fault.Error {
	return d.roster.Blame(lack, func(*health.Member) bool { return true })
}
