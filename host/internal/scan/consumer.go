package scan

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/task"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// consumer hands a scan's deliveries to its handler, on the caller's goroutine.
type consumer struct {
	handler Handler
	task    *task.Task
	outbox  *outbox
	timers  *progress.Timers

	// counts is the core's last report. Its CompleteLedger is never behind the last checkpoint that was saved.
	counts progress.Report
}

// run returns after the scan's last delivery, the handler's first error, or the task's cancellation.
func (c *consumer) run() error {
	for {
		delivery, ok := c.outbox.deliveries.Next()
		if !ok {
			if c.task.Cancelled() {
				return c.endCancelled()
			}
			c.awaitDelivery()
			continue
		}
		// A cancelled scan yields nothing more. It still passes on the deliveries that come
		// before the next result, so that what the caller has already taken is saved.
		isResult := delivery.Kind == wire.Match || delivery.Kind == wire.Announcement
		if isResult && c.task.Cancelled() {
			return c.endCancelled()
		}
		if delivery.Kind == wire.Done {
			return nil
		}
		if err := c.handle(delivery); err != nil {
			return err
		}
		c.outbox.markTaken()
	}
}

func (c *consumer) awaitDelivery() {
	select {
	case <-c.outbox.deliveries.Arrived():
	case <-c.task.Done():
	}
}

// endCancelled gives the last report of progress, which the core would have given had the scan ended by itself.
func (c *consumer) endCancelled() error {
	if c.counts.HasRange() {
		c.reportProgress()
	}
	return c.task.Err()
}

func (c *consumer) handle(delivery driver.Delivery) error {
	defer c.timers.Handling.AddSince(time.Now())
	switch delivery.Kind {
	case wire.Match, wire.Announcement, wire.IndexPage, wire.Survey:
		return c.handler.Item(delivery.Data)
	case wire.Checkpoint:
		return c.handleCheckpoint(delivery.Data)
	case wire.Progress:
		return c.handleCounts(delivery.Data)
	case wire.Warning:
		return passReport(delivery.Data, c.handler.Warning)
	case wire.Gap:
		return passReport(delivery.Data, c.handler.Gap)
	case wire.Failed:
		failure, err := fault.Decode(delivery.Data)
		if err != nil {
			return fault.FromEngine(err)
		}
		return failure
	}
	return nil
}

func (c *consumer) handleCheckpoint(checkpoint []byte) error {
	if err := c.handler.Checkpoint(string(checkpoint)); err != nil {
		return fmt.Errorf("saving the checkpoint: %w", err)
	}
	// Reports come less often than checkpoints, and a cancelled scan's last report must not lie behind what was saved.
	var saved struct{ Ledger uint32 }
	if err := json.Unmarshal(checkpoint, &saved); err == nil {
		c.counts.CompleteLedger = max(c.counts.CompleteLedger, saved.Ledger)
	}
	return nil
}

func (c *consumer) handleCounts(data []byte) error {
	c.counts = progress.Report{}
	if err := json.Unmarshal(data, &c.counts); err != nil {
		return fault.FromEngine(err)
	}
	if c.handler.Counts != nil {
		if err := c.handler.Counts(c.counts); err != nil {
			return err
		}
	}
	c.reportProgress()
	return nil
}

func (c *consumer) reportProgress() {
	if c.handler.Progress != nil {
		c.handler.Progress(c.timers.AddTo(c.counts))
	}
}

// passReport passes a warning or a gap to its handler, which may be nil.
func passReport(data []byte, take func(*fault.Error)) error {
	report, err := fault.Decode(data)
	if err != nil {
		return fault.FromEngine(err)
	}
	if take != nil {
		take(report)
	}
	return nil
}

// withCompleteLedger adds to a failure of the engine how far the scan got, since the core is no longer there to say.
func (c *consumer) withCompleteLedger(err error) error {
	failure, ok := errors.AsType[*fault.Error](err)
	if !ok || failure.Code != fault.Engine {
		return err
	}
	if failure.CompleteLedger != 0 || !c.counts.HasCompleteLedger() {
		return err
	}
	return &fault.Error{
		Code:           fault.Engine,
		Message:        fmt.Sprintf("%s. The last complete ledger is %d", failure.Message, c.counts.CompleteLedger),
		CompleteLedger: c.counts.CompleteLedger,
	}
}
