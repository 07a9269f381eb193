package source

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"sync/atomic"

	"github.com/stealthscan/stealthscan/host/internal/lake"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Lake answers the core's lake calls. It unpacks and searches objects outside
// the module, whose size has no room for zstd and Stellar's XDR.
type Lake struct {
	Files Files
	// Observe receives each object that was read.
	Observe func(*lake.Object)
	// Digests has every ledger that is read digested too.
	Digests bool
	// MaxProbes bounds the requests in flight of one search, if it is above zero.
	MaxProbes int

	// store is nil until the lake has been opened, which is the core's first call.
	store atomic.Pointer[lake.Store]
}

// Do implements Source.
func (l *Lake) Do(ctx context.Context, _ uint32, payload []byte, response Response) error {
	call, ok := wire.DecodeLakeCall(payload)
	if !ok {
		return errors.New("the core's call is malformed")
	}
	pulse := newPulse(response, l.MaxProbes)
	result, err := l.answer(pulse.attach(ctx), call)
	if err != nil {
		reportStatus(err, response)
		return err
	}
	pulse.flush()
	return response.Body(bytes.NewReader(result.Encode()))
}

func (l *Lake) answer(ctx context.Context, call wire.LakeCall) (wire.LakeResult, error) {
	switch call.Operation {
	case wire.OpenLake:
		return l.open(ctx, call)
	case wire.FindNewest:
		return l.findNewest(ctx, call)
	case wire.ReadTimes:
		times, err := l.store.Load().TimesFrom(ctx, call.Ledger, call.Newest)
		return wire.LakeResult{Times: times}, err
	case wire.ReadObject:
		return l.readObject(ctx, call)
	}
	return wire.LakeResult{}, nil
}

func (l *Lake) open(ctx context.Context, call wire.LakeCall) (wire.LakeResult, error) {
	store, err := lake.Open(ctx, withPulse(l.Files), call.Contracts)
	if err != nil {
		return wire.LakeResult{}, err
	}
	store.Digests = l.Digests
	l.store.Store(store)
	return wire.LakeResult{Passphrase: store.Passphrase, LedgersPerObject: store.LedgersPerBatch}, nil
}

func (l *Lake) findNewest(ctx context.Context, call wire.LakeCall) (wire.LakeResult, error) {
	newest, err := l.store.Load().Newest(ctx, call.Ledger)
	// A search that finds no object has still answered the call.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return wire.LakeResult{}, err
	}
	return wire.LakeResult{Newest: newest}, nil
}

func (l *Lake) readObject(ctx context.Context, call wire.LakeCall) (wire.LakeResult, error) {
	object, err := l.store.Load().Read(ctx, call.Ledger)
	if err != nil {
		return wire.LakeResult{}, err
	}
	l.Observe(&object)
	return resultOf(&object), nil
}

func resultOf(object *lake.Object) wire.LakeResult {
	result := wire.LakeResult{Times: object.Times, Digests: object.Digests}
	if len(object.Undecoded) > 0 {
		result.Undecoded = object.Undecoded[0]
	}
	for _, e := range object.Events {
		result.Events = append(result.Events, wire.LakeEvent{
			ID:         eventid.New(e.Ledger, e.Tx, e.Op, e.Index),
			TxHash:     e.TxHash,
			ClosedAt:   e.ClosedAt,
			Contract:   uint8(e.Contract),
			Unverified: e.Unverified,
			Body:       e.Body,
		})
	}
	return result
}
