// Package inbox is the sink that keeps recipients in sync for their whole life. It wants whatever
// any of them lacks, newest first, and records proved pages in any order. The host reads and writes the store.
//
// The syncer decides what to fetch, from the tip, the starts and the gaps. Its recorder enters each page in the book.
// The publisher has what changed stored, and then shown. Only then do the courier and the balances hear of a payment.
package inbox

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/session/settings"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
)

// Inbox is one open inbox. docs/interface.md says how a host drives it.
type Inbox struct {
	// Session takes the inputs that a scan has too.
	Session *session.Session

	host       session.Host
	settings   *settings.Settings
	book       *book.Book
	recipients recipients
	syncer     *syncer
	publisher  publisher
	courier    courier
	balances   balances

	started, closing bool
	// failure ends the fetching. The stored payments can still be shown.
	failure *fault.Error
}

// Open checks the settings. Nothing starts before Start.
func Open(host session.Host, settingsJSON []byte) (*Inbox, *fault.Error) {
	given, err := settings.Read(settingsJSON)
	if err != nil {
		return nil, err
	}
	var writer [8]byte
	host.Random(writer[:])
	in := &Inbox{host: host, settings: given, book: book.New(book.Scope{Contracts: checkpoint.Fingerprint(given.Contracts...), Tags: given.Tags.String()}, writer)}
	in.Session = session.New(host, given, session.Sink{Recipients: in.recipients.lacking, Order: span.NewestFirst})
	in.publisher = publisher{book: in.book, recipients: &in.recipients, clock: in.Session.Clock, deliver: host.Deliver}
	in.syncer = newSyncer(in.Session, given, in.book, &in.recipients, &in.publisher)
	in.courier = courier{book: in.book, recipients: &in.recipients, clock: in.Session.Clock, deliver: host.Deliver, wanted: given.Handover}
	in.balances = newBalances(given, in.Session, &in.recipients, &in.publisher)
	in.courier.postponed = func(p *book.Payment) bool { return in.failure == nil && in.balances.expects(p) }
	in.publisher.onStored = func(p *book.Payment) { in.balances.consider(p); in.courier.enqueue(p) }
	return in, nil
}

// recallBook tells the sources of the network and the close time in the book.
func (in *Inbox) recallBook() {
	mismatch := fault.Error{Code: fault.WrongNetwork, Remedy: fault.MatchNetworks, Message: ", but the store was made for another"}
	network := chain.StoredNetwork{Fingerprint: in.book.Network, Mismatch: mismatch}
	in.fail(in.Session.Sources.Recall(chain.Stored{Network: network, Mark: in.book.Mark}))
}

// recallAccount tells the sources of an account's coverage.
func (in *Inbox) recallAccount(a *book.Account) {
	for _, bound := range a.TimeBounds() {
		in.fail(in.Session.Sources.Recall(chain.Stored{Reached: a.Covered.Extent().To, ClosedBy: bound}))
	}
}

// Merge takes in records from the store, or from another writer. It reports whether the store must be read again.
// With last, they end such a reading.
func (in *Inbox) Merge(records []byte, last bool) (reread bool) {
	if !in.started {
		in.book.Merge(records, book.Listener{})
		return false
	}
	in.Session.Input(func() {
		changed := book.Listener{Account: in.accountChanged, Payment: in.publisher.publishPayment}
		if reread = in.book.Merge(records, changed); last {
			in.book.FinishReading(changed)
		}
		if err := in.book.Problem(false); err != nil {
			in.publisher.stop(err)
		}
		in.recallBook()
	})
	return reread
}

func (in *Inbox) accountChanged(a *book.Account) {
	in.recallAccount(a)
	switch r := in.recipients.of(a); {
	case r == nil:
	case a.Removed:
		in.publisher.publishRemoval(r)
	default:
		in.publisher.publishRecipient(r)
	}
	in.syncer.review()
}

// Start checks what was merged, and starts to sync.
func (in *Inbox) Start() *fault.Error {
	if in.started {
		return nil
	}
	in.book.FinishReading(book.Listener{})
	if err := in.book.Problem(true); err != nil {
		return err
	}
	in.started = true
	in.recallBook()
	for _, a := range in.book.Accounts {
		in.recallAccount(a)
	}
	in.Session.Run(in.step)
	return nil
}

