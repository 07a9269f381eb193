package inbox

import (
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/watch"
)

// tip follows the newest ledger that the sources have.
type tip struct {
	session  *session.Session
	finder   *dates.Finder
	follower watch.Follower

	// ledger is zero until the chain has been checked against the store.
	ledger uint32
	// stored is the newest ledger that the store covers. doubted is what that was when it was last found to be far past the tip.
	stored, doubted uint32
	// wantedAfter is the number of a question. One that is sent later must ask for the tip.
	wantedAfter int
	// claimed is the newest ledger that a source has named, and claimedAt the Unix time in milliseconds at which it first did.
	claimed   uint32
	claimedAt int64
}

// mostClosedIn returns the most ledgers that can close in some milliseconds.
func mostClosedIn(ms int64) uint32 {
	const quickest = 3000
	return uint32(min((max(ms, 0)+quickest-1)/quickest, eventid.MaxLedger))
}

func (t *tip) recall(covered span.Set) { t.stored = max(t.stored, covered.Extent().To) }

// urgentFrom returns the first of the recent ledgers, or zero.
func (t *tip) urgentFrom() uint32 {
	if t.ledger == 0 {
		return 0
	}
	return max(t.ledger, recent) - recent + 1
}

// checkReached refuses a ledger that is far past the tip of a live source.
func (t *tip) checkReached(ledger uint32) *fault.Error {
	if t.session.Roster.Live() != nil {
		return chain.CheckReached(ledger, t.claimed)
	}
	return nil
}

// checkReachable is checkReached for a caller that cannot wait for a fresh tip. It allows for the time since the last, as of a sleep.
func (t *tip) checkReachable(ledger uint32, wall int64) *fault.Error {
	if ledger <= t.claimed+mostClosedIn(wall-t.claimedAt) {
		return nil
	}
	return t.checkReached(ledger)
}

// step reports whether the tip has moved.
func (t *tip) step() (moved bool, err *fault.Error) {
	r := t.session.Roster
	if claimed := max(r.Extent().To, r.Horizon().Tip); claimed != t.claimed {
		t.claimed, t.claimedAt = claimed, t.session.Clock.Wall()
	}
	met, err := r.Require(r.Freshest)
	if !met {
		return false, err
	}
	if t.ledger == 0 {
		if fits, err := t.checkStore(); !fits || !t.finder.TipLocated() {
			return false, err
		}
	}
	if err := t.follower.Step(true, false); err != nil {
		return false, err
	}
	t.askIfWanted()
	latest := r.Extent().To
	moved, t.ledger = latest > t.ledger, max(latest, t.ledger)
	return moved, nil
}

// checkStore reports whether the store is of the sources' chain. With no error either, it is waiting for them.
func (t *tip) checkStore() (fits bool, _ *fault.Error) {
	err := t.checkReached(t.stored)
	if err == nil {
		return t.finder.TimesOldest(), nil
	}
	// The tip may be from before a sleep, or from the stalest of several nodes.
	if t.doubted != t.stored {
		t.doubted, t.wantedAfter = t.stored, t.session.Asker.Sent
	}
	t.askIfWanted()
	if t.finder.Opened() && t.askedAfter(t.wantedAfter) {
		return false, err
	}
	return false, nil
}

func (t *tip) askIfWanted() {
	if r := t.session.Roster; !t.askedAfter(t.wantedAfter) {
		t.session.Asker.Ask(r.Best(r.Freshest), source.Question{Topic: source.Window})
	}
}

func (t *tip) askedAfter(question int) bool {
	r := t.session.Roster
	return r.Best(func(m *health.Member) bool { return r.Freshest(m) && m.DescribedBy > question }) != nil
}

// refresh has the tip asked for anew, and returns the test of whether that has been answered.
func (t *tip) refresh() (answered func() bool) {
	sent := t.session.Asker.Sent
	t.wantedAfter = sent
	return func() bool { return t.ledger != 0 && t.askedAfter(sent) }
}
