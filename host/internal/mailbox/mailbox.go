// Package mailbox passes values between goroutines without ever blocking the sender.
package mailbox

import "sync"

// Signal wakes the one goroutine that receives from it. Signals that it has not yet received become one.
type Signal chan struct{}

// NewSignal returns a signal that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Queue is a first-in, first-out list with no limit on its length. It is safe for concurrent use.
type Queue[T any] struct {
	arrived Signal

	mu    sync.Mutex
	items []T
}

// NewQueue returns an empty queue.
func NewQueue[T any]() *Queue[T] { return &Queue[T]{arrived: NewSignal()} }

// Put adds an item at the end.
func (q *Queue[T]) Put(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	q.arrived.Raise()
}

// Next removes and returns the first item. It reports false if there is none.
func (q *Queue[T]) Next() (T, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var none T
	if len(q.items) == 0 {
		return none, false
	}
	first := q.items[0]
	q.items[0] = none // The array must not keep the item alive.
	q.items = q.items[1:]
	return first, true
}

// Arrived is ready after a Put. Next may already have returned that item.
func (q *Queue[T]) Arrived() <-chan struct{} { return q.arrived }
