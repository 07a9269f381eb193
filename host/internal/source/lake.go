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
	// MaxProbes bounds the requests in flight of one search, if it is above zero.
	MaxProbes int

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
		return reportStatus(err, response)
	}
	pulse.flush()
	return response.Body(bytes.NewReader(result.Encode()))
}

func (l *Lake) answer(ctx context.Context, call wire.LakeCall) (result wire.LakeResult, err error) {
	store := l.store.Load()
	switch call.Operation {
	case wire.OpenLake:
		if store, err = lake.Open(ctx, withPulse(l.Files), call.Contracts); err == nil {
			l.store.Store(store)
			result.Passphrase, result.LedgersPerObject = store.Passphrase, store.LedgersPerBatch
		}
	case wire.FindNewest:
		if result.Newest, err = store.Newest(ctx, call.Ledger); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	case wire.ReadTimes:
		result.Times, err = store.TimesFrom(ctx, call.Ledger, call.Newest)
	case wire.ReadObject:
		var object lake.Object
		if object, err = store.Read(ctx, call.Ledger); err == nil {
			l.Observe(&object)
			result = resultOf(&object)
		}
	}
	return result, err
}

func resultOf(object *lake.Object) wire.LakeResult {
	result := wire.LakeResult{Times: object.Times}
	if len(object.Undecoded) > 0 {
		result.Undecoded = object.Undecoded[0]
	}
	for _, e := range object.Events {
		result.Events = append(result.Events, wire.LakeEvent{
			ID: eventid.New(e.Ledger, e.Tx, e.Op, e.Index), TxHash: e.TxHash, ClosedAt: e.ClosedAt, Contract: uint8(e.Contract), Unverified: e.Unverified, Body: e.Body,
		})
	}
	return result
}
