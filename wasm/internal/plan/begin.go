package plan

import (
	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// begin settles the range once the sources have described themselves.
func (p *Planner) begin() {
	if !p.sourcesReady() || !p.checkAgainstPast() || !p.knowsOldestTime() {
		return
	}
	after, ok := p.resolveStart()
	if !ok {
		return
	}
	to, ok := p.resolveEnd()
	if !ok {
		return
	}
	c, from := &p.config, after.Complete()+1
	if c.Resume != nil || c.Follow || c.After != (event.ID{}) {
		// There may be nothing new yet, which is no error.
		if c.Follow || c.To == 0 || c.To < from {
			to = max(to, from-1)
		}
	} else if from > to {
		first := min(from, c.To)
		if c.To == 0 {
			first = from
		}
		p.abort(p.missing(first, first))
		return
	}
	if !p.covered(from, to) || !p.knowsEdgeTimes(from, to) {
		return
	}
	p.begun, p.from, p.to, p.position, p.following.firstTip = true, from, to, after, to
	p.following.movedAt, p.following.pollAt = p.clock.now, p.clock.now+pollInterval
	if c.From == 0 && c.FromTime == 0 && c.Resume == nil && c.After == (event.ID{}) && p.usableOf(Packs) == nil {
		p.slidable = to
	}
	if packs := p.usableOf(Packs); packs != nil && c.Resume != nil && c.From == 0 && c.FromTime == 0 && packs.oldest.Ledger != 0 && packs.oldest.Ledger < c.Resume.From {
		p.driver.Warn("the packs go back to ledger " + text.Int(packs.oldest.Ledger) + ", but the checkpoint covers only those from " + text.Int(c.Resume.From) +
			" on. To find earlier payments, scan with a new checkpoint or state file")
	}
	if from <= to {
		p.wait(&ledgerRange{after: after, last: to})
	}
}

// sourcesReady waits for every source, except for spare RPC servers that are slow or down.
func (p *Planner) sourcesReady() bool {
	const grace = 2000
	ready := true
	for _, s := range p.sources {
		switch {
		case s.usable() || s.refusal != nil:
		case s.Kind != RPC || p.usableOf(RPC) == nil:
			return false
		case !s.down():
			if p.graceEnds == 0 {
				p.graceEnds = p.clock.now + grace
			}
			ready = ready && p.clock.due(p.graceEnds)
		}
	}
	return ready
}

// resolveStart returns the place that the scan starts after, once that is known.
func (p *Planner) resolveStart() (event.ID, bool) {
	c, from := &p.config, p.config.From
	if c.After != (event.ID{}) {
		return c.After, true
	}
	if c.FromTime != 0 && (c.Resume == nil || c.Resume.FromTime != c.FromTime) {
		var ok bool
		if from, ok = p.ledgerFrom(c.FromTime); !ok {
			return event.ID{}, false
		}
	}
	if r := c.Resume; r != nil {
		if from != 0 && (from < r.From || from > r.Complete+1) || c.To != 0 && c.To < r.From {
			p.abort(fault.New(fault.InvalidCheckpoint, "the checkpoint covers "+describeLedgers(r.From, r.Complete)+
				", and this range does not go on from there. "+CheckpointRemedy))
			return event.ID{}, false
		}
		return event.EndOf(r.Complete), true
	}
	if from == 0 {
		if from, _ = p.extent(); from == 0 {
			p.abort(fault.New(fault.MissingLedgers, "the sources hold no ledgers. Check them, or wait for the index to write some"))
			return event.ID{}, false
		}
	}
	return event.EndOf(from - 1), true
}

// resolveEnd returns the last ledger of the scan, once that is known.
func (p *Planner) resolveEnd() (uint32, bool) {
	c := &p.config
	if c.ToTime != 0 {
		to, ok := p.ledgerThrough(c.ToTime)
		if !ok {
			return 0, false
		}
		c.To, c.ToTime = to, 0
	}
	_, latest := p.extent()
	if c.To == 0 || c.Follow && latest < c.To {
		return latest, true
	}
	return c.To, true
}

// covered reports whether some source has each ledger. A scan that cannot
// succeed should say so before it has run for hours.
func (p *Planner) covered(from, to uint32) bool {
	for ledger := from; ledger <= to; {
		s, through := p.choose(ledger, 0)
		if s != nil {
			ledger = through + 1
			continue
		}
		if p.undecided() {
			if p.watch.cause == "" {
				p.watch.cause = "only a source that has not answered could have ledger " + text.Int(ledger)
			}
			return false
		}
		if _, latest := p.extent(); ledger > latest {
			ledger = max(from, latest+1)
		}
		p.abort(p.missing(ledger, to))
		return false
	}
	return true
}
