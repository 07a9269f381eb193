package driver

import (
	"bytes"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/keys"
	"github.com/stealthscan/stealthscan/host/internal/mailbox"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/task"
)

// Workers run a driver's jobs, each worker on an instance of its own.
// The methods are for the driver's goroutine, and none of them blocks.
type Workers struct {
	task   *task.Task
	timers *progress.Timers
	post   func(Call)

	// jobs has room for as many jobs as the core may start at once, so sending to it never blocks.
	jobs chan job
	// spare has the memory of jobs that are done. It has as much room as jobs.
	spare chan []byte
	// keyChanges has a queue for each worker.
	keyChanges []keyChanges
}

// job is some announcements to test against the keys. Only the core can read its data.
type job struct {
	number uint32
	data   []byte
}

func newWorkers(t *task.Task, timers *progress.Timers, post func(Call)) *Workers {
	// With a second job at hand, a worker never waits for the driver.
	const jobsPerWorker = 2
	capacity := jobsPerWorker * t.Workers()
	return &Workers{
		task:   t,
		timers: timers,
		post:   post,
		jobs:   make(chan job, capacity),
		spare:  make(chan []byte, capacity),
	}
}

// Start starts the workers, each with these keys.
func (w *Workers) Start(list []keys.Key) {
	for range w.task.Workers() {
		changes := keyChanges{calls: mailbox.NewQueue[Call]()}
		w.keyChanges = append(w.keyChanges, changes)
		w.task.StartWorker(list, func(matcher engine.Instance) error { return w.work(matcher, changes) })
	}
}

// ChangeKeys has every worker call add_keys or drop_key before its next job, or at once if it has no job.
func (w *Workers) ChangeKeys(export string, arg uint32, input []byte) {
	for _, changes := range w.keyChanges {
		// Each worker wipes its own copy of the input.
		changes.calls.Put(Call{Export: export, Arg: arg, Input: bytes.Clone(input)})
	}
}

func (w *Workers) capacity() int { return cap(w.jobs) }

func (w *Workers) submit(number uint32, data []byte) {
	var memory []byte
	select {
	case memory = <-w.spare:
	default:
	}
	w.jobs <- job{number: number, data: append(memory[:0], data...)}
}

func (w *Workers) stop() {
	close(w.jobs)
	for _, changes := range w.keyChanges {
		changes.wipe()
	}
}

// work is the loop of one worker's goroutine.
func (w *Workers) work(matcher engine.Instance, changes keyChanges) error {
	for {
		select {
		case <-changes.calls.Arrived():
			if err := changes.applyTo(matcher); err != nil {
				return err
			}
		case next, open := <-w.jobs:
			if !open || w.task.Cancelled() {
				return nil
			}
			// The job may be for a key that was added just before it.
			if err := changes.applyTo(matcher); err != nil {
				return err
			}
			if err := w.match(matcher, next); err != nil {
				return err
			}
		}
	}
}

func (w *Workers) match(matcher engine.Instance, j job) error {
	start := time.Now()
	result, err := matcher.Call("match_job", 0, j.data)
	w.timers.Matching.AddSince(start)
	w.spare <- j.data
	if err != nil {
		return err
	}
	w.post(Call{Export: "job_done", Arg: j.number, Input: bytes.Clone(result)})
	return nil
}

// keyChanges is the calls of add_keys and drop_key that one worker has yet to make.
// Their inputs hold keys, so whoever takes a call from the queue wipes its input.
type keyChanges struct{ calls *mailbox.Queue[Call] }

func (k keyChanges) applyTo(matcher engine.Instance) error {
	for {
		call, ok := k.calls.Next()
		if !ok {
			return nil
		}
		_, err := matcher.Call(call.Export, call.Arg, call.Input)
		clear(call.Input)
		if err != nil {
			return err
		}
	}
}

func (k keyChanges) wipe() {
	for {
		call, ok := k.calls.Next()
		if !ok {
			return
		}
		clear(call.Input)
	}
}
