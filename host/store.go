package host

import (
	"context"
	"errors"

	"github.com/stealthscan/stealthscan/host/internal/inbox"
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

// internalStore is a caller's Store, as package inbox uses one.
type internalStore struct{ store Store }

func (s internalStore) Read(ctx context.Context) (map[string]string, error) { return s.store.Read(ctx) }

func (s internalStore) Write(ctx context.Context, changes []inbox.Change) error {
	public := make([]Change, len(changes))
	for i, change := range changes {
		public[i] = Change(change)
	}
	return s.store.Write(ctx, public)
}

func (internalStore) IsInvalid(err error) bool { return errors.Is(err, ErrInvalidStore) }