// Uses reports whether a recipient has the key of this number.
func (in *Inbox) Uses(number int) bool { return in.recipients.numbered(number) != nil }

// Add adds recipients, whose keys are loaded.
func (in *Inbox) Add(ticketNumber uint32, requestJSON []byte, keys Keys) *fault.Error {
	request, err := readAddition(requestJSON, keys, in.settings, in.host.Now())
	if err = cmp.Or(in.refusal(), err); err != nil {
		return err
	}
	for _, named := range request.recipients {
		if in.publisher.isRemoving(named.number) {
			return fault.New(fault.InvalidArgument, "a recipient is being removed. Add it once that is done")
		}
	}
	if err := in.admit(request.checkpoint); err != nil {
		return err
	}
	in.Session.Input(func() {
		added := request.apply(in.book, &in.recipients, in.Session.Clock.Wall())
		for _, r := range added {
			in.recallAccount(r.Account)
			in.publisher.publishAdded(r)
		}
		in.recallBook()
		in.syncer.welcome(added)
		// 'now' is placed first if it can be, so that no payment made after the call can lie before the start.
		in.publisher.tickets.add(&ticket{number: ticketNumber, test: func() (bool, *fault.Error) {
			cannot := in.failure != nil || in.isOffline()
			return request.since != sinceNow || !in.syncer.starts.awaitsProvedTip() || cannot, nil
		}})
	})
	return nil
}

// admit checks that a checkpoint, if there is one, is of the inbox's chain.
func (in *Inbox) admit(c *checkpoint.Checkpoint) *fault.Error {
	if c == nil {
		return nil
	}
	if network := c.Network(); network != "" && in.book.Network != "" && network != in.book.Network {
		return fault.New(fault.InvalidCheckpoint, "the checkpoint was made for another network. Add the keys without it")
	}
	var stored chain.Stored
	stored.Mark, stored.ClosedBy = chain.Vet(c.Mark, c.Covered.To)
	if err := in.Session.Sources.CheckStored(stored); err != nil {
		return err
	}
	// A node may be behind, so its tip decides only where close times cannot.
	status := in.Session.Sources.Status()
	timesCanTell := status.LastTime.Time != 0 && c.Mark.Time > status.LastTime.Time
	if !timesCanTell && !in.syncer.mayHaveClosed(c.Covered.To, in.host.Now()) {
		return fault.New(fault.InvalidCheckpoint, "the checkpoint reaches ledger "+text.Int(c.Covered.To)+", but the latest ledger is "+
			text.Int(status.Tip)+": the node is far behind, or the network was reset. Try another node, or add the keys without the checkpoint")
	}
	in.book.Network = cmp.Or(in.book.Network, c.Network())
	return nil
}

// Lead starts to fetch for passive recipients.
func (in *Inbox) Lead(numbers []int) {
	in.Session.Input(func() {
		for _, number := range numbers {
			if r := in.recipients.numbered(number); r != nil && r.passive {
				r.passive = false
				in.publisher.publishPayments(r) // which passes those that are owed to the courier
			}
		}
		in.syncer.review()
	})
}

// Remove forgets a recipient and its payments, whether or not its key has been added.
func (in *Inbox) Remove(ticketNumber uint32, metaAddress string) *fault.Error {
	if err := in.refusal(); err != nil {
		return err
	}
	in.Session.Input(func() {
		if a := in.book.Find(metaAddress); a.MetaAddress != "" {
			in.book.Remove(a)
			in.accountChanged(a)
		}
		in.publisher.tickets.add(&ticket{number: ticketNumber, test: func() (bool, *fault.Error) { return true, nil }})
	})
	return nil
}

// Await settles a ticket once every recipient is covered to a tip that is yet to be asked for.
func (in *Inbox) Await(ticketNumber uint32) {
	in.Session.Input(func() {
		in.publisher.tickets.add(&ticket{number: ticketNumber, test: in.unlessFailed(in.syncer.awaitTip()), savesAll: true})
	})
}

