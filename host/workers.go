package host

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/engine"
)

// workers runs a driver's jobs, each worker on an instance of its own. No method blocks.
type workers struct {
	task   *task
	timers *timers
	post   func(context.Context, call) bool

	jobs       chan call   // has room for as many as the core is told of
	spare      chan []byte // the memory of jobs that are done
	keyChanges []*keyChanges
}

func newWorkers(t *task, timers *timers, post func(context.Context, call) bool) *workers {
	// Two jobs a worker, so that none waits for the driver.
	jobs := 2 * t.scanner.workers
	return &workers{task: t, timers: timers, post: post, jobs: make(chan call, jobs), spare: make(chan []byte, jobs)}
}

func (w *workers) start(keys []Key) {
	for range w.task.scanner.workers {
		changes := &keyChanges{putSome: make(chan struct{}, 1)}
		w.keyChanges = append(w.keyChanges, changes)
		w.task.startWorker(keys, func(matcher engine.Instance) error { return w.work(matcher, changes) })
	}
}

func (w *workers) stop() {
	close(w.jobs)
	for _, changes := range w.keyChanges {
		changes.wipe()
	}
}

func (w *workers) submit(job uint32, data []byte) {
	var memory []byte
	select {
	case memory = <-w.spare:
	default:
	}
	w.jobs <- call{arg: job, input: append(memory[:0], data...)}
}

// changeKeys has every worker make a call before its next job, or at once if it has none.
func (w *workers) changeKeys(export string, arg uint32, input []byte) {
	for _, changes := range w.keyChanges {
		changes.put(call{export: export, arg: arg, input: bytes.Clone(input)})
	}
}

func (w *workers) work(matcher engine.Instance, changes *keyChanges) (err error) {
	for err == nil {
		select {
		case <-changes.putSome:
			err = changes.applyTo(matcher)
		case job, ok := <-w.jobs:
			if !ok {
				return nil
			}
			if err = changes.applyTo(matcher); err == nil {
				err = w.match(matcher, job)
			}
		}
	}
	return err
}

func (w *workers) match(matcher engine.Instance, job call) error {
	if w.task.ctx.Err() != nil {
		return context.Cause(w.task.ctx)
	}
	start := time.Now()
	result, err := matcher.Call("match_job", 0, job.input)
	w.timers.matching.since(start)
	w.spare <- job.input
	if err == nil {
		w.post(w.task.ctx, call{export: "job_done", arg: job.arg, input: bytes.Clone(result)})
	}
	return err
}

// keyChanges is the calls of add_keys and drop_key that one worker has yet to make.
type keyChanges struct {
	putSome chan struct{}

	mu    sync.Mutex
	queue []call
}

func (k *keyChanges) put(change call) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.queue = append(k.queue, change)
	signal(k.putSome)
}

func (k *keyChanges) next() (change call, ok bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.queue) == 0 {
		return change, false
	}
	change, k.queue[0], k.queue = k.queue[0], call{}, k.queue[1:]
	return change, true
}

func (k *keyChanges) applyTo(matcher engine.Instance) error {
	for change, ok := k.next(); ok; change, ok = k.next() {
		_, err := matcher.Call(change.export, change.arg, change.input)
		clear(change.input)
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *keyChanges) wipe() {
	for change, ok := k.next(); ok; change, ok = k.next() {
		clear(change.input)
	}
}
