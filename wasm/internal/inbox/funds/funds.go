// Package funds looks up what the accounts of payments hold. These are the only requests
// that depend on a key, so they go to a server that was named for them, and to no other.
package funds

import (
	"cmp"

	"github.com/stealthscan/stealthscan/wasm/internal/format/asset"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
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
	rechecks rechecks
	// Until refreshUntil, a user is waiting. A server that is down is then summoned again at summonAt.
	refreshUntil, summonAt int64
	// inFlight is set while a request has the first payments of the queue.
	inFlight bool

	// queue has yet to be answered, and answered counts those that have left it.
	queue    []*tracked
	answered int
	tracked  book.PaymentNotes[*tracked]
	// changed are the payments whose Funds have changed since TakeChanged was last called.
	changed []*book.Payment
}

// tracked is a payment that has been considered.
type tracked struct {
	*book.Payment
	// consideredAt is the ledger of its last announcement at that time.
	consideredAt uint32
	// queued means that a request for it is yet to be sent, and waiting that it is among the rechecks.
	queued, waiting bool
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

func (l *Lookups) enqueue(t *tracked) {
	if !t.queued {
		t.queued = true
		l.queue = append(l.queue, t)
	}
}

func (l *Lookups) dequeue(count int) {
	l.queue = l.queue[count:]
	l.answered += count
}

// Consider looks a payment up if it was just found or announced again, unless its stored figure will do.
func (l *Lookups) Consider(p *book.Payment) {
	t := l.track(p)
	if t.consideredAt == p.LastLedger() {
		return
	}
	t.consideredAt = p.LastLedger()
	t.level = 0
	if p.Funds.AssetSet != l.assetSet || mayYetBePaid(p) {
		l.enqueue(t)
	}
}

// Refresh looks some payments up anew. It returns the test of whether that is over, and why it failed if it did.
func (l *Lookups) Refresh(payments []*book.Payment) (over func() (bool, *fault.Error)) {
	for _, p := range payments {
		l.enqueue(l.track(p))
	}
	end := l.answered + len(l.queue)
	earlierCause := l.server.Outage().Cause
	deadline := l.clock.Now() + l.timeout
	l.refreshUntil = deadline
	l.summonAt = 0
	return func() (bool, *fault.Error) {
		if l.answered >= end {
			return true, nil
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

// AreComing reports whether figures are on their way, and so worth waiting for.
func (l *Lookups) AreComing() bool { return len(l.queue) > 0 && l.server.Outage().Cause == nil }

// TakeChanged returns the payments whose Funds have changed since it was last called.
func (l *Lookups) TakeChanged() []*book.Payment {
	changed := l.changed
	l.changed = nil
	return changed
}

// Warning holds while lookups fail.
func (l *Lookups) Warning() *fault.Warning {
	outage := l.server.Outage()
	if outage.Cause == nil || len(l.queue) == 0 {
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
	for !l.inFlight && len(l.queue) > 0 && !l.serves(l.queue[0].Account) {
		// It is considered afresh if its recipient comes back.
		l.queue[0].queued = false
		l.queue[0].consideredAt = 0
		l.dequeue(1)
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
	r := newRequest(l.queue[:min(len(l.queue), most)], l.assets, l.serves)
	for _, t := range r.asked {
		t.queued = false
	}
	l.inFlight = true
	l.server.Start(rpc.AskEntries(r.keys, r.read), func(ok bool) { l.finish(r, ok) })
}

func (l *Lookups) finish(r *request, ok bool) {
	l.inFlight = false
	if !ok {
		for _, t := range r.asked {
			t.queued = true
		}
		return
	}
	l.dequeue(len(r.asked))
	for i, t := range r.asked {
		if t.Account.Removed {
			continue
		}
		r.found[i].AssetSet = l.assetSet
		if changed := t.Observe(r.found[i]); changed {
			l.changed = append(l.changed, t.Payment)
		}
		if mayYetBePaid(t.Payment) {
			l.rechecks.add(t, l.clock.Now())
		}
	}
}
