package delivery

import (
	"fmt"
	"sync"
	"time"
)

// Log counts how deliveries go. It is safe for concurrent use.
type Log struct {
	mu     sync.Mutex
	record Record
}

// Record is how the deliveries so far have gone.
type Record struct {
	// Payments and Transfers count those that were accepted.
	Payments, Transfers int64
	// Failure is the error of the last delivery that failed, which ended at FailedAt. It names the handler. Both are zero if none has.
	Failure  error
	FailedAt time.Time
}

// NotePayment takes in how the delivery of a payment to a handler ended, and returns that.
func (l *Log) NotePayment(handler string, outcome error) error {
	return l.note(&l.record.Payments, handler, outcome)
}

// NoteTransfer is NotePayment for a transfer.
func (l *Log) NoteTransfer(handler string, outcome error) error {
	return l.note(&l.record.Transfers, handler, outcome)
}

func (l *Log) note(accepted *int64, handler string, outcome error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if outcome == nil {
		*accepted++
		return nil
	}
	l.record.Failure = fmt.Errorf("%s keeps failing: %w", handler, outcome)
	l.record.FailedAt = time.Now()
	return outcome
}

// Record returns how the deliveries so far have gone.
func (l *Log) Record() Record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.record
}
