package inbox

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

// Handler is one of the caller's callbacks. It is given the JSON of a payment or a transfer, and accepts that by returning nil.
type Handler func(ctx context.Context, item []byte) error

// handover is one item on its way to a handler.
type handover struct {
	handler Handler
	// name is the handler's, for messages.
	name string
	item []byte
	// A record with any of the keys in Receipts shows that the item is owed no more.
	Receipts []string `json:"receipts"`
}

// handlerRunner runs the caller's handlers: one call at a time, for a limited time, and only for an item that no other inbox has delivered.
type handlerRunner struct {
	timeout time.Duration
	store   Store
	// turn holds a value while a handler runs, which may be for longer than its timeout.
	turn chan struct{}
}

func newHandlerRunner(store Store, timeout time.Duration) *handlerRunner {
	return &handlerRunner{timeout: cmp.Or(timeout, time.Minute), store: store, turn: make(chan struct{}, 1)}
}

// handOver calls report once: when the handler returns, or at the timeout if that comes first. The other inboxes on the store wait until end is called.
func (r *handlerRunner) handOver(ctx context.Context, h *handover, report func(outcome error, end func())) {
	end, delivered, err := r.begin(ctx, h.Receipts)
	if err != nil {
		report(fmt.Errorf("its turn did not come: %w", err), func() {})
		return
	}
	defer func() { <-r.turn }()
	if delivered {
		report(nil, end)
		return
	}

	var once sync.Once
	finish := func(outcome error) { once.Do(func() { report(outcome, end) }) }
	timedOut := fmt.Errorf("%s did not return within %v (HandoverTimeout)", h.name, r.timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, timedOut)
	defer cancel()
	timer := time.AfterFunc(r.timeout, func() { finish(timedOut) })
	defer timer.Stop()
	finish(h.handler(ctx, h.item))
}

// begin takes the turn, unless it fails. It first waits for this inbox's earlier call of a handler to return, and for another inbox's to return or time out.
func (r *handlerRunner) begin(ctx context.Context, receipts []string) (end func(), delivered bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("an earlier call of a handler has not returned after %v more", r.timeout))
	defer cancel()
	select {
	case r.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, false, context.Cause(ctx)
	}
	end, delivered, err = r.store.BeginDelivery(ctx, receipts)
	if err != nil {
		<-r.turn
		return nil, false, cmp.Or(context.Cause(ctx), err)
	}
	return end, delivered, nil
}
