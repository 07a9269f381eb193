package inbox

import (
	"context"
	"encoding/json"

	"github.com/stealthscan/stealthscan/host/internal/callback"
	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/inbox/view"
	"github.com/stealthscan/stealthscan/host/internal/task"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// inboxDriver owns the instance that runs an inbox. Once the store has been read, it waits for
// nothing but its next input: the store, the handlers and the listeners run on other goroutines.
type inboxDriver[P any] struct {
	// These are set before the driver's goroutine starts, and never change.
	task    *task.Task
	imports *driver.Driver
	records *records
	form    view.Form[P]
	view    *view.View[P]
	runner  *handlerRunner
	// These are nil if the caller gave none.
	onPayment, onTransfer Handler
	callbacks             *callback.Group
	// opened is closed once the core has accepted the store.
	opened chan struct{}
	// steps has the work that other goroutines need done on the driver's. A step's error fails the inbox.
	steps chan func() error

	// These are for the driver's goroutine alone.
	core engine.Instance
	keys *keyring
	// deliveries has those that the core has made and that have not been served. It is empty between inputs.
	deliveries []driver.Delivery
	// tickets has a function for each request that the core has accepted and not yet settled.
	tickets    map[uint32]func(outcome error)
	lastTicket uint32
}

// run is the driver's goroutine.
func (d *inboxDriver[P]) run(settings driver.Settings) {
	defer d.imports.Stop()
	if err := d.drive(settings); err != nil {
		d.task.Fail(err)
	}
	if failure := d.task.Failure(); failure != nil {
		d.view.Fail(failure)
		d.callbacks.Notify()
	}
}

// drive returns once the task is cancelled, as it is by the core's last delivery.
func (d *inboxDriver[P]) drive(settings driver.Settings) error {
	core, err := d.task.Instantiate(d.imports)
	if err != nil {
		return err
	}
	defer core.Close()
	d.core = core
	d.keys = newKeyring(core, d.imports.Workers)

	if err := d.open(settings); err != nil {
		return err
	}
	close(d.opened)
	for !d.task.Cancelled() {
		if err := d.applyNextInput(); err != nil {
			return err
		}
		if err := d.serveDeliveries(); err != nil {
			return err
		}
	}
	return nil
}

func (d *inboxDriver[P]) open(settings driver.Settings) error {
	encoded, err := d.imports.Encode(settings)
	if err != nil {
		return err
	}
	if _, err := d.core.Call("inbox_open", 0, encoded); err != nil {
		return err
	}
	if err := d.records.mergeInto(d.task.Context(), d.core); err != nil {
		return err
	}
	if _, err := d.core.Call("inbox_start", 0, nil); err != nil {
		return err
	}
	// The workers get their keys from the keyring, as recipients are added.
	d.imports.Workers.Start(nil)
	return d.serveDeliveries()
}

func (d *inboxDriver[P]) applyNextInput() error {
	select {
	case call := <-d.imports.Posted():
		return d.imports.Apply(d.core, call)
	case <-d.imports.Timer():
		return d.imports.Apply(d.core, driver.Call{Export: "tick"})
	case step := <-d.steps:
		return step()
	case <-d.task.Done():
		return nil
	}
}

// ask calls an export that takes a ticket. Unless that call fails, settle later gets the outcome.
func (d *inboxDriver[P]) ask(export string, input []byte, settle func(outcome error)) error {
	d.lastTicket++
	if _, err := d.core.Call(export, d.lastTicket, input); err != nil {
		return err
	}
	d.tickets[d.lastTicket] = settle
	return nil
}

// add passes on an addition of recipients whose keys are loaded.
func (d *inboxDriver[P]) add(recipients []namedRecipient, encoded []byte, settle func(outcome error)) error {
	if err := d.ask("inbox_add", encoded, settle); err != nil {
		return err
	}
	for _, r := range recipients {
		metaAddress := d.keys.use(r.Number)
		d.view.Introduce(r.Number, view.Label{MetaAddress: metaAddress, Name: r.Name})
	}
	return nil
}

// queueDelivery only queues, since it is called from inside the core and serving a delivery may call the core.
func (d *inboxDriver[P]) queueDelivery(delivery driver.Delivery) {
	d.deliveries = append(d.deliveries, delivery)
}

func (d *inboxDriver[P]) serveDeliveries() error {
	// Serving one delivery may queue another, so the length is read anew each time.
	for i := 0; i < len(d.deliveries); i++ {
		if err := d.serve(d.deliveries[i]); err != nil {
			return err
		}
	}
	d.deliveries = nil
	return nil
}

func (d *inboxDriver[P]) serve(delivery driver.Delivery) error {
	switch delivery.Kind {
	case wire.Write:
		d.startWrite(delivery.Data)
	case wire.Update:
		return d.applyUpdate(delivery.Data)
	case wire.Handover:
		return d.startHandover(&handover{handler: d.onPayment, name: "OnPayment", item: delivery.Data})
	case wire.TransferHandover:
		return d.startHandover(&handover{handler: d.onTransfer, name: "OnTransfer", item: delivery.Data})
	case wire.Done:
		d.task.Cancel()
	}
	return nil
}

func (d *inboxDriver[P]) startWrite(text []byte) {
	d.task.Spawn(func() {
		err := d.records.write(d.task.Context(), text)
		written := driver.Call{Export: "inbox_written", Input: reasonFor(err)}
		if isFull(err) {
			written.Arg = 1
		}
		d.imports.Post(written)
	})
}

func (d *inboxDriver[P]) startHandover(h *handover) error {
	if err := json.Unmarshal(h.item, h); err != nil {
		return err
	}
	stored := make(chan struct{})
	d.lastTicket++
	number := d.lastTicket
	d.tickets[number] = func(error) { close(stored) }
	d.callbacks.Go(func(ctx context.Context) {
		d.runner.handOver(ctx, h, func(outcome error, end func()) {
			d.imports.Post(driver.Call{Export: "inbox_handed", Arg: number, Input: reasonFor(outcome)})
			// Another inbox must find the acknowledgement in the store when its turn comes.
			go func() {
				defer end()
				select {
				case <-stored:
				case <-d.task.Done():
				}
			}()
		})
	})
	return nil
}

// reasonFor is empty only if err is nil, since the core takes an empty reason for success.
func reasonFor(err error) []byte {
	if err == nil {
		return nil
	}
	reason := err.Error()
	if reason == "" {
		reason = "no reason was given"
	}
	return []byte(reason)
}

// applyUpdate settles tickets last, so that a caller who wakes finds the keys and the view up to date.
func (d *inboxDriver[P]) applyUpdate(data []byte) error {
	update, err := d.form.DecodeUpdate(data)
	if err != nil {
		return err
	}
	for _, number := range update.Removed {
		if err := d.keys.drop(number); err != nil {
			return err
		}
	}
	if update.Error != nil {
		update.Error = d.records.withCause(update.Error)
	}
	changed := d.view.Apply(update)
	if changed {
		d.callbacks.Notify()
	}
	for _, settlement := range update.Settled {
		d.settle(settlement)
	}
	return nil
}

func (d *inboxDriver[P]) settle(settlement view.Settlement) {
	var outcome error
	if settlement.Error != nil {
		outcome = d.records.withCause(settlement.Error)
	}
	d.tickets[settlement.Ticket](outcome)
	delete(d.tickets, settlement.Ticket)
}
