package lake

import (
	"context"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// windowSize holds a few pubnet ledgers. A ledger that does not fit borrows the large window.
	windowSize = 4 << 20
	// largeWindowSize is the largest ledger that can be decoded. A larger one is only searched.
	largeWindowSize = 64 << 20
)

var largeWindows = sync.Pool{New: func() any { return new([largeWindowSize]byte) }}

// window slides over an unpacked object, so that memory does not grow with the batch size.
type window struct {
	// data is what has been unpacked and not yet consumed. It lies in buffer, so more invalidates any slice of it.
	data []byte
	// ended says that no more will come.
	ended bool
	// err is why the object could not be unpacked. Once it is set, data is empty and ended is true.
	err error
	// unpacking is the time spent on that so far.
	unpacking time.Duration

	ctx    context.Context
	source io.Reader
	// total counts the bytes that have come from source. The window fails if that passes limit.
	total, limit int64

	// buffer is the unpacker's own, until the large window is borrowed. It is then that, until release.
	buffer   []byte
	large    *semaphore.Weighted
	borrowed *[largeWindowSize]byte
}

// need unpacks until data holds size bytes, or all that there is, or all that fits.
func (w *window) need(size int) {
	for len(w.data) < size {
		if !w.more() {
			return
		}
	}
}

// consume drops the first bytes of data.
func (w *window) consume(size int) { w.data = w.data[size:] }

// more unpacks more into data. It reports false if the object had ended, if data fills the large window, or on an error.
func (w *window) more() bool {
	if w.ended || len(w.data) == largeWindowSize {
		return false
	}
	if err := w.refill(); err != nil {
		w.data = nil
		w.ended = true
		w.err = err
		return false
	}
	return true
}

// refill moves data to the start of the buffer, and unpacks into the room after it.
func (w *window) refill() error {
	if len(w.data) == len(w.buffer) {
		if err := w.borrowLargeWindow(); err != nil {
			return err
		}
	}
	if err := w.ctx.Err(); err != nil {
		return err
	}
	began := time.Now()
	defer func() { w.unpacking += time.Since(began) }()

	size := copy(w.buffer, w.data)
	// Doubling touches no more of the large window than a ledger needs.
	room := w.buffer[:min(max(2*size, windowSize), len(w.buffer))]
	for size < len(room) {
		n, err := w.source.Read(room[size:])
		size += n
		w.total += int64(n)
		if err == io.EOF {
			w.ended = true
			break
		}
		if err != nil {
			return damaged("it will not unpack: %v", err)
		}
	}
	if w.total > w.limit {
		return damaged("it unpacks to over %d MiB", w.limit>>20)
	}
	w.data = room[:size]
	return nil
}

func (w *window) borrowLargeWindow() error {
	if err := w.large.Acquire(w.ctx, 1); err != nil {
		return err
	}
	w.borrowed = largeWindows.Get().(*[largeWindowSize]byte)
	w.buffer = w.borrowed[:]
	return nil
}

// release gives back the large window, if it was borrowed.
func (w *window) release() {
	if w.borrowed != nil {
		largeWindows.Put(w.borrowed)
		w.large.Release(1)
	}
}
