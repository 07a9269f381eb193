package host

import "sync"

// mailboxSignal wakes the one goroutine that receives from it. Signals that it has not yet received become one.
type mailboxSignal chan struct{}

// mailboxNewSignal returns a signal that has not been raised.
func mailboxNewSignal() mailboxSignal { return make(mailboxSignal, 1) }

// Raise never blocks.
func (s mailboxSignal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// mailboxQueue is a first-in, first-out list with no limit on its length. It is safe for concurrent use.
type mailboxQueue[T any] struct {
	arrived mailboxSignal

	mu    sync.Mutex
	items []T
}

// mailboxNewQueue returns an empty queue.
func mailboxNewQueue[T any]() *mailboxQueue[T] { return &mailboxQueue[T]{arrived: mailboxNewSignal()} }

// Put adds an item at the end.
func (q *mailboxQueue[T]) Put(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	q.arrived.Raise()
}

// Next removes and returns the first item. It reports false if there is none.
func (q *mailboxQueue[T]) Next() (T, bool) {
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
func (q *mailboxQueue[T]) Arrived() <-chan struct{} { return q.arrived }
