package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/stealthscan/stealthscan/internal/wire"
)

// consumer hands a scan's deliveries to the caller, on the caller's goroutine.
type consumer struct {
	options *Options
	setup   *setup
	timers  *timers
	// onItem takes each match, announcement or page.
	onItem func(data []byte) error
	// These may be nil.
	remedies       remedies
	beforeProgress func(Progress) error
	mutes          func(warning *report) bool

	progress Progress
}

func newConsumer(mode string, o *Options) (c *consumer, err error) {
	c = &consumer{options: o, timers: newTimers()}
	if c.setup, err = newSetup(o, c.timers.observe); err == nil {
		c.setup.Mode = mode
	}
	return c, err
}

func (c *consumer) run(ctx context.Context, s *Scanner) error {
	defer c.setup.closeConnections()
	t, err := s.newTask(ctx)
	if err != nil {
		return err
	}
	defer t.end()
	outbox := newOutbox()
	t.spawn(func() {
		d := &scanDriver{driver: newDriver(t, c.setup, c.timers), outbox: outbox}
		if err := d.run(c.options.Keys); err != nil {
			t.cancel(coreError(err))
		}
	})
	return c.placed(c.consume(t, outbox))
}

func (c *consumer) consume(t *task, outbox *outbox) error {
	for {
		next, ok := outbox.next()
		// A cancelled scan yields nothing more, but still saves what the caller has taken.
		if t.ctx.Err() != nil && (!ok || next.kind == wire.Match || next.kind == wire.Announcement) {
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
		if err := c.handle(next); err != nil || next.kind == wire.Done {
			return err
		}
		outbox.take()
	}
}

func (c *consumer) handle(d delivery) error {
	defer c.timers.handling.since(time.Now())
	switch o := c.options; d.kind {
	case wire.Match, wire.Announcement, wire.IndexPage:
		return c.onItem(d.data)
	case wire.Checkpoint:
		if err := o.OnCheckpoint(string(d.data)); err != nil {
			return fmt.Errorf("saving the checkpoint: %w", err)
		}
		// Progress comes less often, and a cancelled scan's last report must not lie behind what was saved.
		var saved struct{ Ledger uint32 }
		if json.Unmarshal(d.data, &saved) == nil {
			c.progress.CompleteLedger = max(c.progress.CompleteLedger, saved.Ledger)
		}
	case wire.Progress:
		return c.takeProgress(d.data)
	case wire.Warning, wire.Failed:
		said, err := c.remedies.readReport(d.data)
		switch {
		case err != nil:
			return coreError(err)
		case d.kind == wire.Failed:
			return &said.Error
		case o.OnWarning != nil && (c.mutes == nil || !c.mutes(said)):
			o.OnWarning(said.Message)
		}
	}
	return nil
}

func (c *consumer) takeProgress(data []byte) error {
	c.progress = Progress{}
	if err := json.Unmarshal(data, &c.progress); err != nil {
		return coreError(err)
	}
	if c.beforeProgress != nil {
		if err := c.beforeProgress(c.progress); err != nil {
			return err
		}
	}
	c.reportProgress()
	return nil
}

// placed adds to a failure of the engine how far the scan got, since the core is no longer there to say.
func (c *consumer) placed(err error) error {
	failure, ok := errors.AsType[*Error](err)
	if p := c.progress; ok && failure.Code == ErrEngine && failure.CompleteLedger == 0 && p.FromLedger != 0 && (p.CompleteLedger >= p.FromLedger || p.ResumedLedgers > 0) {
		return &Error{Code: ErrEngine, CompleteLedger: p.CompleteLedger, Message: fmt.Sprintf("%s. The last complete ledger is %d", failure.Message, p.CompleteLedger)}
	}
	return err
}

func (c *consumer) reportProgress() {
	if c.options.OnProgress != nil {
		c.options.OnProgress(c.timers.complete(c.progress))
	}
}