// RefreshBalances settles a ticket once every payment's balances have been looked up anew.
func (in *Inbox) RefreshBalances(ticketNumber uint32) *fault.Error {
	if err := cmp.Or(in.refusal(), in.balances.refusal()); err != nil {
		return err
	}
	in.Session.Input(func() {
		in.publisher.tickets.add(&ticket{number: ticketNumber, test: in.unlessFailed(in.balances.refresh())})
	})
	return nil
}

// unlessFailed makes a ticket's test end with the inbox's failure.
func (in *Inbox) unlessFailed(test func() (bool, *fault.Error)) func() (bool, *fault.Error) {
	return func() (bool, *fault.Error) {
		if in.failure != nil {
			return true, in.failure
		}
		return test()
	}
}

// Written says that the last write is over, and why it failed if it did.
func (in *Inbox) Written(failure string) {
	in.Session.Input(func() {
		if failure == "" {
			in.publisher.written()
			return
		}
		said := in.settings.Secrets.Clean(failure)
		in.publisher.stop(&fault.Error{Code: fault.StoreFailed, Said: said,
			Message: "the store could not be written: " + said + ". What it held before is safe. Make room or mend it, and open the inbox again"})
	})
}

// Handed says that the last handover is over, and why it failed if it did.
func (in *Inbox) Handed(failure string) {
	in.Session.Input(func() { in.courier.finish(failure != "", in.settings.Secrets.Clean(failure)) })
}

// Close stops the fetching, and delivers Done once all is stored.
func (in *Inbox) Close() {
	in.Session.Input(func() {
		if !in.closing {
			in.closing = true
			in.Session.Client.Stop()
			in.publisher.close()
		}
	})
}

var errClosed = fault.Error{Code: fault.Closed, Message: "the inbox is closed"}

// refusal returns why the store can no longer be changed, if it cannot.
func (in *Inbox) refusal() *fault.Error {
	if in.closing || !in.started {
		return &errClosed
	}
	return in.publisher.stopped
}

func (in *Inbox) fail(err *fault.Error) {
	if err != nil && in.failure == nil {
		in.failure = err
		in.Session.Client.Stop()
	}
}

// step does all that the latest input has made possible.
func (in *Inbox) step() (over bool) {
	in.fail(cmp.Or(in.publisher.stopped, in.Session.Broken, in.Session.Sources.Status().Fatal))
	if in.failure == nil && !in.closing {
		in.syncer.step()
	}
	in.syncer.survey()
	// One acknowledgement is stored before the next handover, so that a crash repeats one at most.
	if !in.closing && in.publisher.stopped == nil && in.publisher.idle() {
		in.courier.step()
	}
	if over = in.publisher.step(in.summary); over {
		in.host.Deliver(wire.Done, nil)
	}
	// This comes last, since it takes up the payments that the publisher has just shown.
	if in.failure == nil && !in.closing {
		in.balances.step()
	}
	return over
}

func (in *Inbox) isOffline() bool { return in.Session.Sources.Status().Outage.Cause != nil }

func (in *Inbox) summary() summary {
	s := summary{state: in.syncer.state(), failure: in.failure, progress: in.syncer.standing.progress, tip: in.syncer.coveredTip(), owed: in.courier.owed()}
	status := in.Session.Sources.Status()
	if in.failure == nil {
		s.warnings = slices.Clone(status.Warnings)
	}
	switch {
	case in.failure != nil:
		s.state = failed
	case in.isOffline():
		s.state = offline
		cause := status.Outage.Cause
		s.warnings = append(s.warnings, &fault.Warning{Code: fault.NoProgress, Source: cause.Source, Said: cause.Said, Remedy: cause.Remedy, Message: "still trying: " + cause.Message})
	}
	for _, warning := range [...]*fault.Warning{in.Session.Sources.Extents().UnknownEnd(status.Tip), status.StartAhead(in.syncer.standing.lastStart), in.courier.warning(), in.balances.warning()} {
		if warning != nil {
			s.warnings = append(s.warnings, warning)
		}
	}
	return s
}
