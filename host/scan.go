package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/engine"
)

// Scan finds the payments to o.Keys, in chain order. Nothing starts until the
// loop does. Leaving the loop or cancelling ctx stops every request and goroutine.
func (s *Scanner) Scan(ctx context.Context, o Options) iter.Seq2[Match, error] {
	return deliveries[Match](ctx, s, "scan", o)
}

// Fetch yields every announcement in the range, in chain order, whatever its
// scheme. It ignores o.Keys and o.Tags, and cannot read packs.
func (s *Scanner) Fetch(ctx context.Context, o Options) iter.Seq2[Announcement, error] {
	o.Keys, o.Tags = nil, ""
	return deliveries[Announcement](ctx, s, "fetch", o)
}

// errLeft is how a handler says that the caller has left the loop.
var errLeft = errors.New("the caller left the loop")

func deliveries[T Match | Announcement](ctx context.Context, s *Scanner, mode string, o Options) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := s.run(ctx, mode, &o, func(data []byte) error {
			var item T
			if err := json.Unmarshal(data, &item); err != nil {
				return coreError(err)
			}
			if !yield(item, nil) {
				return errLeft
			}
			return nil
		})
		if err != nil && !errors.Is(err, errLeft) {
			var none T
			yield(none, err)
		}
	}
}

// consumer hands a scan's deliveries to the caller, on the caller's goroutine.
type consumer struct {
	options *Options
	onItem  func(data []byte) error
	// onProgress, if set, takes progress deliveries in place of options.OnProgress.
	onProgress func(data []byte) error
	setup      *setup
	timers     *timers
	progress   Progress
}

func (s *Scanner) run(ctx context.Context, mode string, o *Options, onItem func([]byte) error) (err error) {
	c := &consumer{options: o, onItem: onItem, timers: newTimers()}
	if c.setup, err = newSetup(o, c.timers.observe); err != nil {
		return err
	}
	c.setup.Mode = mode
	return c.run(ctx, s)
}

func (c *consumer) run(ctx context.Context, s *Scanner) error {
	o := c.options
	// Two jobs a worker, so that none waits for the driver.
	c.setup.Jobs = 2 * s.workers
	if o.HTTPClient == nil {
		defer c.setup.client.CloseIdleConnections()
	}
	t, err := s.newTask(ctx)
	if err != nil {
		return err
	}
	defer t.end()
	outbox := newOutbox()
	t.spawn(func() {
		if err := newDriver(t, c.setup, c.timers, outbox).run(o.Keys); err != nil {
			t.cancel(coreError(err))
		}
	})
	return c.consume(t, outbox)
}

func (c *consumer) consume(t *task, outbox *outbox) error {
	for {
		next, ok := outbox.next()
		// A cancelled scan yields nothing more, but still saves what the caller has taken.
		if t.ctx.Err() != nil && (!ok || next.kind == kindMatch || next.kind == kindAnnouncement) {
			if c.progress.FromLedger != 0 {
				c.reportProgress()
			}
			return t.err()
		}
		if !ok {
			select {
			case <-outbox.putSome:
			case <-t.ctx.Done():
			}
			continue
		}
		if err := c.handle(next); err != nil || next.kind == kindDone {
			return err
		}
		outbox.take()
	}
}

func (c *consumer) handle(d delivery) error {
	defer c.timers.handling.since(time.Now())
	switch o := c.options; d.kind {
	case kindMatch, kindAnnouncement:
		return c.onItem(d.data)
	case kindCheckpoint:
		if err := o.OnCheckpoint(string(d.data)); err != nil {
			return fmt.Errorf("saving the checkpoint: %w", err)
		}
		// Progress comes less often, and a cancelled scan's last report must not lie behind what was saved.
		var saved struct{ Ledger uint32 }
		if json.Unmarshal(d.data, &saved) == nil {
			c.progress.CompleteLedger = max(c.progress.CompleteLedger, saved.Ledger)
		}
	case kindProgress:
		if c.onProgress != nil {
			return c.onProgress(d.data)
		}
		if err := json.Unmarshal(d.data, &c.progress); err != nil {
			return coreError(err)
		}
		c.reportProgress()
	case kindWarning:
		if o.OnWarning != nil {
			o.OnWarning(c.setup.secrets.RedactQuoted(string(d.data)))
		}
	case kindFailed:
		failure := coreError(engine.Refusal(d.data))
		failure.Message = c.setup.secrets.RedactQuoted(failure.Message)
		return failure
	}
	return nil
}

func (c *consumer) reportProgress() {
	if c.options.OnProgress != nil {
		c.options.OnProgress(c.timers.complete(c.progress))
	}
}
