package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// Ledgers close at an uneven pace, so an estimate only says where to look. A
// date becomes a ledger by way of a close time seen on its far side.

// dates is what the planner has found out in order to turn dates into ledgers.
type dates struct {
	probes  []probe
	located []event.Mark // from a lake: the last ledger before each time
	// askedOldest is set once the time of an old node's first event has been asked for.
	askedOldest bool
	edgesAsked  int
	hintedLake  bool
	recent      int64 // a time shortly before the scan began
}

// probe is the first event at or after a ledger, if there was one.
type probe struct {
	ledger uint32
	found  event.Mark
}

func (p *Planner) probed(ledger uint32, found event.Mark) {
	p.dates.probes = append(p.dates.probes, probe{ledger, found})
	p.noteMark(found)
}

func (p *Planner) located(time int64, before uint32) {
	p.dates.located = append(p.dates.located, event.Mark{Ledger: before, Time: time})
}

// searching reports whether a question about time is still out. It moves one from a server that is down.
func (p *Planner) searching() bool {
	for _, q := range p.queries {
		if q.topic < closeTime && q.source.Kind != Lake {
			continue
		}
		if other := p.usableOf(RPC); q.topic == closeTime && !q.inFlight && q.source.down() && other != nil && !other.down() {
			q.source = other
		}
		return true
	}
	return false
}

// knowsOldestTime makes up for a node that gives no close times, when a date or an earlier run needs one.
func (p *Planner) knowsOldestTime() bool {
	c, s := &p.config, p.usableOf(RPC)
	if s != nil && s.oldest.Time == 0 && !p.dates.askedOldest && (c.Mark.Time != 0 || c.FromTime != 0 || c.ToTime != 0) {
		p.dates.askedOldest = true
		p.ask(s, closeTime, int64(s.oldest.Ledger))
	}
	return !p.searching()
}

// bracket returns the nearest known close times at or before a time, and after it.
func (p *Planner) bracket(time int64) (below, above event.Mark) {
	for mark := range p.Times {
		if mark.Time <= time && mark.Ledger > below.Ledger {
			below = mark
		} else if mark.Time > time && (above.Ledger == 0 || mark.Ledger < above.Ledger) {
			above = mark
		}
	}
	return below, above
}

// search narrows the bracket around a time as far as the sources allow. Until it is done, it asks them.
func (p *Planner) search(time int64) (below, above event.Mark, done bool) {
	const closeEnough, maxProbes = 16, 32
	below, above = p.bracket(time)
	if s, _ := p.choose(below.Ledger+1, maxMisses); s != nil && s.Kind == Packs && below.Ledger != 0 && above.Ledger != 0 {
		return below, above, true
	}
	rpc := p.preferred(func(s *source) bool { return s.Kind == RPC && s.usable() && below.Ledger+nodeSkew >= s.oldest.Ledger })
	if rpc != nil && below.Ledger != 0 {
		// A probe that found nothing before the time shows that later ones would not either.
		ceiling, overshoots := rpc.latest.Ledger+1, 0
		if above.Ledger != 0 {
			ceiling = above.Ledger
		}
		for _, probe := range p.dates.probes {
			if probe.ledger > below.Ledger && probe.ledger < ceiling {
				ceiling, overshoots = probe.ledger, overshoots+1
			}
		}
		next := p.pastEmptyProbes(ceiling)
		if ceiling > below.Ledger+closeEnough {
			next = guess(time, below, above, ceiling, overshoots)
		}
		if next == 0 || next >= above.Ledger && above.Ledger != 0 || next > rpc.latest.Ledger || len(p.dates.probes) >= maxProbes {
			return below, above, true
		}
		p.ask(rpc, closeTime, int64(next))
		return below, above, false
	}
	lake := p.usableOf(Lake)
	if lake == nil {
		return below, above, true
	}
	if lake.latest.Ledger == 0 {
		// Blind probes can miss a short lake. It most likely meets the other sources.
		oldest, _ := p.extent()
		if done = p.dates.hintedLake || oldest == 0; !done {
			p.dates.hintedLake = true
			p.ask(lake, window, int64(oldest))
		}
		return below, above, done
	}
	for _, answer := range p.dates.located {
		if answer.Time != time+1 {
			continue
		}
		if answer.Ledger > below.Ledger {
			below = event.Mark{Ledger: answer.Ledger, Time: time}
		}
		if answer.Ledger != 0 && answer.Ledger < lake.latest.Ledger {
			above = event.Mark{Ledger: answer.Ledger + 1}
		}
		return below, above, true
	}
	p.ask(lake, ledgerAt, time+1)
	return below, above, false
}

// pastEmptyProbes returns where to look for the first event from a ledger on,
// or zero if a probe has found it.
func (p *Planner) pastEmptyProbes(ledger uint32) uint32 {
	for {
		i := slices.IndexFunc(p.dates.probes, func(probe probe) bool { return probe.ledger == ledger })
		if i < 0 {
			return ledger
		}
		if p.dates.probes[i].found.Time != 0 {
			return 0
		}
		ledger += maxSpan
	}
}

