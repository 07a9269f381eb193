package watch

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Follower asks the sources for the chain's tip.
type Follower struct {
	Caller *health.Caller
	Asker  *health.Asker

	tip    uint32
	rhythm rhythm
	// polledAt is when the poll that is under way began, and polledFrom the tip by then. That is zero between polls.
	pollAt, polledAt int64
	polledFrom       uint32
	movedAt          int64
	warnings         int64
}

// Step polls while there is nothing to fetch. It returns an error once no source can tell the tip any more.
func (f *Follower) Step(idle, inOutage bool) *fault.Error {
	const (
		// After this long with no new ledger, the source may be the one that has stopped.
		quietChain = 8000
		// After this long, the user should hear of it.
		silentChain = 60000
	)
	r, clock := f.Caller.Roster, f.Caller.Clock
	now := clock.Now()
	live, tip := r.Live(), r.Extent().To
	if f.pollAt == 0 {
		f.pollAt, f.rhythm.missedAt, f.rhythm.closedAfter = now+pollInterval, now, now-slowestPace
		if live != nil {
			f.rhythm.seed(live.Facts().Oldest, live.Facts().Latest, clock.Wall())
		}
	}
	if tip > f.tip || !idle {
		f.tip, f.movedAt, f.warnings = max(tip, f.tip), now, 0
	}
	// A poll is over once it shows a new ledger, or the next is due.
	if f.polledFrom != 0 && (f.tip > f.polledFrom || now >= f.pollAt) {
		f.pollAt, f.polledFrom = f.rhythm.next(f.polledAt, f.tip-f.polledFrom), 0
	}
	if !idle || !clock.Await(f.pollAt) {
		return nil
	}
	f.pollAt, f.polledAt, f.polledFrom = now+pollInterval, now, f.tip
	if _, err := r.Require(r.Freshest); err != nil {
		return err
	}
	// One live source is enough while it advances.
	trusted := live != nil && live.Endpoint.Failures() == 0 && now-f.movedAt < quietChain
	for _, m := range r.Members {
		if m.Usable() && (live == nil || m == live || m.Traits().Live && !trusted) {
			f.Asker.Ask(m, source.Question{Topic: source.Window}).Expected = true
		}
	}
	if live != nil && !inOutage && now-f.movedAt >= silentChain<<f.warnings {
		f.warnings++
		f.Caller.Warn(&fault.Warning{Code: fault.ChainSilent, Message: "no ledger after " + text.Int(f.tip) + " for " +
			text.Duration(now-f.movedAt) + ": the node or the network has stopped. Still waiting"})
	}
	return nil
}

// StartAhead returns the warning for a first ledger that will be long in coming, or nil.
func StartAhead(r *health.Roster, from uint32) *fault.Warning {
	const ledgerTime = 5000
	latest := r.Extent().To
	if latest == 0 || from <= latest+chain.FarBehind {
		return nil
	}
	warning := &fault.Warning{Code: fault.StartAhead, Message: "ledger " + text.Int(from) + " is " + text.Int(from-latest) + " ledgers after the latest, " +
		text.Int(latest) + ", so it will close in about " + text.Duration(int64(from-latest)*ledgerTime) + ". Waiting for it"}
	if text.LooksLikeDate(from) {
		warning.Remedy = fault.WriteDate
	}
	return warning
}

// UnknownEnd returns the warning that the source which should give the tip was not found, or nil.
func UnknownEnd(r *health.Roster) *fault.Warning {
	m := r.UnlocatedTip()
	if m == nil {
		return nil
	}
	return &fault.Warning{Code: fault.SourceSkipped, Source: m.Label, Message: "probing found no ledger in " + m.Label + ", so none after " + text.Int(r.Extent().To) + " is known"}
}
