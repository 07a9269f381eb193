package host

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/source"
	"github.com/stealthscan/stealthscan/internal/wire"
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

// driver owns the instance that plans a scan, and supplies its imports. Requests,
// workers and the caller all reach the instance through it, on its one goroutine.
type driver struct {
	offline
	task   *task
	setup  *setup
	timers *timers
	outbox *outbox

	calls    chan call
	jobs     chan call
	spare    chan []byte // the memory of jobs that are done
	running  int
	requests map[uint32]context.CancelFunc
	timer    *time.Timer
	over     bool
}

func newDriver(t *task, s *setup, timers *timers, outbox *outbox) *driver {
	const backlog = 16
	return &driver{
		task: t, setup: s, timers: timers, outbox: outbox,
		calls: make(chan call, backlog), jobs: make(chan call, s.Jobs), spare: make(chan []byte, s.Jobs), requests: map[uint32]context.CancelFunc{},
		timer: time.NewTimer(time.Hour),
	}
}

// run drives the scan to its last delivery. Any error ends the task.
func (d *driver) run(keys []Key) error {
	defer d.timer.Stop()
	core, _, err := d.task.scanner.instantiate(d, keys)
	if err != nil {
		return err
	}
	defer core.Close()
	encoded, err := json.Marshal(d.setup.settings)
	if err != nil {
		return err
	}
	if _, err := core.Call("scan_start", 0, encoded); err != nil {
		return err
	}
	defer close(d.jobs)
	if len(keys) > 0 {
		for range d.task.scanner.workers {
			d.task.startWorker(keys, d.work)
		}
	}
	for !d.over {
		next, ok := d.await()
		if !ok {
			return nil
		}
		if err := d.apply(core, next); err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) await() (next call, ok bool) {
	if d.running == 0 && (len(d.requests) > 0 || d.outbox.empty()) {
		defer d.timers.waiting.since(time.Now())
	}
	select {
	case next = <-d.calls:
		return next, true
	case <-d.timer.C:
		return call{export: "tick"}, true
	case <-d.outbox.tookSome:
		return call{export: "taken", arg: d.outbox.collectTaken()}, true
	case <-d.task.ctx.Done():
		return call{}, false
	}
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

func (d *driver) work(matcher engine.Instance) error {
	for job := range d.jobs {
		start := time.Now()
		result, err := matcher.Call("match_job", 0, job.input)
		d.timers.matching.since(start)
		d.spare <- job.input
		if err != nil || !d.post(d.task.ctx, call{export: "job_done", arg: job.arg, input: bytes.Clone(result)}) {
			return err
		}
	}
	return nil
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

// RunJob cannot block: the channel has room for as many jobs as the core was told of.
func (d *driver) RunJob(job uint32, data []byte) {
	d.running++
	var memory []byte
	select {
	case memory = <-d.spare:
	default:
	}
	d.jobs <- call{arg: job, input: append(memory[:0], data...)}
}

func (d *driver) Deliver(kind uint32, data []byte) {
	d.over = kind == wire.Done || kind == wire.Failed
	d.outbox.put(delivery{kind, bytes.Clone(data)})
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
