// Package funds looks up what the accounts of payments hold. These are the only requests
// that depend on a key, so they go to a server that was named for them, and to no other.
package funds

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/asset"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/rpc"
)

// Config is what lookups need.
type Config struct {
	// Label names the server in messages, and Endpoint is the index by which the host knows it.
	Label    string
	Endpoint int
	// Assets are distinct, with Native first.
	Assets []asset.Asset
	// Caller is the sources', whose clock, link and secrets are shared.
	Caller  *health.Caller
	Timeout int64
	// AcceptNetwork is as chain.Chain's Accept.
	AcceptNetwork func(passphrase, claim string) *fault.Error
	// Changed hears of each payment whose Funds have.
	Changed func(*book.Payment)
}

// Lookups keeps the Funds of an inbox's payments.
type Lookups struct {
	assets   []asset.Asset
	assetSet string
	changed  func(*book.Payment)
	server   *server
	rechecks rechecks

	// queue has yet to be answered, and answered counts those that have left it.
	queue    []*tracked
	answered int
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
		assets: c.Assets, assetSet: checkpoint.Fingerprint(names...), changed: c.Changed, server: newServer(&c),
		rechecks: rechecks{perRequest: rpc.MaxKeys / len(c.Assets)},
	}
}

func track(p *book.Payment) *tracked {
	if p.Lookup == nil {
		p.Lookup = &tracked{Payment: p}
	}
	return p.Lookup.(*tracked)
}

func (l *Lookups) enqueue(t *tracked) {
	if !t.queued {
		t.queued, l.queue = true, append(l.queue, t)
	}
}

// Consider looks a payment up if it was just found or announced again, unless its stored figure will do.
func (l *Lookups) Consider(p *book.Payment) {
	if t, last := track(p), p.LastLedger(); t.consideredAt != last {
		if t.consideredAt, t.level = last, 0; p.Funds.AssetSet != l.assetSet || mayYetBePaid(p) {
			l.enqueue(t)
		}
	}
}

// Refresh looks some payments up anew. It returns the test of whether that is over, and why it failed if it did.
func (l *Lookups) Refresh(payments []*book.Payment) (over func() (bool, *fault.Error)) {
	for _, p := range payments {
		l.enqueue(track(p))
	}
	end, earlierFailure := l.answered+len(l.queue), l.server.gaveUp
	if !l.server.wake() {
		earlierFailure = nil
	}
	return func() (bool, *fault.Error) {
		if failure := l.server.gaveUp; l.answered < end {
			return failure != nil && failure != earlierFailure, failure
		}
		return true, nil
	}
}

// Expects reports whether a payment's first figure is on its way, and so worth waiting for.
func (l *Lookups) Expects(p *book.Payment) bool {
	return p.Funds.Ledger == 0 && len(l.queue) > 0 && l.server.trouble() == nil
}

// Warning holds while lookups fail.
func (l *Lookups) Warning() *fault.Warning {
	why := l.server.trouble()
	if why == nil || len(l.queue) == 0 {
		return nil
	}
	return &fault.Warning{Code: fault.BalancesFailed, Remedy: why.Remedy, Source: why.Source, Said: why.Said, Message: why.Message}
}

// Step sends the next request, if one is due.
func (l *Lookups) Step() {
	l.rechecks.takeDue(l.server.caller.Clock, l.enqueue)
	for !l.server.busy && len(l.queue) > 0 && l.queue[0].Account.Removed {
		l.queue, l.answered = l.queue[1:], l.answered+1
	}
	if len(l.queue) == 0 || !l.server.ready() {
		return
	}
	// A server that was too slow is asked for fewer.
	r := newRequest(l.queue[:min(len(l.queue), max(l.rechecks.perRequest>>l.server.effort.Narrowings, 1))], l.assets)
	for _, t := range r.asked {
		t.queued = false
	}
	l.server.start(rpc.AskEntries(r.keys, r.read), func(ok bool) { l.finish(r, ok) })
}

func (l *Lookups) finish(r *request, ok bool) {
	if !ok {
		for _, t := range r.asked {
			t.queued = true
		}
		return
	}
	l.queue, l.answered = l.queue[len(r.asked):], l.answered+len(r.asked)
	for i, t := range r.asked {
		if r.found[i].AssetSet = l.assetSet; t.Account.Removed {
			continue
		}
		if changed := t.Observe(r.found[i]); changed {
			l.changed(t.Payment)
		}
		if mayYetBePaid(t.Payment) {
			l.rechecks.add(t, l.server.caller.Clock.Now())
		}
	}
}
