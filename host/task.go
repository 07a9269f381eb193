package host

import (
	"context"
	"errors"
	"sync"

	"github.com/stealthscan/stealthscan/host/internal/engine"
)

// task is the goroutines of one scan or inbox.
type task struct {
	scanner *Scanner
	ctx     context.Context
	cancel  context.CancelCauseFunc

	mu         sync.Mutex
	goroutines sync.WaitGroup
}

func (s *Scanner) newTask(ctx context.Context) (*task, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t := &task{scanner: s}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	s.tasks[t] = struct{}{}
	return t, nil
}

// spawn runs work on a goroutine, and reports true, unless the task has been cancelled.
func (t *task) spawn(work func()) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.goroutines.Go(work)
	return true
}

// wait waits for the goroutines of a cancelled task.
func (t *task) wait() {
	t.mu.Lock() // after this, spawn starts no more
	goroutines := &t.goroutines
	t.mu.Unlock()
	goroutines.Wait()
}

func (t *task) end() {
	t.cancel(nil)
	t.wait()
	t.scanner.mu.Lock()
	defer t.scanner.mu.Unlock()
	delete(t.scanner.tasks, t)
	delete(t.scanner.inboxes, t)
}

// err says why a task was cancelled, if it was: a failure of ours, or the caller's context.
func (t *task) err() error {
	if failure, ok := errors.AsType[*Error](context.Cause(t.ctx)); ok {
		return failure
	}
	return t.ctx.Err()
}

// startWorker runs work on a goroutine, with an instance that holds the keys. A failure ends the task.
func (t *task) startWorker(keys []Key, work func(engine.Instance) error) {
	t.spawn(func() {
		instance, _, err := t.scanner.instantiate(offline{}, keys)
		if err != nil {
			t.cancel(coreError(err))
			return
		}
		t.runWorker(instance, work)
	})
}

// runWorker is startWorker for an instance that exists already. It closes the instance.
func (t *task) runWorker(instance engine.Instance, work func(engine.Instance) error) {
	started := t.spawn(func() {
		defer instance.Close()
		if err := work(instance); err != nil {
			t.cancel(coreError(err))
		}
	})
	if !started {
		instance.Close()
	}
}
