package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/stealthscan/stealthscan/host/internal/callback"
	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// inboxDriver owns the instance that runs an inbox. It waits for nothing but its next input:
// the store, OnPayment and the listeners run on other goroutines.
type inboxDriver struct {
	*driver
	writer    *storeWriter
	onPayment func(context.Context, InboxPayment) error
	callbacks *callback.Group
	view      *view

	started   chan struct{}
	steps     chan func() error
	closeOnce sync.Once

	// These are for the driver's goroutine.
	core       engine.Instance
	keys       keyring
	deliveries []delivery
	tickets    map[uint32]func(error)
	lastTicket uint32
}

func newInboxDriver(base *driver, o *InboxOptions, callbacks *callback.Group) *inboxDriver {
	return &inboxDriver{
		driver: base, writer: &storeWriter{store: o.Store}, onPayment: o.OnPayment, callbacks: callbacks, view: newView(),
		started: make(chan struct{}), steps: make(chan func() error), tickets: map[uint32]func(error){},
	}
}

func (d *inboxDriver) run() {
	defer d.stop()
	if err := d.drive(); err != nil {
		d.task.cancel(inboxRemedies.coreError(err))
	}
	if failure, failed := errors.AsType[*Error](d.task.err()); failed {
		d.view.fail(failure)
		d.callbacks.Notify()
	}
}

// drive returns once the task is cancelled, which the core's last delivery does.
func (d *inboxDriver) drive() (err error) {
	if d.core, err = d.task.scanner.engine.Instantiate(d); err != nil {
		return err
	}
	defer d.core.Close()
	if err := d.open(); err != nil {
		return err
	}
	close(d.started)
	for err == nil && d.task.ctx.Err() == nil {
		select {
		case next := <-d.calls:
			err = d.apply(d.core, next)
		case <-d.timer.C:
			err = d.apply(d.core, call{export: "tick"})
		case step := <-d.steps:
			err = step()
		case <-d.task.ctx.Done():
		}
		if err == nil {
			err = d.serveDeliveries()
		}
	}
	return err
}

func (d *inboxDriver) open() error {
	settings, err := json.Marshal(d.setup.settings)
	if err != nil {
		return err
	}
	if _, err := d.core.Call("inbox_open", 0, settings); err != nil {
		return err
	}
	if err := mergeStore(d.task.ctx, d.core, d.writer.store); err != nil {
		return err
	}
	if _, err := d.core.Call("inbox_start", 0, nil); err != nil {
		return err
	}
	d.workers.start(nil)
	d.keys = keyring{core: d.core, workers: d.workers, metaAddresses: map[uint32]string{}, unused: map[uint32]bool{}}
	return d.serveDeliveries()
}

// do runs a step on the driver's goroutine. A refusal fails the step, and any other error the inbox too.
func (d *inboxDriver) do(ctx context.Context, step func() error) error {
	outcome := make(chan error, 1)
	err := send(ctx, d, d.steps, func() error {
		err := step()
		outcome <- err
		if errors.As(err, new(engine.Refusal)) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := <-outcome; err != nil {
		return d.writer.addCause(inboxRemedies.coreError(err))
	}
	return nil
}

// send sends a value, unless ctx or the inbox ends first.
func send[T any](ctx context.Context, d *inboxDriver, to chan<- T, value T) error {
	if err := cmp.Or(d.whyOver(), ctx.Err()); err != nil {
		return err
	}
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-d.callbacks.Stopping():
	case <-d.task.ctx.Done():
	}
	return d.whyOver()
}

// whyOver is nil until the inbox is being closed, or its engine has failed.
func (d *inboxDriver) whyOver() error {
	select {
	case <-d.callbacks.Stopping():
		return &Error{Code: ErrClosed, Message: "the inbox is closed"}
	default:
		return d.task.err()
	}
}

// ask calls an export that takes a ticket. Unless it fails, settle gets the outcome.
func (d *inboxDriver) ask(export string, input []byte, settle func(error)) error {
	d.lastTicket++
	if _, err := d.core.Call(export, d.lastTicket, input); err != nil {
		return err
	}
	d.tickets[d.lastTicket] = settle
	return nil
}

func (d *inboxDriver) add(recipients []namedRecipient, input []byte, added ticket) error {
	if err := d.ask("inbox_add", input, added.settle); err != nil {
		return err
	}
	for _, r := range recipients {
		d.view.introduce(r.Number, label{d.keys.use(r.Number), r.Name})
	}
	return nil
}

func (d *inboxDriver) close() error {
	// A handover that ends meanwhile is posted ahead of inbox_close, and so is stored.
	d.callbacks.Stop()
	d.closeOnce.Do(func() {
		d.post(d.task.ctx, call{export: "inbox_close"})
		<-d.task.ctx.Done()
		d.task.end()
		d.setup.closeConnections()
	})
	if failure, failed := errors.AsType[*Error](d.task.err()); failed {
		return failure
	}
	return d.writer.err()
}

// Deliver only queues, since serving a delivery may call the core.
func (d *inboxDriver) Deliver(kind uint32, data []byte) {
	d.deliveries = append(d.deliveries, delivery{kind, bytes.Clone(data)})
}

func (d *inboxDriver) serveDeliveries() (err error) {
	for i := 0; i < len(d.deliveries) && err == nil; i++ {
		switch next := d.deliveries[i]; next.kind {
		case wire.Write:
			d.task.spawn(func() { d.write(next.data) })
		case wire.Update:
			err = d.update(next.data)
		case wire.Handover:
			err = d.handOver(next.data)
		case wire.Done:
			d.task.cancel(nil)
		}
	}
	d.deliveries = nil
	return err
}

func (d *inboxDriver) write(records []byte) {
	err := d.writer.write(d.task.ctx, records)
	d.post(d.task.ctx, call{export: "inbox_written", input: reasonFor(err)})
}

func (d *inboxDriver) handOver(data []byte) error {
	var numbered numberedPayment
	if err := json.Unmarshal(data, &numbered); err != nil {
		return err
	}
	payment := d.view.labelled(numbered)
	d.callbacks.Go(func(ctx context.Context) {
		d.post(d.task.ctx, call{export: "inbox_handed", input: reasonFor(d.onPayment(ctx, payment))})
	})
	return nil
}

// reasonFor is never empty for an error, since the core would take that for success.
func reasonFor(err error) []byte {
	if err == nil {
		return nil
	}
	return []byte(cmp.Or(err.Error(), "no reason was given"))
}

func (d *inboxDriver) update(data []byte) error {
	var u inboxUpdate
	if err := json.Unmarshal(data, &u); err != nil {
		return err
	}
	for _, number := range u.Removed {
		if err := d.keys.drop(number); err != nil {
			return err
		}
	}
	if u.Error != nil {
		u.Error.Error = *d.writer.addCause(&u.Error.Error)
	}
	if changed := d.view.apply(&u); changed {
		d.callbacks.Notify()
	}
	for _, settled := range u.Settled {
		var outcome error
		if settled.Error != nil {
			outcome = d.writer.addCause(inboxRemedies.word(*settled.Error))
		}
		d.tickets[settled.Ticket](outcome)
		delete(d.tickets, settled.Ticket)
	}
	return nil
}
