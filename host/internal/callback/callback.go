// Package callback runs a caller's functions on goroutines of their own, so that
// a slow one holds up nothing else and any of them may close what called it.
package callback

import (
	"context"
	"reflect"
	"runtime"
	"sync"

	"github.com/stealthscan/stealthscan/host/internal/mailbox"
)

// Group is the callbacks of one owner. It is safe for concurrent use.
type Group struct {
	// ctx is cancelled by Stop, and by nothing else.
	ctx    context.Context
	cancel context.CancelFunc

	// mu is held both to cancel ctx and to start a goroutine, so that none starts after Stop.
	mu         sync.Mutex
	goroutines sync.WaitGroup
	// listeners has a signal for each listener that is subscribed.
	listeners map[mailbox.Signal]struct{}
}

// NewGroup returns a group whose callbacks get the values of ctx.
func NewGroup(ctx context.Context) *Group {
	g := &Group{listeners: map[mailbox.Signal]struct{}{}}
	g.ctx, g.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return g
}

// Go starts a callback, unless the group has been stopped.
func (g *Group) Go(callback func(context.Context)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() == nil {
		g.goroutines.Go(func() { enter(g.ctx, callback) })
	}
}

// Subscribe calls listener after each Notify, one call at a time. Notices that come during a call become one.
func (g *Group) Subscribe(listener func()) (unsubscribe func()) {
	notified := mailbox.NewSignal()
	subscribed, cancel := context.WithCancel(g.ctx)
	g.mu.Lock()
	g.listeners[notified] = struct{}{}
	g.mu.Unlock()
	g.Go(func(context.Context) {
		for {
			select {
			case <-notified:
			case <-subscribed.Done():
			}
			if subscribed.Err() != nil {
				return
			}
			listener()
		}
	})
	return func() {
		cancel()
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.listeners, notified)
	}
}

// Notify wakes the listeners, and waits for none.
func (g *Group) Notify() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for notified := range g.listeners {
		notified.Raise()
	}
}

// Stopping is closed once Stop has been called.
func (g *Group) Stopping() <-chan struct{} { return g.ctx.Done() }

// Stop cancels the callbacks' context and starts no more. It waits for those that
// are running, unless it is called from a callback, which would wait for itself.
func (g *Group) Stop() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	if !insideCallback() {
		g.goroutines.Wait()
	}
}

// enter leaves a frame on the stack of a callback's goroutine, for insideCallback to find.
// Go has no other way to tell, since an inbox's Close takes no context.
func enter(ctx context.Context, callback func(context.Context)) { callback(ctx) }

// insideCallback reports whether the calling goroutine is a callback's, of any group.
func insideCallback() bool {
	marker := runtime.FuncForPC(reflect.ValueOf(enter).Pointer()).Name()
	frames := runtime.CallersFrames(wholeStack())
	for {
		frame, more := frames.Next()
		if frame.Function == marker {
			return true
		}
		if !more {
			return false
		}
	}
}

func wholeStack() []uintptr {
	for size := 64; ; size *= 2 {
		stack := make([]uintptr, size)
		depth := runtime.Callers(0, stack)
		if depth < size {
			return stack[:depth]
		}
	}
}
