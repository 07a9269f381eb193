package host

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/callback"
)

// Inbox keeps some recipients' payments in a Store, and follows the chain until it is closed.
// Its methods are safe for concurrent use, and may be called from a listener or from OnPayment.
type Inbox struct {
	driver *inboxDriver
	// turn is held by the Add or Remove that is changing the keys, which takes several steps.
	turn chan struct{}
}

// OpenInbox reads a store and starts an inbox with no recipients. A store holds
// no key, so Add them after every opening. ctx bounds the opening alone.
func (s *Scanner) OpenInbox(ctx context.Context, o InboxOptions) (*Inbox, error) {
	timers := newTimers()
	setup, err := o.setup(timers)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	t, err := s.newTask(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	d := newInboxDriver(newDriver(t, setup, timers), &o, callback.NewGroup(ctx))
	inbox := &Inbox{driver: d, turn: make(chan struct{}, 1)}
	t.spawn(d.run)
	select {
	case <-d.started:
		err = s.adopt(t, inbox)
	case <-t.ctx.Done():
		err = t.err()
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		t.cancel(nil)
		_ = inbox.Close() // it has no more to say than err
		return nil, err
	}
	return inbox, nil
}

// Add starts to watch some recipients, and returns once they are stored and Snapshot has their stored payments.
// A bad key or option adds none of them. They may still be added if ctx ends first.
func (i *Inbox) Add(ctx context.Context, keys []Key, o AddOptions) error {
	a, err := o.addition()
	if err != nil {
		return err
	}
	tickets, err := i.submit(ctx, keys, o.Names, a)
	for _, ticket := range tickets {
		if err == nil {
			err = i.await(ctx, ticket)
		}
	}
	return err
}

// submit works in steps, between which the driver goes on fetching.
func (i *Inbox) submit(ctx context.Context, keys []Key, names map[string]string, a addition) (tickets []ticket, err error) {
	const keysAtOnce, recipientsAtOnce = 128, 256
	if err := i.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer i.endTurn()
	d := i.driver
	// If this fails, the inbox is ending, and that wipes every key.
	defer func() { _ = d.do(context.WithoutCancel(ctx), d.keys.dropUnused) }()

	var recipients []namedRecipient
	for part := range slices.Chunk(keys, keysAtOnce) {
		err := d.do(ctx, func() error {
			numbers, err := d.keys.load(part, len(recipients), len(keys) == 1)
			for n, number := range numbers {
				recipients = append(recipients, namedRecipient{number, names[part[n].MetaAddress]})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	parts := [][]namedRecipient{recipients}
	if a.Matches == nil {
		parts = slices.Collect(slices.Chunk(recipients, recipientsAtOnce))
	}
	for _, a.Recipients = range parts {
		input, err := json.Marshal(a)
		if err != nil {
			return nil, invalidArgument("a match cannot be used: %v", err)
		}
		added := newTicket()
		if err := d.do(ctx, func() error { return d.add(a.Recipients, input, added) }); err != nil {
			return nil, err
		}
		tickets = append(tickets, added)
	}
	return tickets, nil
}

// Remove forgets a recipient and its payments, in the store too, and wipes its key.
// The key need not have been added. It may still be removed if ctx ends first.
func (i *Inbox) Remove(ctx context.Context, metaAddress string) error {
	if err := i.takeTurn(ctx); err != nil {
		return err
	}
	d, removed := i.driver, newTicket()
	// The turn lasts until the key is dropped, or an Add of the same key would lose it.
	settle := func(err error) { i.endTurn(); removed.settle(err) }
	if err := d.do(ctx, func() error { return d.ask("inbox_remove", []byte(metaAddress), settle) }); err != nil {
		i.endTurn()
		return err
	}
	return i.await(ctx, removed)
}

// Synced asks for the tip afresh, and returns once every recipient is covered to it and that is stored.
// It fails with ErrMissingLedgers if a gap remains, or with the inbox's error. While offline it waits.
// It does not wait for OnPayment: see Snapshot.Owed.
func (i *Inbox) Synced(ctx context.Context) error { return i.request(ctx, "inbox_await") }

// RefreshBalances looks up every payment's Funds anew, and returns once they are stored. It needs InboxOptions.Balances.
// It fails if the server refuses, or keeps failing for the Timeout. The last figures then stand.
func (i *Inbox) RefreshBalances(ctx context.Context) error { return i.request(ctx, "inbox_refresh") }

func (i *Inbox) request(ctx context.Context, export string) error {
	d, outcome := i.driver, newTicket()
	if err := d.do(ctx, func() error { return d.ask(export, nil, outcome.settle) }); err != nil {
		return err
	}
	return i.await(ctx, outcome)
}

// Snapshot returns the same pointer until something changes. It still works after Close.
func (i *Inbox) Snapshot() *Snapshot { return i.driver.view.snapshot() }

// Subscribe calls listener after Snapshot changes, on a goroutine of its own, and one call at a time.
// Changes that come during a call lead to one more. Unsubscribing does not wait for a call that has begun.
func (i *Inbox) Subscribe(listener func()) (unsubscribe func()) {
	return i.driver.callbacks.Subscribe(listener)
}

// Close stops fetching, stores what is left, and wipes the keys. Its error is the store's or the engine's, if either has failed.
//
// It first waits for OnPayment and the listeners to return, unless one of them is its caller.
// In that case, a payment that OnPayment has in hand is handed over again after the next opening.
func (i *Inbox) Close() error { return i.driver.close() }

func (i *Inbox) takeTurn(ctx context.Context) error {
	return send(ctx, i.driver, i.turn, struct{}{})
}

func (i *Inbox) endTurn() { <-i.turn }

// ticket carries the outcome of something that was asked of the core.
type ticket chan error

func newTicket() ticket { return make(ticket, 1) }

func (t ticket) settle(err error) { t <- err }

func (i *Inbox) await(ctx context.Context, t ticket) error {
	select {
	case err := <-t:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-i.driver.callbacks.Stopping():
	case <-i.driver.task.ctx.Done():
	}
	return i.driver.whyOver()
}
