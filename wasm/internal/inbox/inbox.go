// Package inbox is the sink that keeps recipients in sync for their whole life. It wants whatever
// any of them lacks, newest first, and records proved pages in any order. The host reads and writes the store.
//
// One step calls the parts in order. The syncer fetches what package wants says is lacking, and enters each page in the book.
// The publisher has what changed stored, and then shown. Only then do packages funds and delivery hear of a payment.
package inbox

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/delivery"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/funds"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/wants"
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
	recipients *recipients
	wants      *wants.Tracker
	syncer     *syncer
	publisher  *publisher
	delivery   *delivery.Queue
	// funds is nil unless the user asked for balances.
	funds *funds.Lookups
	waits waits

	phase phase
	// failure ends the fetching. The stored payments can still be shown.
	failure *fault.Error
}

// phase is where an inbox is in its life.
type phase uint8

const (
	// loading lasts while the host merges the store's records.
	loading phase = iota
	running
	// closing lasts until all is stored.
	closing
)

// Open checks the settings. Nothing starts before Start.
func Open(host session.Host, settingsJSON []byte) (*Inbox, *fault.Error) {
	given, err := settings.Read(settingsJSON)
	if err != nil {
		return nil, err
	}
	var writer [8]byte
	host.Random(writer[:])
	scope := book.Scope{Contracts: checkpoint.Fingerprint(given.Contracts...), Tags: given.Tags.String()}
	b := book.New(scope, writer)
	rs := &recipients{}
	parts := session.New(host, given, session.Sink{Recipients: rs.lacking, Order: span.NewestFirst})
	tracker := wants.New(parts.Sources.Dates)
	renderer := event.Renderer{Contracts: given.Contracts}
	return &Inbox{
		Session:    parts,
		host:       host,
		settings:   given,
		book:       b,
		recipients: rs,
		wants:      tracker,
		syncer: &syncer{
			session:   parts,
			contracts: given.AllContracts(),
			book:      b,
			wants:     tracker,
			recorder:  recorder{book: b, parts: parts.Matching, recipients: rs, finder: parts.Sources.Dates, renderer: renderer},
		},
		publisher: &publisher{book: b, recipients: rs, clock: parts.Clock, deliver: host.Deliver},
		delivery:  delivery.New(parts.Clock),
		funds:     newLookups(given, parts),
	}, nil
}

func newLookups(given *settings.Settings, parts *session.Session) *funds.Lookups {
	if given.Balances == "" {
		return nil
	}
	server := parts.Sources.NewLookupServer(given.Balances)
	return funds.New(funds.Config{Server: server, Clock: parts.Clock, Assets: given.Assets, Timeout: given.Timeout})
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
	if in.phase == loading {
		in.book.Merge(records, book.Listener{})
		return false
	}
	in.Session.Input(func() {
		changed := book.Listener{Account: in.accountChanged, Payment: in.publisher.publishPayment}
		reread = in.book.Merge(records, changed)
		if last {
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
		in.recipients.remove(r)
		in.publisher.publishRemoval(r.number)
	default:
		in.publisher.publishAccount(a, show)
	}
	in.wants.Review()
}

// Start checks what was merged, and starts to sync.
func (in *Inbox) Start() *fault.Error {
	if in.phase != loading {
		return nil
	}
	in.book.FinishReading(book.Listener{})
	if err := in.book.Problem(true); err != nil {
		return err
	}
	in.phase = running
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
		in.enrol(request)
		// 'now' is placed first if it can be, so that no payment made after the call can lie before the start.
		in.waits.add(ticket{number: ticketNumber}, func() (bool, *fault.Error) {
			cannot := in.failure != nil || in.isOffline()
			return request.since != sinceNow || !in.wants.AwaitsProvedTip() || cannot, nil
		})
	})
	return nil
}

// enrol makes the changes that a request asks for.
func (in *Inbox) enrol(request *addition) {
	for _, named := range request.recipients {
		r := in.recipients.numbered(named.number)
		if r == nil {
			r = &recipient{Recipient: wants.Recipient{Account: in.book.Find(named.metaAddress), Passive: request.passive}, number: named.number}
			in.recipients.add(r)
			in.wants.Add(&r.Recipient)
		}
		in.book.Enrol(r.Account, named.metaAddress, named.name)
		request.giveStart(r, in.Session.Clock.Wall())
	}
	for i := range request.matches {
		match := &request.matches[i]
		in.book.Import(in.recipients.numbered(match.recipient).Account, match.stealthAddress, match.announcement(request.checkpoint.Mark))
	}
	for _, named := range request.recipients {
		account := in.recipients.numbered(named.number).Account
		in.recallAccount(account)
		in.publisher.publishAdded(account)
	}
	in.recallBook()
	in.wants.Restart()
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
	if !timesCanTell && !in.wants.MayHaveClosed(c.Covered.To, in.host.Now()) {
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
			if r := in.recipients.numbered(number); r != nil && r.Passive {
				r.Passive = false
				in.publisher.publishPayments(r.AnnouncedPayments()) // those that are owed go on to delivery
			}
		}
		in.wants.Review()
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
		in.waits.add(ticket{number: ticketNumber}, atOnce)
	})
	return nil
}

