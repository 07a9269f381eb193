package lake

import (
	"context"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"
)

const (
	// maxUnpackers keeps memory the same on a machine with many cores.
	maxUnpackers = 4
	// windowSize holds a few pubnet ledgers. A ledger that does not fit borrows the large window.
	windowSize = 4 << 20
	// largeWindowSize is the largest ledger that can be decoded. A larger one is only searched.
	largeWindowSize = 64 << 20
	// maxZstdWindow is four times what Stellar's exporter asks for.
	maxZstdWindow = 32 << 20
)

// maxUnpacked bounds the time that a zstd bomb can take. The window bounds its memory.
func maxUnpacked(ledgersPerBatch uint32) int64 { return 240<<20 + int64(ledgersPerBatch)*(16<<20) }

var largeWindows = sync.Pool{New: func() any { return new([largeWindowSize]byte) }}

// unpackers lends out a decoder and a buffer for each core.
type unpackers struct {
	idle  chan *unpacker
	large *semaphore.Weighted
}

type unpacker struct {
	decoder *zstd.Decoder
	buffer  []byte
}

func newUnpackers() *unpackers {
	u := &unpackers{
		idle:  make(chan *unpacker, min(runtime.GOMAXPROCS(0), maxUnpackers)),
		large: semaphore.NewWeighted(1),
	}
	for range cap(u.idle) {
		u.idle <- new(unpacker)
	}
	return u
}

// with calls use with a window on what packed unpacks to.
func (us *unpackers) with(ctx context.Context, packed io.Reader, limit int64, use func(*window) error) (err error) {
	var u *unpacker
	select {
	case u = <-us.idle:
		defer func() { us.idle <- u }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if u.decoder == nil {
		// At a concurrency of 1 the decoder starts no goroutine, so it needs no Close.
		u.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		u.buffer = make([]byte, windowSize)
	}
	if err := u.decoder.Reset(packed); err != nil {
		return damaged("it will not unpack: %v", err)
	}
	w := &window{ctx: ctx, source: u.decoder, limit: limit, buffer: u.buffer, large: us.large}
	defer w.release()
	err = use(w)
	if w.err != nil {
		// This is the cause of whatever use made of the missing bytes.
		return w.err
	}
	return err
}

// window slides over an unpacked object, so that memory does not grow with the batch size.
type window struct {
	// data is what has been unpacked and not yet consumed.
	data []byte
	// ended says that no more will come. It is also set on an error.
	ended     bool
	err       error
	unpacking time.Duration

	ctx          context.Context
	source       io.Reader
	total, limit int64
	buffer       []byte
	large        *semaphore.Weighted
	borrowed     *[largeWindowSize]byte
}

// more unpacks more into data. It returns false once the object has ended or data fills the large window.
func (w *window) more() bool {
	if w.ended || len(w.data) == largeWindowSize {
		return false
	}
	if len(w.data) == len(w.buffer) {
		if err := w.large.Acquire(w.ctx, 1); err != nil {
			return w.fail(err)
		}
		w.borrowed = largeWindows.Get().(*[largeWindowSize]byte)
		w.buffer = w.borrowed[:]
	}
	if err := w.ctx.Err(); err != nil {
		return w.fail(err)
	}
	defer func(began time.Time) { w.unpacking += time.Since(began) }(time.Now())

	size := copy(w.buffer, w.data)
	// Doubling touches no more of the large window than a ledger needs.
	room := w.buffer[:min(max(2*size, windowSize), len(w.buffer))]
	for size < len(room) && !w.ended {
		n, err := w.source.Read(room[size:])
		size += n
		w.total += int64(n)
		if w.ended = err == io.EOF; err != nil && !w.ended {
			return w.fail(damaged("it will not unpack: %v", err))
		}
	}
	if w.total > w.limit {
		return w.fail(damaged("it unpacks to over %d MiB", w.limit>>20))
	}
	w.data = room[:size]
	return true
}

// need unpacks until data holds size bytes, or all that there is or that fits.
func (w *window) need(size int) {
	for len(w.data) < size && w.more() {
	}
}

func (w *window) consume(size int) { w.data = w.data[size:] }

func (w *window) fail(err error) bool {
	w.data, w.ended, w.err = nil, true, err
	return false
}

func (w *window) release() {
	if w.borrowed != nil {
		largeWindows.Put(w.borrowed)
		w.large.Release(1)
	}
}