// knowsEdgeTimes asks RPC for close times at both ends of a range that is being indexed.
func (p *Planner) knowsEdgeTimes(from, to uint32) bool {
	for ; p.config.Indexing && p.dates.edgesAsked < 2; p.dates.edgesAsked++ {
		ledger := [...]uint32{from, to}[p.dates.edgesAsked]
		if s, _ := p.choose(ledger, maxMisses); s != nil && s.Kind == RPC && ledger > s.oldest.Ledger && ledger < s.latest.Ledger {
			p.dates.edgesAsked++
			p.ask(s, closeTime, int64(ledger))
			return false
		}
	}
	return true
}

// Times yields the close times that the sources have given, in no order.
func (p *Planner) Times(yield func(event.Mark) bool) {
	each := func(marks ...event.Mark) bool {
		return !slices.ContainsFunc(marks, func(mark event.Mark) bool { return mark.Time != 0 && !yield(mark) })
	}
	for _, s := range p.sources {
		if s.usable() && (!each(s.oldest, s.latest) || s.Kind == Packs && !each(s.manifest.Times...)) {
			return
		}
	}
	for _, probe := range p.dates.probes {
		if !each(probe.found) {
			return
		}
	}
}

// guess interpolates, and steps back further each time that a sparse chain has made it overshoot.
func guess(time int64, below, above event.Mark, ceiling uint32, overshoots int) uint32 {
	const usualPace, margin = 5, 6
	ahead := (time - below.Time) / usualPace
	if above.Ledger != 0 {
		ahead = (time - below.Time) * (int64(above.Ledger) - int64(below.Ledger)) / (above.Time - below.Time)
	}
	room := int64(ceiling - below.Ledger)
	back := min(int64(margin)<<min(2*overshoots, 30), room/2)
	return below.Ledger + uint32(min(max(ahead, margin), room-back))
}

// ledgerFrom returns a ledger no later than the first that closed at or after a time.
func (p *Planner) ledgerFrom(time int64) (uint32, bool) {
	below, above, done := p.search(time - 1)
	_, latest := p.extent()
	switch {
	case !done:
	case below.Ledger != 0 && below.Ledger >= latest && !p.config.Follow && p.config.Resume == nil:
		p.abort(fault.New(fault.MissingLedgers, "no source has a ledger from "+text.Time(time)+" on: the latest is "+text.Int(latest)+
			". Start earlier, add a newer source, or follow the chain"))
	case below.Ledger != 0:
		return below.Ledger + 1, true
	case above.Time == time:
		return above.Ledger, true
	default:
		p.abort(p.tooEarly(time, above))
	}
	return 0, false
}

func (p *Planner) tooEarly(time int64, earliest event.Mark) *fault.Error {
	err := fault.New(fault.MissingLedgers, "no source is known to reach back to "+text.Time(time))
	if earliest.Time != 0 {
		err.Message += ": the earliest close time found is that of ledger " + text.Int(earliest.Ledger) + ", at " + text.Time(earliest.Time)
	}
	if rpc := p.usableOf(RPC); rpc != nil {
		err.Code, err.OldestLedger = fault.NotRetained, rpc.oldest.Ledger
	}
	if oldest, _ := p.extent(); p.usableOf(Lake) == nil {
		err.Message += ". " + olderLedgersRemedy + ". If nothing older matters, start at ledger " + text.Int(oldest)
	} else {
		err.Message += ". Start at a ledger that the lake holds"
	}
	return err
}

// ledgerThrough returns a ledger no earlier than the last that closed at or
// before a time, or zero for the chain's tip if that time has not come.
func (p *Planner) ledgerThrough(time int64) (uint32, bool) {
	below, above, done := p.search(time)
	switch {
	case !done:
		return 0, false
	case above.Ledger != 0 && below.Ledger == 0 && p.config.From == 0 && p.config.Resume == nil:
		p.abort(p.tooEarly(time, above))
		return 0, false
	case above.Ledger != 0:
		return max(above.Ledger-1, 1), true
	case below.Time == time && p.usableOf(Lake) == nil:
		return below.Ledger, true
	case p.first(func(s *source) bool { return s.Kind == RPC && s.usable() && !s.stale }) != nil:
		return 0, true // a node that was behind would have failed its health check
	}
	// Files do not say whether they are up to date. They are if they hold a ledger of the last few minutes.
	const lag = 600
	if p.dates.recent == 0 {
		p.dates.recent = p.clock.wall/1000 - lag
	}
	if time > p.dates.recent {
		if _, above, done = p.search(p.dates.recent); !done || above.Ledger != 0 {
			return 0, done
		}
	}
	_, latest := p.extent()
	p.abort(fault.New(fault.MissingLedgers, "no source is known to reach "+text.Time(min(time, p.clock.wall/1000))+": the latest ledger is "+text.Int(latest)+
		". Add a newer source, or give an earlier end or none"))
	return 0, false
}
