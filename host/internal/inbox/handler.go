package inbox

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

// handler runs the caller's OnPayment: one call at a time, for a limited time, and only for a payment that no other inbox has delivered.
type handler[P any] struct {
	onPayment func(context.Context, P) error
	timeout   time.Duration
	store     Store
	// turn holds a value while OnPayment runs, which may be for longer than its timeout.
	turn chan struct{}
}

func newHandler[P any](o Options[P]) *handler[P] {
	return &handler[P]{onPayment: o.OnPayment, timeout: cmp.Or(o.HandoverTimeout, time.Minute), store: o.Store, turn: make(chan struct{}, 1)}
}

// handOver calls report once: when OnPayment returns, or at the timeout if that comes first. The other inboxes on the store wait until end is called.
func (h *handler[P]) handOver(ctx context.Context, payment P, receipts []string, report func(outcome error, end func())) {
	end, delivered, err := h.begin(ctx, receipts)
	if err != nil {
		report(fmt.Errorf("its turn did not come: %w", err), func() {})
		return
	}
	defer func() { <-h.turn }()
	if delivered {
		report(nil, end)
		return
	}

	var once sync.Once
	finish := func(outcome error) { once.Do(func() { report(outcome, end) }) }
	timedOut := fmt.Errorf("OnPayment did not return within %v (HandoverTimeout)", h.timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, h.timeout, timedOut)
	defer cancel()
	timer := time.AfterFunc(h.timeout, func() { finish(timedOut) })
	defer timer.Stop()
	finish(h.onPayment(ctx, payment))
}

// begin takes the turn, unless it fails. It first waits for this inbox's earlier call of OnPayment to return, and for another inbox's to return or time out.
func (h *handler[P]) begin(ctx context.Context, receipts []string) (end func(), delivered bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, h.timeout, fmt.Errorf("an earlier call of OnPayment has not returned after %v more", h.timeout))
	defer cancel()
	select {
	case h.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, false, context.Cause(ctx)
	}
	end, delivered, err = h.store.BeginDelivery(ctx, receipts)
	if err != nil {
		<-h.turn
		return nil, false, cmp.Or(context.Cause(ctx), err)
	}
	return end, delivered, nil
}
