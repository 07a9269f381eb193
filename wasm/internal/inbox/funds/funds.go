// Package funds looks up what the accounts of payments hold. These are the only requests
// that depend on a key, so they go to a server that was named for them, and to no other.
package funds

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/format/asset"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/rpc"
)

// Config is what lookups need.
type Config struct {
	Server *sources.LookupServer
	Clock  *clock.Clock
	// Serves reports whether an account's addresses may be named now. Those of a locked or removed one may not.
	Serves func(*book.Account) bool
	// Tip returns the newest ledger that the inbox knows to have closed, by which a stored figure can be seen to be of a false one.
	Tip func() uint32
	// Assets are distinct, with Native first.
	Assets []asset.Asset
	// Timeout is how long a refresh may take, in milliseconds.
	Timeout int64
}

// Lookups keeps the Funds of an inbox's payments.
type Lookups struct {
	assets   []asset.Asset
	assetSet string
	server   *sources.LookupServer
	clock    *clock.Clock
	timeout  int64
	serves   func(*book.Account) bool
	tip      func() uint32
	rechecks rechecks
	// Until refreshUntil, a user is waiting. A server that is down is then summoned again at summonAt.
	refreshUntil, summonAt int64
	// queue has those that are to be asked for. sent counts the requests, of which the last may be inFlight.
	queue    []*tracked
	sent     int
	inFlight bool
	// early are those whose announcement the server had yet to reach. They join the queue again at earlyAt.
	early   []*tracked
	earlyAt int64
	tracked book.PaymentNotes[*tracked]
	// changed are the payments whose Funds have changed since TakeChanged was last called.
	changed []*book.Payment
}

// tracked is a payment that has been considered.
type tracked struct {
	*book.Payment
	// consideredAt is the ledger of its last announcement at that time.
	consideredAt uint32
	// queued means that it is in the queue or among the early ones, and waiting that it is among the rechecks.
	queued, waiting bool
	// It is awaited until a request with at least the number wantedFrom has settled it. settledBy is the last that has.
	wantedFrom, settledBy int
	// patientUntil is when it stops waiting for a server that is behind, or is zero if it is not waiting for one.
	patientUntil int64
	// isUnanswered means that it was settled with no figure, since the server stayed behind its announcement.
	isUnanswered bool
	// level is the lowest that it may wait on.
	level int
}

// New returns lookups with none to make. Until there is one, the server is not contacted.
func New(c Config) *Lookups {
	var names []string
	for _, asset := range c.Assets {
		names = append(names, asset.Name)
	}
	return &Lookups{
		assets:   c.Assets,
		assetSet: checkpoint.Fingerprint(names...),
		server:   c.Server,
		clock:    c.Clock,
		timeout:  c.Timeout,
		serves:   c.Serves,
		tip:      c.Tip,
		rechecks: rechecks{perRequest: rpc.MaxKeys / len(c.Assets)},
	}
}

func (l *Lookups) track(p *book.Payment) *tracked {
	t := l.tracked.Of(p)
	if *t == nil {
		*t = &tracked{Payment: p}
	}
	return *t
}

// want has a payment asked for, and awaited until then. A mere recheck holds nobody up.
func (l *Lookups) want(t *tracked) {
	t.wantedFrom = l.sent + 1
	l.enqueue(t)
}

func (t *tracked) isWanted() bool { return t.settledBy < t.wantedFrom }

func (l *Lookups) enqueue(t *tracked) {
	if !t.queued {
		t.queued = true
		l.queue = append(l.queue, t)
	}
}

// Consider looks a payment up when it is first seen in this run, or is announced again.
// A stored figure will do only for an account that is long gone or was never opened, and that no handler is to hear of.
func (l *Lookups) Consider(p *book.Payment, isOwed bool) {
	t := l.track(p)
	if t.consideredAt == p.LastLedger() {
		return
	}
	t.consideredAt = p.LastLedger()
	t.level = 0
	if isOwed || p.Funds.Account == book.Open || p.Funds.AssetSet != l.assetSet || mayYetBePaid(p) || l.isOfFalseLedger(p) {
		l.want(t)
	}
}

// isOfFalseLedger reports whether a payment's figure is of a ledger that no honest node can have yet.
func (l *Lookups) isOfFalseLedger(p *book.Payment) bool {
	return p.Funds.Ledger > l.tip()+chain.Skew
}

// Renew looks one payment up anew.
func (l *Lookups) Renew(p *book.Payment) { l.want(l.track(p)) }

// Awaits reports whether a figure for a payment is on its way, and so worth waiting for.
func (l *Lookups) Awaits(p *book.Payment) bool {
	return l.track(p).isWanted() && l.server.Outage().Cause == nil
}

