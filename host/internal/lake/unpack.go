package lake

import (
	"context"
	"io"
	"runtime"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"
)

const (
	// maxUnpackers keeps memory the same on a machine with many cores.
	maxUnpackers = 4
	// maxZstdWindow is four times what Stellar's exporter asks for.
	maxZstdWindow = 32 << 20
)

// maxUnpacked bounds the time that a zstd bomb can take. The window bounds its memory.
func maxUnpacked(ledgersPerBatch uint32) int64 { return 240<<20 + int64(ledgersPerBatch)*(16<<20) }

// unpackers lends out a decoder and a buffer for each core.
type unpackers struct {
	idle chan *unpacker
	// large is the right to borrow the large window, which one unpacker has at a time.
	large *semaphore.Weighted
}

// unpacker is empty until its first use, so that a store that is only probed costs no memory.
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

// with waits for an unpacker, and calls use with a window on what packed unpacks to.
// An object that unpacks to more than limit bytes is damaged.
func (us *unpackers) with(ctx context.Context, packed io.Reader, limit int64, use func(*window) error) error {
	var u *unpacker
	select {
	case u = <-us.idle:
		defer func() { us.idle <- u }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := u.start(packed); err != nil {
		return err
	}
	w := &window{ctx: ctx, source: u.decoder, limit: limit, buffer: u.buffer, large: us.large}
	defer w.release()
	err := use(w)
	if w.err != nil {
		// This is the cause of whatever use made of the missing bytes.
		return w.err
	}
	return err
}

// start points the decoder at a new object.
func (u *unpacker) start(packed io.Reader) error {
	if u.decoder == nil {
		// At a concurrency of 1 the decoder starts no goroutine, so it needs no Close.
		decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		u.decoder = decoder
		u.buffer = make([]byte, windowSize)
	}
	if err := u.decoder.Reset(packed); err != nil {
		return damaged("it will not unpack: %v", err)
	}
	return nil
}
