package source

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stealthscan/stealthscan/host/internal/lake"
)

// Lake answers the core's lake calls. It unpacks and searches objects outside
// the module, whose size has no room for zstd and Stellar's XDR.
type Lake struct {
	Files     Files
	Contracts [][32]byte
	// Observe receives each object that was read.
	Observe func(*lake.Object)
	// MaxProbes bounds the requests in flight of one search, if it is above zero.
	MaxProbes int

	store atomic.Pointer[lake.Store]
}

type lakeCall struct {
	Call   string `json:"call"`
	Ledger uint32 `json:"ledger"`
	Time   int64  `json:"time"`
}

// Do implements Source.
func (l *Lake) Do(ctx context.Context, _ uint32, payload []byte, response Response) error {
	var call lakeCall
	if err := json.Unmarshal(payload, &call); err != nil {
		return err
	}
	pulse := &heartbeat{response: response}
	if l.MaxProbes > 0 {
		pulse.slots = semaphore.NewWeighted(int64(l.MaxProbes))
	}
	pulse.last.Store(time.Now().UnixNano())
	body, err := l.answer(context.WithValue(ctx, heartbeatKey{}, pulse), call)
	if err == nil {
		response.Head(http.StatusOK, "")
		return response.Body(bytes.NewReader(body))
	}
	status, retryAfter := statusOf(err)
	switch {
	case errors.Is(err, lake.ErrDamaged):
		status = http.StatusUnprocessableEntity
	case status == http.StatusForbidden && call.Call == "read": // how a bucket that forbids listing says 404
		status = http.StatusNotFound
	}
	if status != 0 {
		response.Head(status, retryAfter)
	}
	return err
}

func (l *Lake) answer(ctx context.Context, call lakeCall) ([]byte, error) {
	var value uint32
	var err error
	result := map[string]any{}
	store := l.store.Load()
	switch call.Call {
	case "open":
		if store, err = lake.Open(ctx, withHeartbeat(l.Files), l.Contracts); err == nil {
			l.store.Store(store)
			value = store.LedgersPerBatch
		}
	case "newest":
		if value, err = store.Newest(ctx, call.Ledger); errors.Is(err, fs.ErrNotExist) {
			value, err = 0, nil
		}
	case "locate":
		value, err = store.Locate(ctx, call.Time, call.Ledger)
		if early, ok := errors.AsType[*lake.TooEarlyError](err); ok {
			value, err = 0, nil
			result["oldestLedger"], result["oldestLedgerCloseTime"] = early.First, early.ClosedAt
		}
	default:
		object, err := store.Read(ctx, call.Ledger)
		if err != nil {
			return nil, err
		}
		l.Observe(&object)
		return encodeObject(&object), nil
	}
	if err != nil {
		return nil, err
	}
	result["passphrase"], result["value"] = store.Passphrase, value
	return json.Marshal(map[string]any{"result": result})
}

// encodeObject writes the reply to a read. See docs/architecture.md.
func encodeObject(object *lake.Object) []byte {
	order := binary.LittleEndian
	out := make([]byte, 4)
	if len(object.Undecoded) > 0 {
		order.PutUint32(out, object.Undecoded[0])
	}
	for _, e := range object.Events {
		out = order.AppendUint64(out, uint64(e.Ledger)<<32|uint64(e.Tx)<<12|uint64(e.Op))
		out = order.AppendUint32(out, e.Index)
		out = order.AppendUint64(out, uint64(e.ClosedAt))
		out = append(out, byte(e.Contract), 0)
		if e.Unverified {
			out[len(out)-1] = 1
		}
		out = append(out, e.TxHash[:]...)
		out = append(order.AppendUint32(out, uint32(len(e.Body))), e.Body...)
	}
	return out
}

// heartbeat tells the core that a call of many reads, or one long one, has not hung.
type heartbeat struct {
	slots    *semaphore.Weighted // bounds the call's reads, or is nil
	response Response
	last     atomic.Int64
}

type heartbeatKey struct{}

func (h *heartbeat) beat() {
	const interval = int64(250 * time.Millisecond)
	if last, now := h.last.Load(), time.Now().UnixNano(); now-last >= interval && h.last.CompareAndSwap(last, now) {
		h.response.Head(http.StatusOK, "")
	}
}

func withHeartbeat(files Files) lake.Objects {
	if lister, ok := files.(lake.Lister); ok {
		return struct {
			beatingFiles
			lake.Lister
		}{beatingFiles{files}, lister}
	}
	return beatingFiles{files}
}

type beatingFiles struct{ files Files }

func (b beatingFiles) ReadObject(ctx context.Context, key string) (io.ReadCloser, error) {
	pulse := ctx.Value(heartbeatKey{}).(*heartbeat)
	if pulse.slots != nil {
		if err := pulse.slots.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer pulse.slots.Release(1)
	}
	file, err := b.files.ReadObject(ctx, key)
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		pulse.beat()
	}
	if err != nil {
		return nil, err
	}
	return beatingFile{file, pulse}, nil
}

type beatingFile struct {
	io.ReadCloser
	pulse *heartbeat
}

func (b beatingFile) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if n > 0 {
		b.pulse.beat()
	}
	return n, err
}
