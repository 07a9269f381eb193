package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stealthscan/stealthscan/host/internal/engine"
)

// Store keeps an inbox's records between runs. Package sqlite has one. The records are text
// and hold no key, but they do show who was paid where. One inbox at a time may write to a store.
type Store interface {
	// Read returns every record. The inbox does not change the map, or keep it.
	Read(ctx context.Context) (map[string]string, error)
	// Write makes all of the changes, in order, or none. They must be durable once it
	// returns nil. An inbox makes one call at a time, and after an error makes no more.
	Write(ctx context.Context, changes []Change) error
}

// Change sets or deletes one record of a Store.
type Change struct {
	Key, Value string
	Delete     bool
}

func errNoStore() error {
	return invalidArgument("an inbox needs a store, such as one from sqlite.Open")
}

// mergeStore gives the core all that a store holds.
func mergeStore(ctx context.Context, core engine.Instance, store Store) error {
	const chunkSize = 256 << 10
	records, err := store.Read(ctx)
	if err != nil {
		return storeFailure("read", err)
	}
	var text []byte
	for i, key := range slices.Sorted(maps.Keys(records)) {
		value := records[key]
		// The core would take these for a deletion, or for other records.
		if value == "" || strings.Contains(key, "\n") || strings.Contains(value, "\n") {
			return inboxRemedies.word(report{Error{Code: ErrInvalidStore, Message: "the store is damaged: a record is empty or has a line break"}, "start_afresh"})
		}
		text = append(append(append(append(text, key...), '\n'), value...), '\n')
		if len(text) < chunkSize && i < len(records)-1 {
			continue
		}
		if _, err := core.Call("inbox_merge", 0, text); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		text = text[:0]
	}
	return nil
}

func storeFailure(participle string, cause error) *Error {
	if errors.Is(cause, ErrInvalidStore) {
		return &Error{Code: ErrInvalidStore, Message: cause.Error(), cause: cause}
	}
	return &Error{Code: ErrStoreFailed, Message: "the store could not be " + participle + ": " + cause.Error(), cause: cause}
}

// storeWriter makes the core's writes, and keeps the error of the one that fails. It is safe for concurrent use.
type storeWriter struct {
	store   Store
	failure atomic.Pointer[error]
}

func (w *storeWriter) write(ctx context.Context, records []byte) error {
	err := w.store.Write(ctx, decodeChanges(records))
	if err != nil {
		w.failure.Store(&err)
	}
	return err
}

// err is nil unless a write has failed.
func (w *storeWriter) err() error {
	if cause := w.failure.Load(); cause != nil {
		return storeFailure("written", *cause)
	}
	return nil
}

// addCause puts back the store's own error, of which the core has only the words.
func (w *storeWriter) addCause(failure *Error) *Error {
	if cause := w.failure.Load(); failure.Code == ErrStoreFailed && cause != nil {
		failure.cause = *cause
	}
	return failure
}

func decodeChanges(records []byte) (changes []Change) {
	for pair := range slices.Chunk(strings.Split(strings.TrimSuffix(string(records), "\n"), "\n"), 2) {
		if len(pair) == 2 {
			changes = append(changes, Change{Key: pair[0], Value: pair[1], Delete: pair[1] == ""})
		}
	}
	return changes
}
