package plan

import (
	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

const (
	// pollInterval leaves time for a request and a retry within two seconds of a new ledger.
	pollInterval = 750
	// After this long with no new ledger, the source may be the one that has stopped.
	quietChain = 6000
	// After this long, the user should hear of it.
	silentChain = 60000
)

// follower is the state of keeping up with the chain.
type follower struct {
	firstTip        uint32
	pollAt, movedAt int64
	warnings        int64
}

// follow extends the range to the tip, and asks for the tip while there is nothing to fetch.
func (p *Planner) follow() {
	f, now := &p.following, p.clock.now
	_, tip := p.extent()
	if p.config.To != 0 {
		tip = min(tip, p.config.To)
	}
	if tip > p.to {
		if n := len(p.waiting); n > 0 && p.waiting[n-1].last == p.to {
			p.waiting[n-1].last = tip
		} else {
			p.wait(&ledgerRange{after: event.EndOf(p.to), last: tip})
		}
		p.to = tip
	}
	if !p.CaughtUp() {
		f.movedAt, f.warnings = now, 0
		return
	}
	if !p.clock.due(f.pollAt) {
		return
	}
	f.pollAt = now + pollInterval
	preferred, _ := p.choose(p.to, 0)
	for _, s := range p.sources {
		// RPC is the freshest kind of source, and one server is enough while it advances.
		spare := s != preferred && preferred != nil && preferred.Kind == RPC && preferred.failures == 0 && now-f.movedAt < quietChain
		if s.usable() && !spare && (s.Kind == RPC || p.usableOf(RPC) == nil) {
			p.ask(s, window, 0)
		}
	}
	if p.usableOf(RPC) != nil && p.watch.warnings == 0 && now-f.movedAt >= silentChain<<f.warnings {
		f.warnings++
		p.driver.Warn("no ledger after " + text.Int(p.to) + " for " + seconds(now-f.movedAt) + ": the node or the network has stopped. Still waiting")
	}
}