// Await settles a ticket once every recipient is covered to a tip that is yet to be asked for.
func (in *Inbox) Await(ticketNumber uint32) {
	in.Session.Input(func() {
		in.waits.add(ticket{number: ticketNumber, savesAll: true}, in.unlessFailed(in.syncer.awaitTip()))
	})
}

// RefreshBalances settles a ticket once every payment's balances have been looked up anew.
func (in *Inbox) RefreshBalances(ticketNumber uint32) *fault.Error {
	if err := in.refusal(); err != nil {
		return err
	}
	if in.funds == nil {
		return invalid("balances are off. Open the inbox with a server for them")
	}
	in.Session.Input(func() {
		in.waits.add(ticket{number: ticketNumber}, in.unlessFailed(in.funds.Refresh(in.recipients.payments())))
	})
	return nil
}

// unlessFailed makes a wait end with the inbox's failure.
func (in *Inbox) unlessFailed(isOver ending) ending {
	return func() (bool, *fault.Error) {
		if in.failure != nil {
			return true, in.failure
		}
		return isOver()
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
	in.Session.Input(func() {
		if failure != "" {
			in.delivery.Refuse(in.settings.Secrets.Clean(failure))
		} else if accepted := in.delivery.Accept(); accepted != nil {
			in.book.Hand(accepted)
		}
	})
}

// Close stops the fetching, and delivers Done once all is stored.
func (in *Inbox) Close() {
	in.Session.Input(func() {
		if in.phase != closing {
			in.phase = closing
			in.Session.Client.Stop()
			in.publisher.saveAll()
		}
	})
}

var errClosed = fault.Error{Code: fault.Closed, Message: "the inbox is closed"}

// refusal returns why the store can no longer be changed, if it cannot.
func (in *Inbox) refusal() *fault.Error {
	if in.phase != running {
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
	if in.isFetching() {
		in.publisher.publish(in.syncer.step())
	}
	in.wants.Survey()
	in.publisher.publish(news{accounts: in.wants.TakeChanged()})
	if in.funds != nil {
		in.publisher.publishPayments(in.funds.TakeChanged())
	}
	in.takeUpStored()
	in.offerPayment()
	in.endWaits()
	in.publish()
	// A round that needed no write is over already.
	in.takeUpStored()
	if in.funds != nil && in.isFetching() {
		in.funds.Step()
	}

	over = in.phase == closing && in.publisher.isIdle()
	if over {
		in.host.Deliver(wire.Done, nil)
	}
	return over
}

func (in *Inbox) isFetching() bool { return in.failure == nil && in.phase == running }

// takeUpStored passes on the payments that have been stored, unless another writer sees to their recipient.
func (in *Inbox) takeUpStored() {
	for _, p := range in.publisher.takeStored() {
		if !in.recipients.fetchesFor(p.Account) {
			continue
		}
		if in.funds != nil {
			in.funds.Consider(p)
		}
		if in.settings.Handover {
			in.delivery.Add(p)
		}
	}
}

func (in *Inbox) offerPayment() {
	// One acknowledgement is stored before the next handover, so that a crash repeats one at most.
	if in.refusal() != nil || !in.publisher.hasStoredPayments() {
		return
	}
	awaitFunds := in.funds != nil && in.isFetching() && in.funds.AreComing()
	if p := in.delivery.Next(awaitFunds); p != nil {
		in.host.Deliver(wire.Handover, p.AppendJSON(nil, in.recipients.of(p.Account).number))
	}
}

func (in *Inbox) endWaits() {
	for _, t := range in.waits.takeFinished(in.refusal()) {
		in.publisher.settle(t)
	}
}

func (in *Inbox) publish() {
	switch {
	case in.publisher.stopped != nil:
		in.publisher.showStopped(in.warnings())
	case in.publisher.isRoundDue(in.phase == closing):
		in.publisher.startRound(in.summary())
	}
}

func (in *Inbox) isOffline() bool { return in.Session.Sources.Status().Outage.Cause != nil }

func (in *Inbox) summary() summary {
	s := summary{
		state:    in.syncer.state(),
		failure:  in.failure,
		progress: in.wants.Standing.Progress,
		tip:      in.syncer.coveredTip(),
		warnings: in.warnings(),
	}
	if in.settings.Handover {
		s.owed = in.recipients.owed()
	}
	switch {
	case in.failure != nil:
		s.state = failed
	case in.isOffline():
		s.state = offline
	}
	return s
}

func (in *Inbox) warnings() (all []*fault.Warning) {
	status := in.Session.Sources.Status()
	if in.failure == nil {
		all = append(all, status.Warnings...)
	}
	if cause := status.Outage.Cause; cause != nil && in.failure == nil {
		all = append(all, &fault.Warning{Code: fault.NoProgress, Source: cause.Source, Said: cause.Said, Remedy: cause.Remedy, Message: "still trying: " + cause.Message})
	}
	all = append(all, in.Session.Sources.Extents().UnknownEnd(status.Tip), status.StartAhead(in.wants.Standing.LastStart), in.delivery.Warning())
	if in.funds != nil {
		all = append(all, in.funds.Warning())
	}
	return slices.DeleteFunc(all, func(w *fault.Warning) bool { return w == nil })
}
