// Package callback runs a caller's functions on goroutines of their own, so that
// a slow one holds up nothing else and any of them may close what called it.
package callback

import (
	"context"
	"reflect"
	"runtime"
	"sync"
)

// Group is the callbacks of one owner. It is safe for concurrent use.
type Group struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu         sync.Mutex
	goroutines sync.WaitGroup
	listeners  map[chan struct{}]struct{}
}

// NewGroup returns a group whose callbacks get the values of ctx.
func NewGroup(ctx context.Context) *Group {
	g := &Group{listeners: map[chan struct{}]struct{}{}}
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

// Subscribe calls listener after each Notify, one call at a time. Those that come during a call become one.
func (g *Group) Subscribe(listener func()) (unsubscribe func()) {
	notified := make(chan struct{}, 1)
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
		select {
		case notified <- struct{}{}:
		default:
		}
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
	if !entered() {
		g.goroutines.Wait()
	}
}

// enter marks a goroutine's stack as a callback's. Go has no other way to tell: Close takes no context.
func enter(ctx context.Context, callback func(context.Context)) { callback(ctx) }

func entered() bool {
	stack := make([]uintptr, 64)
	for runtime.Callers(0, stack) == len(stack) {
		stack = make([]uintptr, 2*len(stack))
	}
	marker := runtime.FuncForPC(reflect.ValueOf(enter).Pointer()).Name()
	frames := runtime.CallersFrames(stack[:runtime.Callers(0, stack)])
	for {
		frame, more := frames.Next()
		if frame.Function == marker || !more {
			return frame.Function == marker
		}
	}
}
