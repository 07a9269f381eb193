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
	slots    *semaphore.Weighted // bounds the call's reads, or is nil
	// sentAt is in Unix nanoseconds.
	sentAt, unsent atomic.Int64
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

func (p *pulse) beat(bytes int) {
	const interval = int64(250 * time.Millisecond)
	p.unsent.Add(int64(bytes))
	if last, now := p.sentAt.Load(), time.Now().UnixNano(); now-last >= interval && p.sentAt.CompareAndSwap(last, now) {
		p.flush()
	}
}

func (p *pulse) flush() { p.response.Pulse(uint32(p.unsent.Swap(0))) }

func withPulse(files Files) lake.Objects {
	if lister, ok := files.(lake.Lister); ok {
		return struct {
			pulsingFiles
			lake.Lister
		}{pulsingFiles{files}, lister}
	}
	return pulsingFiles{files}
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
	if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		p.beat(0)
	}
	if err != nil {
		return nil, err
	}
	return pulsingFile{file, p}, nil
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
