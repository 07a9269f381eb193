package sqlite

import (
	"context"
	"time"

	"github.com/gofrs/flock"
)

// deliveryLock lets one inbox at a time deliver a payment, in this process and in any other.
type deliveryLock struct {
	// turn holds a value while the lock is being taken or held through this store.
	turn chan struct{}
	// file is never removed, because two processes could then each lock a different file of that name.
	file *flock.Flock
}

// newDeliveryLock takes the database's path as SQLite has resolved it, so that all its names share the lock.
func newDeliveryLock(database string) *deliveryLock {
	return &deliveryLock{turn: make(chan struct{}, 1), file: flock.New(database + ".delivery")}
}

func (l *deliveryLock) take(ctx context.Context) error {
	const betweenTries = 10 * time.Millisecond
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if _, err := l.file.TryLockContext(ctx, betweenTries); err != nil {
		<-l.turn
		return err
	}
	return nil
}

func (l *deliveryLock) release() {
	_ = l.file.Unlock() // The lock also ends with the process.
	<-l.turn
}
