package lake

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const (
	// downloadBudget bounds the compressed bytes held, apart from one overdraft.
	downloadBudget = 64 << 20
	chunkSize      = 32 << 10
	// typicalLedger is the compressed size of a pubnet ledger: the guess until an object has been seen.
	typicalLedger = 140 << 10
)

type chunk [chunkSize]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// downloads holds bodies in memory until they are unpacked, so that a slow body
// never occupies an unpacker. Bodies beyond the budget wait in their sockets.
//
// A body's size is not known ahead. It reserves twice the average before it
// starts, and never waits for more, since bodies that all did so would deadlock.
// It takes more if there is some free, and otherwise queues for the overdraft,
// whose holder reads to its end without asking.
type downloads struct {
	// budget counts bytes, and overdraft has one holder at most.
	budget    *semaphore.Weighted
	overdraft *semaphore.Weighted
	// maxReserve leaves room for a second body, so that downloading and unpacking overlap.
	maxReserve int64
	// maxSize is the most bytes that a body may have. A larger one is damaged.
	maxSize int
	// average follows the sizes of recent bodies.
	average atomic.Int64
}

func newDownloads(budget int64, ledgersPerBatch uint32) *downloads {
	// A body may have 63 MiB, and one more for each of its ledgers, up to 1 GiB.
	maxSize := min((63+int64(ledgersPerBatch))<<20, 1<<30)
	d := &downloads{
		budget:     semaphore.NewWeighted(budget),
		overdraft:  semaphore.NewWeighted(1),
		maxReserve: budget / 2,
		maxSize:    int(maxSize),
	}
	d.average.Store(min(typicalLedger*int64(ledgersPerBatch), budget))
	return d
}

// download is a whole body. It can be read once, and must be released.
type download struct {
	from *downloads
	// chunks hold the body's size bytes. All but the last are full.
	chunks []*chunk
	size   int
	// offset is how much Read has returned.
	offset int
	// reserved is this body's share of the budget. It covers every chunk, unless the body holds the overdraft.
	reserved       int64
	holdsOverdraft bool
}

// read takes in a whole body, once the budget has room for it to start.
func (d *downloads) read(ctx context.Context, body io.Reader) (*download, error) {
	reserve := min(2*d.average.Load()+chunkSize, d.maxReserve)
	if err := d.budget.Acquire(ctx, reserve); err != nil {
		return nil, err
	}
	held := &download{from: d, reserved: reserve}
	if err := held.fill(ctx, body); err != nil {
		held.release()
		return nil, err
	}
	// An update lost to a race only makes the average a little older.
	d.average.Store((3*d.average.Load() + int64(held.size)) / 4)
	return held, nil
}

// fill reads a body to its end.
func (d *download) fill(ctx context.Context, body io.Reader) error {
	for ctx.Err() == nil {
		if d.size == len(d.chunks)*chunkSize {
			if err := d.grow(ctx); err != nil {
				return err
			}
		}
		last := d.chunks[len(d.chunks)-1]
		n, err := body.Read(last[d.size%chunkSize:])
		d.size += n
		switch {
		case d.size > d.from.maxSize:
			return damaged("it is over %d MiB", d.from.maxSize>>20)
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		}
	}
	return ctx.Err()
}

// grow adds an empty chunk.
func (d *download) grow(ctx context.Context) error {
	if err := d.payForChunk(ctx); err != nil {
		return err
	}
	d.chunks = append(d.chunks, chunks.Get().(*chunk))
	return nil
}

// payForChunk covers one more chunk: from what is reserved, or else from the budget, or else by waiting for the overdraft.
func (d *download) payForChunk(ctx context.Context) error {
	if d.holdsOverdraft || int64(d.size+chunkSize) <= d.reserved {
		return nil
	}
	if d.from.budget.TryAcquire(chunkSize) {
		d.reserved += chunkSize
		return nil
	}
	if err := d.from.overdraft.Acquire(ctx, 1); err != nil {
		return err
	}
	d.holdsOverdraft = true
	return nil
}

// Read implements io.Reader.
func (d *download) Read(p []byte) (int, error) {
	if d.offset == d.size {
		return 0, io.EOF
	}
	p = p[:min(len(p), d.size-d.offset)]
	n := copy(p, d.chunks[d.offset/chunkSize][d.offset%chunkSize:])
	d.offset += n
	return n, nil
}

// release gives back the body's memory and its share of the budget.
func (d *download) release() {
	for _, c := range d.chunks {
		chunks.Put(c)
	}
	d.chunks = nil
	d.from.budget.Release(d.reserved)
	if d.holdsOverdraft {
		d.from.overdraft.Release(1)
	}
}