// Refresh looks some payments up anew. It returns the test of whether that is over, and why it failed if it did.
func (l *Lookups) Refresh(payments []*book.Payment) (over func() (bool, *fault.Error)) {
	for _, p := range payments {
		l.Renew(p)
	}
	sentBefore := l.sent
	earlierCause := l.server.Outage().Cause
	deadline := l.clock.Now() + l.timeout
	l.refreshUntil = deadline
	l.summonAt = 0
	var unanswered *fault.Error
	return func() (bool, *fault.Error) {
		for len(payments) > 0 && l.track(payments[0]).settledBy > sentBefore {
			if l.track(payments[0]).isUnanswered {
				unanswered = fault.New(fault.Stalled, "a balance could not be looked up, since the server has yet to reach its announcement. Try again later, or use another")
			}
			payments = payments[1:]
		}
		if len(payments) == 0 {
			return true, unanswered
		}
		outage := l.server.Outage()
		if outage.Cause == nil {
			return false, nil
		}
		isRefused := outage.Cause != earlierCause && outage.Cause.Code != ""
		if !isRefused && max(l.clock.Now(), outage.ResumesAt) < deadline {
			return false, nil
		}
		l.refreshUntil = 0
		return true, l.failureOf(outage)
	}
}

func (l *Lookups) failureOf(outage health.Outage) *fault.Error {
	cause := outage.Cause
	err := *cause
	if outage.ResumesAt-l.clock.Now() > l.timeout {
		err.Remedy = fault.AllowLonger
	}
	err.Code = cmp.Or(cause.Code, fault.Stalled)
	err.Message = "balances could not be looked up, so the last known ones stand: " + cause.Message
	return &err
}

// TakeChanged returns the payments whose Funds have changed since it was last called.
func (l *Lookups) TakeChanged() []*book.Payment {
	changed := l.changed
	l.changed = nil
	return changed
}

// Warning holds while lookups fail.
func (l *Lookups) Warning() *fault.Warning {
	outage := l.server.Outage()
	if outage.Cause == nil || len(l.queue) == 0 && !l.inFlight {
		return nil
	}
	warning := fault.Warning(*l.failureOf(outage))
	warning.Code = fault.BalancesFailed
	return &warning
}

// Step sends the next request, if one is due.
func (l *Lookups) Step() {
	betweenSummons := min(2000, l.timeout/2)
	l.rechecks.takeDue(l.clock, l.enqueue)
	if len(l.early) > 0 && l.clock.Await(l.earlyAt) {
		l.queue = append(l.queue, l.early...)
		l.early = nil
	}
	for !l.inFlight && len(l.queue) > 0 && !l.serves(l.queue[0].Account) {
		// It is considered afresh if its recipient comes back. The number is used up, so that no request stands for it.
		l.sent++
		*l.queue[0] = tracked{Payment: l.queue[0].Payment, waiting: l.queue[0].waiting, settledBy: l.sent}
		l.queue = l.queue[1:]
	}
	if len(l.queue) == 0 || l.inFlight {
		return
	}
	if now := l.clock.Now(); now < l.refreshUntil && now >= l.summonAt {
		l.summonAt = now + betweenSummons
		l.server.Summon()
	}
	if !l.server.Ready() {
		return
	}
	// A server that was too slow is asked for fewer.
	most := max(l.rechecks.perRequest>>l.server.Narrowings(), 1)
	r := newRequest(l.takeOfOneRecipient(most), l.assets, l.tip(), l.isOfFalseLedger)
	l.sent++
	l.inFlight = true
	l.server.Start(rpc.AskEntries(r.keys, r.read), func(ok bool) { l.finish(r, ok) })
}

// takeOfOneRecipient takes the queue's first payment, and more of the same recipient's. A request for those of two would tell the server that one inbox has both.
func (l *Lookups) takeOfOneRecipient(most int) (taken []*tracked) {
	const lookAhead = 2000
	window := l.queue[:min(len(l.queue), lookAhead)]
	var left []*tracked
	for _, t := range window {
		if t.Account == window[0].Account && len(taken) < most {
			t.queued = false
			taken = append(taken, t)
		} else {
			left = append(left, t)
		}
	}
	l.queue = l.queue[len(taken):]
	copy(l.queue, left)
	return taken
}

func (l *Lookups) finish(r *request, ok bool) {
	l.inFlight = false
	if !ok {
		again := slices.DeleteFunc(r.asked, func(t *tracked) bool { return t.queued })
		for _, t := range again {
			t.queued = true
		}
		l.queue = append(again, l.queue...)
		return
	}
	for i, t := range r.asked {
		// A figure from before the announcement may lack the very payment.
		isEarly := !t.Account.Removed && r.found[i].Ledger < t.LastLedger()
		if isEarly && t.isWanted() && l.waitsForServer(t) {
			continue
		}
		t.settledBy = l.sent
		t.patientUntil = 0
		t.isUnanswered = isEarly
		if t.Account.Removed {
			continue
		}
		r.found[i].AssetSet = l.assetSet
		if !isEarly && t.Observe(r.found[i], l.isOfFalseLedger(t.Payment)) {
			l.changed = append(l.changed, t.Payment)
		}
		if mayYetBePaid(t.Payment) {
			l.rechecks.add(t, l.clock.Now())
		}
	}
}

// waitsForServer has a payment asked for again in a moment, unless the server has been behind it for a whole timeout.
func (l *Lookups) waitsForServer(t *tracked) bool {
	const pause = 1000
	now := l.clock.Now()
	t.patientUntil = cmp.Or(t.patientUntil, now+l.timeout)
	if now >= t.patientUntil {
		return false
	}
	if len(l.early) == 0 {
		l.earlyAt = now + pause
	}
	if !t.queued {
		t.queued = true
		l.early = append(l.early, t)
	}
	return true
}
