package host

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/source"
)

// call is a call of one of the core's exports, on its way to the driver.
type call struct {
	export string
	arg    uint32
	input  []byte
	chunk  *chunk // what input points into, if it is to be reused
}

type chunk [128 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// driver supplies the imports of the instance that plans a scan or an inbox, all but Deliver.
// Requests, workers and the caller all reach the instance through it, on its one goroutine.
type driver struct {
	offline
	task    *task
	setup   *setup
	timers  *timers
	workers *workers

	calls    chan call
	running  int
	requests map[uint32]context.CancelFunc
	timer    *time.Timer
}

func newDriver(t *task, s *setup, timers *timers) *driver {
	const backlog = 16
	d := &driver{task: t, setup: s, timers: timers, calls: make(chan call, backlog), requests: map[uint32]context.CancelFunc{}, timer: time.NewTimer(time.Hour)}
	d.workers = newWorkers(t, timers, d.post)
	s.Jobs = cap(d.workers.jobs)
	return d
}

func (d *driver) stop() {
	d.timer.Stop()
	d.workers.stop()
}

func (d *driver) apply(core engine.Instance, c call) error {
	switch c.export {
	case "response_end":
		d.Cancel(c.arg)
		defer d.timers.decoding.since(time.Now())
	case "response_body":
		defer chunks.Put(c.chunk)
		defer d.timers.decoding.since(time.Now())
	case "job_done":
		d.running--
	}
	_, err := core.Call(c.export, c.arg, c.input)
	return err
}

// post hands a call to the driver, and reports false if ctx ends first.
func (d *driver) post(ctx context.Context, c call) bool {
	select {
	case d.calls <- c:
		return true
	case <-ctx.Done():
		return false
	}
}

func (d *driver) Fetch(request, from, method uint32, payload []byte) {
	ctx, cancel := context.WithCancel(d.task.ctx)
	d.requests[request], payload = cancel, bytes.Clone(payload)
	d.task.spawn(func() {
		end := call{export: "response_end", arg: request}
		if err := d.setup.sources[from].Do(ctx, method, payload, response{d, ctx, request}); err != nil {
			end.input = append([]byte{byte(source.FailureOf(err))}, err.Error()...)
		}
		d.post(ctx, end)
	})
}

func (d *driver) Cancel(request uint32) {
	if cancel := d.requests[request]; cancel != nil {
		cancel()
		delete(d.requests, request)
	}
}

func (d *driver) SetTimer(ms uint32) { d.timer.Reset(time.Duration(ms) * time.Millisecond) }

func (d *driver) RunJob(job uint32, data []byte) {
	d.running++
	d.workers.submit(job, data)
}

func (d *driver) Now() int64 { return time.Now().UnixMilli() }

// response passes one request's response to the driver.
type response struct {
	driver  *driver
	ctx     context.Context
	request uint32
}

func (r response) Head(status int, retryAfter string) {
	head := append(binary.LittleEndian.AppendUint32(nil, uint32(status)), retryAfter...)
	r.driver.post(r.ctx, call{export: "response_head", arg: r.request, input: head})
}

func (r response) Pulse(bytes uint32) {
	r.driver.post(r.ctx, call{export: "response_pulse", arg: r.request, input: binary.LittleEndian.AppendUint32(nil, bytes)})
}

func (r response) Body(body io.Reader) error {
	for {
		buffer := chunks.Get().(*chunk)
		n, err := body.Read(buffer[:])
		if n == 0 {
			chunks.Put(buffer)
		} else if !r.driver.post(r.ctx, call{export: "response_body", arg: r.request, input: buffer[:n], chunk: buffer}) {
			return r.ctx.Err()
		}
		if err == io.EOF { // one that wraps EOF is a body cut short
			return nil
		} else if err != nil {
			return err
		}
	}
}
