package inbox

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// Store is host.Store, which documents Read and Write.
type Store interface {
	Read(ctx context.Context) (map[string]string, error)
	Write(ctx context.Context, changes []Change) error
	// BeginDelivery is that of host.SharedStore. Any other store lets every delivery begin at once.
	BeginDelivery(ctx context.Context, keys []string) (end func(), delivered bool, err error)
	// IsInvalid reports whether an error from Read or Write means that the store is damaged, newer or not a store.
	IsInvalid(err error) bool
}

// Change is host.Change.
type Change struct {
	Key, Value string
	Delete     bool
}

// records passes a store's records to the core and back. The core has them as text:
// a line with the key, and then a line with the value. It is safe for concurrent use.
type records struct {
	store Store
	// writeError is nil until a write fails. The core asks for no write after that.
	writeError atomic.Pointer[error]
}

// mergeInto gives the core all that the store holds, a part at a time.
func (r *records) mergeInto(ctx context.Context, core engine.Instance) error {
	const partSize = 256 << 10
	values, err := r.store.Read(ctx)
	if err != nil {
		return r.explain("the store could not be read", err)
	}
	var part []byte
	for i, key := range slices.Sorted(maps.Keys(values)) {
		part, err = appendRecord(part, key, values[key])
		if err != nil {
			return err
		}
		isLast := i == len(values)-1
		if len(part) < partSize && !isLast {
			continue
		}
		if _, err := core.Call("inbox_read", 0, part); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		part = part[:0]
	}
	return nil
}

func appendRecord(text []byte, key, value string) ([]byte, error) {
	// The core would take an empty value for a deletion, and a line break for the start of another record.
	if value == "" || strings.Contains(key, "\n") || strings.Contains(value, "\n") {
		return nil, &fault.Error{
			Code:    fault.InvalidStore,
			Message: "the store is damaged: a record is empty or has a line break",
			Remedy:  remedy.StartAfresh,
		}
	}
	text = append(text, key...)
	text = append(text, '\n')
	text = append(text, value...)
	return append(text, '\n'), nil
}

// write stores a delivery of kind wire.Write.
func (r *records) write(ctx context.Context, text []byte) error {
	err := r.store.Write(ctx, decodeChanges(text))
	if err != nil {
		r.writeError.Store(&err)
	}
	return err
}

// isFull reports whether a write failed for want of room, which harms nothing that the store holds.
func isFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

func decodeChanges(text []byte) []Change {
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	var changes []Change
	for i := 0; i+1 < len(lines); i += 2 {
		value := lines[i+1]
		changes = append(changes, Change{Key: lines[i], Value: value, Delete: value == ""})
	}
	return changes
}

// writeFailure is nil unless a write has failed.
func (r *records) writeFailure() error {
	cause := r.writeError.Load()
	if cause == nil {
		return nil
	}
	return r.explain("the store could not be written", *cause)
}

// withCause puts the store's own error back into a failure from the core, which was given only that error's words.
func (r *records) withCause(failure *fault.Error) *fault.Error {
	cause := r.writeError.Load()
	if failure.Code != fault.StoreFailed || cause == nil {
		return failure
	}
	caused := *failure
	caused.Cause = *cause
	return &caused
}

func (r *records) explain(whatFailed string, cause error) *fault.Error {
	if r.store.IsInvalid(cause) {
		return &fault.Error{Code: fault.InvalidStore, Message: cause.Error(), Cause: cause}
	}
	return &fault.Error{Code: fault.StoreFailed, Message: whatFailed + ": " + cause.Error(), Cause: cause}
}
