// Package inbox runs the core as an inbox, and connects it to the caller's store and callbacks.
//
// One goroutine, the driver's, owns the core. The methods of an Inbox run on the caller's
// goroutines: they send steps to the driver, and then wait for the core to settle a ticket.
package inbox

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/callback"
	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/inbox/view"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/source"
	"github.com/stealthscan/stealthscan/host/internal/task"
)

// Options are those of host.InboxOptions. P is the type in which the caller sees a payment.
type Options[P any] struct {
	Sources source.Options
	Tags    string
	Store   Store
	Form    view.Form[P]
	// Either handler may be nil.
	OnPayment, OnTransfer Handler
	HandoverTimeout       time.Duration
}

// Inbox is what host.Inbox does, which documents the methods. It is safe for concurrent use.
// Its errors are of type *fault.Error, or are the context's.
type Inbox[P any] struct {
	driver  *inboxDriver[P]
	sources *source.Set
	// turn holds a value while an Add or a Remove is changing the keys, which takes several steps.
	turn      chan struct{}
	closeOnce sync.Once
}

// Open reads a store, and starts an inbox with no recipients. ctx bounds the opening alone.
func Open[P any](ctx context.Context, runner *task.Runner, o Options[P]) (*Inbox[P], error) {
	timers := progress.StartTimers()
	sources, err := o.Sources.Open(timers.AddObject)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t, err := runner.Start(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	d := &inboxDriver[P]{
		task:       t,
		records:    &records{store: o.Store},
		form:       o.Form,
		view:       view.New(o.Form),
		runner:     newHandlerRunner(o.Store, o.HandoverTimeout),
		onPayment:  o.OnPayment,
		onTransfer: o.OnTransfer,
		callbacks:  callback.NewGroup(ctx),
		opened:     make(chan struct{}),
		steps:      make(chan func() error),
		tickets:    map[uint32]func(error){},
	}
	d.imports = driver.New(t, sources.Sources, timers, d.queueDelivery)
	settings := driver.Settings{
		Settings:         sources.Settings,
		Mode:             driver.ModeInbox,
		Tags:             o.Tags,
		Handover:         o.OnPayment != nil,
		TransferHandover: o.OnTransfer != nil,
	}
	t.Spawn(func() { d.run(settings) })

	i := &Inbox[P]{driver: d, sources: sources, turn: make(chan struct{}, 1)}
	select {
	case <-d.opened:
		err = runner.CloseWith(t, i.Close)
	case <-t.Done():
		err = t.Err()
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		t.Cancel()
		_ = i.Close() // Close could only repeat err.
		return nil, err
	}
	return i, nil
}

// View has what the inbox shows.
func (i *Inbox[P]) View() *view.View[P] { return i.driver.view }

// Subscribe calls listener after the view changes.
func (i *Inbox[P]) Subscribe(listener func()) (unsubscribe func()) {
	return i.driver.callbacks.Subscribe(listener)
}

// Synced returns once every recipient is covered to a tip that is asked for anew.
func (i *Inbox[P]) Synced(ctx context.Context) error { return i.request(ctx, "inbox_await", nil) }

// RefreshBalances returns once the balances at some addresses have been looked up anew. With nil, that is every payment's.
func (i *Inbox[P]) RefreshBalances(ctx context.Context, addresses []string) error {
	var input []byte
	if addresses != nil {
		input, _ = json.Marshal(addresses) // Strings cannot fail.
	}
	return i.request(ctx, "inbox_refresh", input)
}

// DeliverOwed has the owed payments and transfers delivered of the stored recipients that have no key.
func (i *Inbox[P]) DeliverOwed(ctx context.Context) error { return i.request(ctx, "inbox_adopt", nil) }

// Close stops the inbox, once the core has stored what is left.
func (i *Inbox[P]) Close() error {
	d := i.driver
	// The callbacks stop first. A handover that ends meanwhile is then posted ahead of inbox_close, and so is stored.
	d.callbacks.Stop()
	i.closeOnce.Do(func() {
		d.imports.Post(driver.Call{Export: "inbox_close"})
		<-d.task.Done()
		d.task.End()
		i.sources.Close()
	})
	if failure := d.task.Failure(); failure != nil {
		return failure
	}
	return d.records.writeFailure()
}

// request calls an export that takes a ticket, and waits for its outcome.
func (i *Inbox[P]) request(ctx context.Context, export string, input []byte) error {
	requested := newTicket()
	err := i.do(ctx, func() error { return i.driver.ask(export, input, requested.settle) })
	if err != nil {
		return err
	}
	return i.await(ctx, requested)
}

// do runs a step on the driver's goroutine, and returns its error.
// If the core refuses, only the step fails. Any other error fails the inbox too.
func (i *Inbox[P]) do(ctx context.Context, step func() error) error {
	outcome := make(chan error, 1)
	reportingStep := func() error {
		err := step()
		outcome <- err
		if errors.As(err, new(engine.Refusal)) {
			return nil
		}
		return err
	}
	if err := send(ctx, i, i.driver.steps, reportingStep); err != nil {
		return err
	}
	if err := <-outcome; err != nil {
		return i.driver.records.withCause(fault.FromEngine(err))
	}
	return nil
}

// send sends a value, unless ctx or the inbox ends first.
func send[P, T any](ctx context.Context, i *Inbox[P], to chan<- T, value T) error {
	// A select picks at random among the cases that are ready, so an end that has already come is looked for first.
	if err := i.whyOver(); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-i.driver.callbacks.Stopping():
		return i.whyOver()
	case <-i.driver.task.Done():
		return i.whyOver()
	}
}

// ticket carries the one outcome of something that was asked of the core. Settling it never blocks.
type ticket chan error

func newTicket() ticket { return make(ticket, 1) }

func (t ticket) settle(outcome error) { t <- outcome }

// await returns a ticket's outcome, unless ctx or the inbox ends first.
func (i *Inbox[P]) await(ctx context.Context, t ticket) error {
	select {
	case outcome := <-t:
		return outcome
	case <-ctx.Done():
		return ctx.Err()
	case <-i.driver.callbacks.Stopping():
		return i.whyOver()
	case <-i.driver.task.Done():
		return i.whyOver()
	}
}

// whyOver is nil until Close has been called or the engine has failed.
func (i *Inbox[P]) whyOver() error {
	select {
	case <-i.driver.callbacks.Stopping():
		return &fault.Error{Code: fault.Closed, Message: "the inbox is closed"}
	default:
		return i.driver.task.Err()
	}
}
