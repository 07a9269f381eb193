package host

import (
	"context"
	"encoding/json"

	"github.com/stealthscan/stealthscan/host/internal/inbox"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// Inbox keeps some recipients' payments in a Store, and follows the chain until it is closed.
// Its methods are safe for concurrent use, and may be called from a listener, OnPayment or OnTransfer.
type Inbox struct {
	inbox     *inbox.Inbox[InboxPayment]
	snapshots *snapshots
	// words are those of the context that the inbox was opened with.
	words remedy.Words
}

// OpenInbox reads a store and starts an inbox with no recipients. A store holds
// no key, so Add them after every opening. ctx bounds the opening alone.
func (s *Scanner) OpenInbox(ctx context.Context, o InboxOptions) (*Inbox, error) {
	if o.Store == nil {
		return nil, errNoStore()
	}
	if o.HandoverTimeout < 0 {
		return nil, invalidArgument("HandoverTimeout is negative. Give a positive one, or zero for a minute")
	}
	words := wordsFor(ctx, remedy.Syncing)
	opened, err := inbox.Open(ctx, s.runner, inbox.Options[InboxPayment]{
		Sources:         o.sources(),
		Tags:            string(o.Tags),
		Store:           internalStore{o.Store},
		Form:            paymentForm{},
		OnPayment:       decoding(o.OnPayment),
		OnTransfer:      decoding(o.OnTransfer),
		HandoverTimeout: o.HandoverTimeout,
	})
	if err != nil {
		return nil, publicError(err, words)
	}
	return &Inbox{inbox: opened, snapshots: newSnapshots(opened.View(), words), words: words}, nil
}

// decoding returns the handler that decodes each item for a callback, or nil if that is.
func decoding[T any](callback func(context.Context, T) error) inbox.Handler {
	if callback == nil {
		return nil
	}
	return func(ctx context.Context, data []byte) error {
		var item T
		if err := json.Unmarshal(data, &item); err != nil {
			return err
		}
		return callback(ctx, item)
	}
}

// ReadInbox returns every recipient and payment in a store. It needs no key, contacts nothing and writes
// nothing, so it may run while an inbox does. The State is InboxIncomplete if gaps are recorded, and else empty.
func (s *Scanner) ReadInbox(ctx context.Context, store Store) (*Snapshot, error) {
	if store == nil {
		return nil, errNoStore()
	}
	words := wordsFor(ctx, remedy.Syncing)
	stored, err := inbox.Read(ctx, s.runner, internalStore{store}, paymentForm{})
	if err != nil {
		return nil, publicError(err, words)
	}
	return newSnapshots(stored, words).latest(), nil
}

// Add starts to watch some recipients, and returns once they are stored and Snapshot has their stored payments.
// A bad key or option adds none of them. They may still be added if ctx ends first.
func (i *Inbox) Add(ctx context.Context, keys []Key, o AddOptions) error {
	history, err := o.history()
	if err != nil {
		return err
	}
	return i.publicError(i.inbox.Add(ctx, internalKeys(keys), o.Names, history))
}

// Rescan has the history of some recipients read again, and returns once that request is stored. Their keys must have been added.
// Payments and acknowledgements stay. Only the starts in o count. One that is given replaces the stored one, even if it is later.
func (i *Inbox) Rescan(ctx context.Context, metaAddresses []string, o AddOptions) error {
	history, err := o.history()
	if err != nil {
		return err
	}
	return i.publicError(i.inbox.Rescan(ctx, metaAddresses, history))
}

// Lock wipes a recipient's key, and hides its payments. The store keeps them, and Add brings them back.
func (i *Inbox) Lock(ctx context.Context, metaAddress string) error {
	return i.publicError(i.inbox.Lock(ctx, metaAddress))
}

// DeliverOwed has OnPayment and OnTransfer also given what is owed for the stored recipients whose keys have not been added.
// They then count in Snapshot.Owed, though no snapshot lists them.
func (i *Inbox) DeliverOwed(ctx context.Context) error {
	return i.publicError(i.inbox.DeliverOwed(ctx))
}

// Remove forgets a recipient and its payments, in the store too, and wipes its key.
// The key need not have been added. It may still be removed if ctx ends first.
func (i *Inbox) Remove(ctx context.Context, metaAddress string) error {
	return i.publicError(i.inbox.Remove(ctx, metaAddress))
}

// Synced asks for the tip afresh, and returns once every recipient is covered to it and that is stored.
// With InboxOptions.Transfers, it also waits for all that the index has of those ledgers.
// It fails with ErrMissingLedgers if a gap remains, or with the inbox's error. While offline it waits,
// unless a source that it needs has refused from its first request: that is ErrRefused, and the inbox goes on trying.
// It does not wait for OnPayment or OnTransfer: see Snapshot.Owed.
func (i *Inbox) Synced(ctx context.Context) error {
	return i.publicError(i.inbox.Synced(ctx))
}

// RefreshBalances looks up every payment's Funds anew, and returns once they are stored. It needs InboxOptions.Balances.
// It fails if the server refuses, or keeps failing for the Timeout. The last figures then stand.
func (i *Inbox) RefreshBalances(ctx context.Context) error {
	return i.publicError(i.inbox.RefreshBalances(ctx, nil))
}

// RefreshBalancesOf is RefreshBalances for the payments at some stealth addresses. The server learns of no others.
func (i *Inbox) RefreshBalancesOf(ctx context.Context, addresses []string) error {
	return i.publicError(i.inbox.RefreshBalances(ctx, append([]string{}, addresses...)))
}

// Snapshot returns the same pointer until something changes. It still works after Close.
func (i *Inbox) Snapshot() *Snapshot { return i.snapshots.latest() }

// Subscribe calls listener after Snapshot changes, on a goroutine of its own, and one call at a time.
// Changes that come during a call lead to one more. Unsubscribing does not wait for a call that has begun.
func (i *Inbox) Subscribe(listener func()) (unsubscribe func()) {
	return i.inbox.Subscribe(listener)
}

// Close stops fetching, stores what is left, and wipes the keys. Its error is the store's or the engine's, if either has failed.
//
// It first waits for OnPayment, OnTransfer and the listeners to return, unless one of them is its caller.
// In that case, what a handler has in hand is handed over again after the next opening.
func (i *Inbox) Close() error { return i.publicError(i.inbox.Close()) }

func (i *Inbox) publicError(err error) error { return publicError(err, i.words) }
