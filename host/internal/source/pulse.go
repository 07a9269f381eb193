package source

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stealthscan/stealthscan/host/internal/lake"
)

// pulse tells the core that a call of many reads, or one long one, has not hung, and how much it has downloaded.
type pulse struct {
	response Response
	// slots bounds how many of the call's reads are in flight. It is nil if there is no bound.
	slots *semaphore.Weighted
	// sentAt is when the last pulse was sent, in Unix nanoseconds.
	sentAt atomic.Int64
	// unsent counts the bytes that have been downloaded since then.
	unsent atomic.Int64
}

func newPulse(response Response, maxReads int) *pulse {
	p := &pulse{response: response}
	if maxReads > 0 {
		p.slots = semaphore.NewWeighted(int64(maxReads))
	}
	p.sentAt.Store(time.Now().UnixNano())
	return p
}

type pulseKey struct{}

// attach makes the reads of files from withPulse count for this call.
func (p *pulse) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, pulseKey{}, p)
}

// beat counts some more bytes, and sends a pulse if one is due. Any of the call's goroutines may call it.
func (p *pulse) beat(bytes int) {
	const interval = int64(250 * time.Millisecond)
	p.unsent.Add(int64(bytes))
	last := p.sentAt.Load()
	now := time.Now().UnixNano()
	if now-last < interval {
		return
	}
	// Of the goroutines that find a pulse due, only one sends it.
	if p.sentAt.CompareAndSwap(last, now) {
		p.flush()
	}
}

func (p *pulse) flush() { p.response.Pulse(uint32(p.unsent.Swap(0))) }

// withPulse returns files whose reads beat the pulse in their context. The result can list its objects if the files can.
func withPulse(files Files) lake.Objects {
	if lister, ok := files.(lake.Lister); ok {
		return listablePulsingFiles{pulsingFiles: pulsingFiles{files}, Lister: lister}
	}
	return pulsingFiles{files}
}

type listablePulsingFiles struct {
	pulsingFiles
	lake.Lister
}

type pulsingFiles struct{ files Files }

func (f pulsingFiles) ReadObject(ctx context.Context, key string) (io.ReadCloser, error) {
	p := ctx.Value(pulseKey{}).(*pulse)
	if p.slots != nil {
		if err := p.slots.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer p.slots.Release(1)
	}
	file, err := f.files.ReadObject(ctx, key)
	// A server that says it has no such object is alive too.
	answered := err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
	if answered {
		p.beat(0)
	}
	if err != nil {
		return nil, err
	}
	return pulsingFile{ReadCloser: file, pulse: p}, nil
}

type pulsingFile struct {
	io.ReadCloser
	pulse *pulse
}

func (f pulsingFile) Read(into []byte) (int, error) {
	n, err := f.ReadCloser.Read(into)
	if n > 0 {
		f.pulse.beat(n)
	}
	return n, err
}
