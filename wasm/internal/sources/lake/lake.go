// Package lake is the source for a SEP-54 store of ledgers. The host downloads and
// searches its objects, since the module has no room for zstd and Stellar's XDR.
package lake

import (
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Kind names this source in a scan's settings.
var Kind = source.Kind{Name: "lake", NeedsStart: true, New: New}

type lake struct {
	env   *source.Env
	facts source.Facts
	// ledgersPerObject is never zero. It is one until the lake has been opened.
	ledgersPerObject uint32
	// digestBytes is the size of the last object's digests, which is zero unless the host reads transfers.
	digestBytes int
}

// New returns a source that has yet to be opened.
func New(env *source.Env) source.Source { return &lake{env: env, ledgersPerObject: 1} }

func (l *lake) Traits() source.Traits {
	// Unless the user chose a number, requests in flight start at firstSlots.
	// They may grow to cover mostLedgers, or to leastObjects if that is more.
	const (
		firstSlots   = 32
		mostLedgers  = 640
		leastObjects = 16
	)
	slots := fetch.Depth{First: l.env.Prefetch}
	if slots.First == 0 {
		slots = fetch.Depth{First: firstSlots, Most: max(mostLedgers/int(l.ledgersPerObject), leastObjects)}
	}
	traits := source.Traits{Noun: "the lake's ledgers", Cost: 2, Freshness: 1, TimeGrain: 1, Slots: slots}
	if l.digestBytes > 0 {
		traits.Memory = source.DigestMemory
	}
	return traits
}

func (l *lake) Facts() *source.Facts { return &l.facts }

func (l *lake) Introduction() []source.Question { return []source.Question{{Topic: source.Network}} }

// call asks the host for an operation on the lake. The result goes to take, unless there was trouble.
func (l *lake) call(call wire.LakeCall, take func(*wire.LakeResult) source.Outcome) source.Call {
	body := &source.Body{Most: source.MaxHostResult}
	return source.Call{Method: wire.CallLake, Payload: call.Encode(), Reader: body, Memory: l.digestBytes, Close: func(end fetch.Ending) source.Outcome {
		// An object is read only once the lake has been opened, which shows that the lake is readable.
		readsObject := call.Operation == wire.ReadObject
		t := source.FileTroubleOf(end, readsObject)
		if t.Cure == source.None {
			if result, ok := wire.DecodeLakeResult(body.Bytes); ok && !body.Overflowed {
				return take(&result)
			}
			t = source.MalformedResult
		}
		switch {
		case t.Cure == source.Absent && !readsObject:
			t.Advice = "Check the lake's location and the range"
		case t.Cure == source.Narrow:
			// Asking for less would not help, since part of an object costs as much as the whole.
			t.Cure = source.Retry
		}
		firstSearch := call.Operation == wire.FindNewest && !l.facts.Described
		if t.Cure == source.Retry && firstSearch {
			t.Cause = "in the search for its newest object, which giving an end avoids, " + t.Cause
		}
		return source.Outcome{Trouble: t}
	}}
}

func (l *lake) Ask(q source.Question, _ source.Try) source.Call {
	switch q.Topic {
	case source.Network:
		return l.call(wire.LakeCall{Operation: wire.OpenLake, Contracts: l.env.ContractKeys()}, l.takeOpened)
	case source.Window:
		return l.call(wire.LakeCall{Operation: wire.FindNewest, Ledger: max(l.facts.Latest.Ledger, q.Ledger)}, l.takeNewest)
	}
	call := wire.LakeCall{Operation: wire.ReadTimes, Ledger: q.Ledger, Newest: l.facts.Latest.Ledger}
	return l.call(call, func(result *wire.LakeResult) source.Outcome {
		// A search from the very first ledger finds the lake's oldest.
		if q.Ledger <= 1 && len(result.Times) > 0 {
			l.facts.Oldest = result.Times[0]
		}
		return source.Outcome{Times: result.Times, Searched: l.facts.Latest.Ledger}
	})
}

// takeOpened takes in the lake's description. Finding the lake's end takes
// many probes, so that question follows only if the scan's range needs it.
func (l *lake) takeOpened(result *wire.LakeResult) source.Outcome {
	if result.Passphrase == "" || result.LedgersPerObject == 0 {
		return source.Outcome{Trouble: source.MalformedResult}
	}
	l.ledgersPerObject = min(result.LedgersPerObject, eventid.MaxLedger)
	l.facts.Network = result.Passphrase
	l.facts.Described = !l.env.NeedsEnd
	if l.facts.Described {
		return source.Outcome{}
	}
	return source.Outcome{Next: []source.Question{{Topic: source.Window, Ledger: l.env.Near}}}
}

// takeNewest takes in the lake's end. A search that found nothing is trouble only if there is no other source.
func (l *lake) takeNewest(result *wire.LakeResult) source.Outcome {
	if result.Newest == 0 && l.env.Alone {
		return source.Outcome{Trouble: source.Trouble{
			Cure: source.Absent, Cause: "probing found none of its objects", Advice: "Give a ledger that it holds as the start, or add RPC",
		}}
	}
	l.facts.Described = true
	l.facts.Latest.Ledger = max(l.facts.Latest.Ledger, min(result.Newest, eventid.MaxLedger))
	l.facts.Windows++
	return source.Outcome{}
}

// Holds assumes that the lake reaches back to the first ledger, since only a read can tell otherwise.
func (l *lake) Holds(ledger uint32, horizon source.Horizon) (source.Hold, span.Span) {
	// The lake will have caught up with any ledger that is old enough for RPC to have dropped.
	last := max(l.facts.Latest.Ledger+1, horizon.Retained) - 1
	if l.facts.Latest.Ledger == 0 {
		last = eventid.MaxLedger
	}
	if ledger <= last {
		return source.Held, span.Span{From: 1, To: last}
	}
	return source.Lacked, span.Span{From: last + 1, To: eventid.MaxLedger}
}

func (l *lake) Fit(offer source.Offer) source.Piece {
	ledger := offer.Order.First(offer.Ledgers)
	first := ledger - ledger%l.ledgersPerObject
	return source.Piece{Ledgers: offer.Ledgers.Within(span.Span{From: first, To: first + l.ledgersPerObject - 1})}
}

func (l *lake) Read(piece span.Span, _ source.Contracts, _ *source.Draft, _ source.Try) source.Call {
	return l.call(wire.LakeCall{Operation: wire.ReadObject, Ledger: piece.From}, func(result *wire.LakeResult) source.Outcome {
		l.digestBytes = len(result.Digests)
		return l.env.OutcomeOf(piece, result)
	})
}
