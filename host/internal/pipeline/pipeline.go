// Package pipeline reads an iterator on a goroutine of its own, ahead of whoever uses its items.
package pipeline

import (
	"errors"
	"iter"
	"time"
)

// ReadAhead is host.Pipeline, which documents it.
func ReadAhead[T any](source iter.Seq2[T, error], capacity int) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		r := Start(source, capacity)
		defer r.Stop()
		for item := range r.Items() {
			if !yield(item, nil) {
				return
			}
		}
		if err := r.Outcome(); err != nil {
			var none T
			yield(none, err)
		}
	}
}

// Reader is an iterator that is being read ahead.
type Reader[T any] struct {
	items chan T
	// quit is closed by Stop, and done when the reading goroutine returns.
	quit chan struct{}
	done chan struct{}

	// These say how the source ended. They are final once items is closed.
	err      error
	panicked any
}

// Start begins to read a source, up to capacity items ahead. The caller must call Stop, once.
func Start[T any](source iter.Seq2[T, error], capacity int) *Reader[T] {
	// The item that the source is trying to hand over counts as one.
	buffered := max(capacity, 1) - 1
	r := &Reader[T]{
		items: make(chan T, buffered),
		quit:  make(chan struct{}),
		done:  make(chan struct{}),
	}
	go r.read(source)
	return r
}

// Items has the source's items, and is closed when the source ends.
func (r *Reader[T]) Items() <-chan T { return r.items }

// Outcome returns the source's error, or raises its panic. Call it once Items is closed.
func (r *Reader[T]) Outcome() error {
	if r.panicked != nil {
		panic(r.panicked)
	}
	return r.err
}

// Stop ends the source when it next yields. Stop waits only briefly for that, since the source may be blocked.
func (r *Reader[T]) Stop() {
	const grace = 250 * time.Millisecond
	close(r.quit)
	select {
	case <-r.done:
	case <-time.After(grace):
	}
}

func (r *Reader[T]) read(source iter.Seq2[T, error]) {
	defer close(r.done)
	defer close(r.items)
	defer func() { r.panicked = recover() }()
	// This error stands if the source calls runtime.Goexit, which must not look like the source's end.
	r.err = errors.New("the source's goroutine exited before the source ended")
	for item, err := range source {
		if err != nil {
			r.err = err
			return
		}
		if !r.offer(item) {
			break
		}
	}
	r.err = nil
}

// offer waits for room for an item. It reports false if the reader is stopped first.
func (r *Reader[T]) offer(item T) bool {
	// Each of the first two selects is much cheaper than the third, and they usually settle it.
	select {
	case <-r.quit:
		return false
	default:
	}
	select {
	case r.items <- item:
		return true
	default:
	}
	select {
	case r.items <- item:
		return true
	case <-r.quit:
		return false
	}
}
