package host

import (
	"context"
	"errors"

	"github.com/stealthscan/stealthscan/host/internal/inbox"
)

// Store keeps an inbox's records between runs. Package sqlite has one. The records are text
// and hold no key, but they do show who was paid where. Two inboxes may write to one store,
// but each then delivers every payment, unless it is a SharedStore.
type Store interface {
	// Read returns every record. The inbox does not change the map, or keep it.
	Read(ctx context.Context) (map[string]string, error)
	// Write makes all of the changes, in order, or none. They must be durable once it
	// returns nil. An inbox makes one call at a time, and after an error makes no more.
	Write(ctx context.Context, changes []Change) error
}

// SharedStore is a Store that lets only one of the inboxes on it deliver each payment. That of package sqlite is one.
type SharedStore interface {
	Store
	// BeginDelivery waits until no other inbox is delivering, and keeps them all from it until end is called.
	// It reports whether the store has a record with any of these keys, which means that another inbox has seen to the payment.
	BeginDelivery(ctx context.Context, keys []string) (end func(), delivered bool, err error)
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

func (s internalStore) BeginDelivery(ctx context.Context, keys []string) (end func(), delivered bool, err error) {
	if shared, isShared := s.store.(SharedStore); isShared {
		return shared.BeginDelivery(ctx, keys)
	}
	return func() {}, false, nil
}

func (internalStore) IsInvalid(err error) bool { return errors.Is(err, ErrInvalidStore) }
