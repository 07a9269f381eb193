package host

import (
	"errors"
	"iter"
	"time"
)

// Pipeline yields the items of source, which it keeps pulling on another
// goroutine while the caller works, up to capacity items ahead. An error is the
// last item, and comes after those before it. A panic in source is raised in the caller.
//
// Leaving the loop stops source when it next yields. The loop waits briefly for
// that, but does not hang on a source that is blocked: give such a source a context.
func Pipeline[T any](source iter.Seq2[T, error], capacity int) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		q := startQueue(source, capacity)
		defer q.stop()
		for item := range q.items {
			if !yield(item, nil) {
				return
			}
		}
		if err := q.outcome(); err != nil {
			var none T
			yield(none, err)
		}
	}
}

// queue is a running Pipeline.
type queue[T any] struct {
	items      chan T // closed when the source ends
	quit, done chan struct{}

	err      error
	panicked any
}

func startQueue[T any](source iter.Seq2[T, error], capacity int) *queue[T] {
	// The item that the source is trying to hand over counts as one.
	q := &queue[T]{items: make(chan T, max(capacity, 1)-1), quit: make(chan struct{}), done: make(chan struct{})}
	go q.fill(source)
	return q
}

func (q *queue[T]) fill(source iter.Seq2[T, error]) {
	defer close(q.done)
	defer close(q.items)
	defer func() { q.panicked = recover() }()
	// This stands if the source calls runtime.Goexit, which must not look like its end.
	q.err = errors.New("the source's goroutine exited before the source ended")
	for item, err := range source {
		if err != nil {
			q.err = err
			return
		}
		if !q.offer(item) {
			break
		}
	}
	q.err = nil
}

func (q *queue[T]) offer(item T) bool {
	// Each of these two is much cheaper than the full select, and usually settles it.
	select {
	case <-q.quit:
		return false
	default:
	}
	select {
	case q.items <- item:
		return true
	default:
	}
	select {
	case q.items <- item:
		return true
	case <-q.quit:
		return false
	}
}

// outcome says how the source ended. Call it once items is closed.
func (q *queue[T]) outcome() error {
	if q.panicked != nil {
		panic(q.panicked)
	}
	return q.err
}

func (q *queue[T]) stop() {
	const grace = 250 * time.Millisecond
	close(q.quit)
	select {
	case <-q.done:
	case <-time.After(grace):
	}
}
