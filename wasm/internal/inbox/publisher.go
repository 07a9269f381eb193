package inbox

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
)

// One round is short enough to keep a page responsive.
const (
	paymentsARound   = 1000
	recipientsARound = 256
	bytesARound      = 1 << 20
	// roundPause spaces the rounds that bring nothing but coverage, in milliseconds.
	roundPause = 100
	// savePause spaces the saving of coverage that holds no payment, for each recipient. A crash then costs a short rescan, and no payment.
	savePause = 10
	// renewEvery is after how many ledgers the members of the group are saved again, which is two days' worth.
	// A writer that this one does not hear of may have replaced their records, and RPC keeps a week.
	renewEvery = 2 * chain.Day
)

// publisher stores changes and shows them, in rounds. Each round is a write, and an update that waits for it.
// Payments go first, so coverage is never stored or shown ahead of them.
type publisher struct {
	book       *book.Book
	recipients *recipients
	clock      *clock.Clock
	calendar   calendar
	deliver    func(kind uint32, data []byte)
	// stopped is why nothing more may be written, or nil.
	stopped *fault.Error

	// These wait for a round. pending says what is to be done with each account.
	payments queue[*book.Payment]
	isQueued book.PaymentNotes[bool]
	accounts queue[*book.Account]
	pending  book.Notes[treatment]
	removed  []int
	tickets  []heldTicket

	follower follower
	// renewedAt is the group's last ledger when its members were last saved, or zero.
	renewedAt uint32

	// These are the memory of each round's write, payments and update, which would otherwise be megabytes of garbage.
	write        book.Changes
	paymentsText json.List
	updateText   json.Object

	// round is the one whose write is out, or nil.
	round *round
	// stored are the payments that have been stored since takeStored was last called.
	stored []*book.Payment
	// last is the summary that was last shown, and lastText its JSON.
	last     summary
	lastText string
	// roundState is that of the latest round, or syncing once a recipient has been added.
	roundState state
	// nextAt is when a round with nothing urgent may start, and saveAt when all coverage is next stored.
	nextAt, saveAt int64
}

// treatment is what the next round is to do with an account. It is in the queue unless that is nothing.
type treatment uint8

const (
	nothing treatment = iota
	show
	saveAndShow
)

// heldTicket settles once so many payments and accounts have been taken from the queues.
type heldTicket struct {
	ticket
	payments, accounts int
}

type round struct {
	update   update
	payments []*book.Payment
}

// publishPayment has a payment stored, and shown if its account has a key.
func (p *publisher) publishPayment(payment *book.Payment) {
	if isQueued := p.isQueued.Of(payment); !*isQueued {
		*isQueued = true
		p.payments.add(payment)
	}
}

// passOn has takeStored return some payments. Any that is not stored yet is returned once it is.
func (p *publisher) passOn(payments []*book.Payment) {
	for _, payment := range payments {
		switch {
		case *p.isQueued.Of(payment):
		case p.round != nil:
			p.round.payments = append(p.round.payments, payment)
		default:
			p.stored = append(p.stored, payment)
		}
	}
}

func (p *publisher) publishAccount(a *book.Account, wanted treatment) {
	pending := p.pending.At(a.Index)
	if *pending == nothing {
		p.accounts.add(a)
	}
	*pending = max(*pending, wanted)
}

// publishStart publishes a recipient that has just been given a start.
func (p *publisher) publishStart(a *book.Account) {
	p.roundState = syncing
	p.publishAccount(a, saveAndShow)
}

// disband takes every recipient out of the group, and has it stored.
func (p *publisher) disband() {
	for r := range p.recipients.all {
		p.book.Group.Leave(r.Account)
	}
	p.saveAll()
}

func (p *publisher) publishRemoval(number int) { p.removed = append(p.removed, number) }

func (p *publisher) isRemoving(number int) bool {
	return slices.Contains(p.removed, number) || p.round != nil && slices.Contains(p.round.update.removed, number)
}

// settle has a ticket shown once all that has changed so far is stored.
func (p *publisher) settle(t ticket) {
	if t.savesAll {
		p.saveAll()
	}
	p.tickets = append(p.tickets, heldTicket{ticket: t, payments: p.payments.end(), accounts: p.accounts.end()})
}

func (p *publisher) saveAll() {
	for r := range p.recipients.all {
		if r.Unsaved {
			p.publishAccount(r.Account, saveAndShow)
		}
	}
	p.saveAt = p.clock.Now() + int64(savePause*p.recipients.count)
}

func (p *publisher) takeStored() []*book.Payment {
	stored := p.stored
	p.stored = nil
	return stored
}

// hasStoredPayments reports whether every payment, and all that the book has queued, is stored.
func (p *publisher) hasStoredPayments() bool {
	return p.round == nil && p.payments.isEmpty() && len(p.book.Queued) == 0
}

// room returns how many more bytes of announcements it can take, given what was left of the last room. That is not renewed while
// earlier ones wait for a round. Nor is it taken away, so that a few payments do not change when the next requests go out.
func (p *publisher) room(left int) int {
	if !p.payments.isEmpty() {
		return left
	}
	return bytesARound / 2
}

func (p *publisher) hasBacklog() bool { return !p.payments.isEmpty() || !p.accounts.isEmpty() }

// isIdle reports whether there is nothing left that it could store.
func (p *publisher) isIdle() bool { return p.stopped != nil || p.round == nil && !p.hasBacklog() }

// isRoundDue reports whether a round should start now. In a hurry, it does not wait for more changes.
func (p *publisher) isRoundDue(inAHurry bool) bool {
	isUrgent := inAHurry || len(p.tickets) > 0 || !p.payments.isEmpty() || len(p.removed) > 0 || len(p.book.Queued) > 0
	return p.round == nil && (isUrgent || p.clock.Await(p.nextAt))
}

func (p *publisher) startRound(now summary, followed span.Set) {
	if p.clock.Now() >= p.saveAt {
		p.saveAll()
	}
	next := &round{update: update{summary: now, removed: p.removed, payments: p.paymentsText[:0]}}
	p.removed = nil
	write := p.book.StartWrite(p.write)
	p.takePayments(next, &write)
	if p.payments.isEmpty() {
		p.advanceGroup(followed)
	}
	next.update.summary.followed = p.follower.lastSpan()
	if p.payments.isEmpty() {
		p.takeAccounts(next, &write)
	}
	p.book.FinishWrite(&write, p.payments.isEmpty())
	p.takeTickets(next)

	// A state that claims more than has been shown so far waits for the last round of the backlog.
	claimsAll := now.state == synced || now.state == incomplete
	if claimsAll && (!p.payments.isEmpty() || p.hasBacklog() && now.state != p.roundState) {
		next.update.summary.state = syncing
	}
	if !p.payments.isEmpty() && now.transfersTip.Ledger > p.last.transfersTip.Ledger {
		next.update.summary.transfersTip = p.last.transfersTip
	}
	p.write = write
	p.paymentsText = next.update.payments
	p.round = next
	p.roundState = next.update.summary.state
	p.scheduleNextRound()
	if len(write) > 0 {
		p.deliver(wire.Write, write)
	} else {
		p.written()
	}
}

// advanceGroup takes in what is covered for the group, and queues the members that are concerned.
func (p *publisher) advanceGroup(followed span.Set) {
	everyMember, some := p.follower.advance(followed, p.book.Group.Gaps)
	for _, a := range some {
		p.publishAccount(a, show)
	}
	last := followed.Extent().To
	p.renewedAt = cmp.Or(p.renewedAt, last)
	isRenewing := last >= p.renewedAt+renewEvery
	if isRenewing {
		p.renewedAt = last
	}
	if !everyMember && !isRenewing {
		return
	}
	for r := range p.recipients.all {
		if r.FollowsFrom != 0 {
			r.Unsaved = r.Unsaved || isRenewing
			p.publishAccount(r.Account, show)
		}
	}
}

func (p *publisher) scheduleNextRound() {
	p.nextAt = p.clock.Now() + roundPause
	if p.hasBacklog() {
		// The next round comes at once, but in a turn of its own.
		p.nextAt = p.clock.Now() + 1
		p.clock.Await(p.nextAt)
	}
}

func (p *publisher) takePayments(next *round, write *book.Changes) {
	for !p.payments.isEmpty() && len(next.payments) < paymentsARound && len(next.update.payments) < bytesARound {
		payment := p.payments.take(1)[0]
		*p.isQueued.Of(payment) = false
		if payment.Account.Removed {
			continue
		}
		payment.Save(write)
		next.payments = append(next.payments, payment)
		if r := p.recipients.of(payment.Account); r != nil {
			next.update.addPayment(p.book, payment, r.Number)
		}
	}
}

func (p *publisher) takeAccounts(next *round, write *book.Changes) {
	for _, a := range p.accounts.take(recipientsARound) {
		wanted := p.pending[a.Index]
		p.pending[a.Index] = nothing
		if wanted == saveAndShow && a.Unsaved {
			p.book.SaveCoverage(a, write)
		}
		if r := p.recipients.of(a); r != nil {
			follows := next.update.addRecipient(p.book, a, r.Number, p.calendar)
			p.follower.noteShown(a, follows)
		}
	}
}

// takeTickets relies on the tickets being in the order of the queues.
func (p *publisher) takeTickets(next *round) {
	for len(p.tickets) > 0 && p.tickets[0].payments <= p.payments.taken && p.tickets[0].accounts <= p.accounts.taken {
		next.update.settled = append(next.update.settled, p.tickets[0].ticket)
		p.tickets = p.tickets[1:]
	}
}

// written shows the round whose write is over.
func (p *publisher) written() {
	done := p.round
	if done == nil {
		return
	}
	p.round = nil
	p.show(&done.update)
	p.stored = append(p.stored, done.payments...)
}

// stop gives up all that is not stored.
func (p *publisher) stop(why *fault.Error) { p.stopped = cmp.Or(p.stopped, why) }

// showStopped shows the failure beside the figures that were last shown, since later ones were never stored. Every ticket fails with it.
func (p *publisher) showStopped(warnings []*fault.Warning) {
	u := update{summary: p.last}
	u.summary.state = failed
	u.summary.failure = p.stopped
	u.summary.warnings = warnings
	if p.round != nil {
		u.settled = p.round.update.settled
	}
	for _, held := range p.tickets {
		u.settled = append(u.settled, held.ticket)
	}
	for i := range u.settled {
		u.settled[i].err = p.stopped
	}
	p.round = nil
	p.payments.items = nil
	p.removed = nil
	p.tickets = nil
	p.show(&u)
}

func (p *publisher) show(u *update) {
	out := &p.updateText
	out.Reset()
	u.summary.encode(out)
	text := string(out.Close())
	if text == p.lastText && u.empty() {
		return
	}
	p.last = u.summary
	p.lastText = text
	p.deliver(wire.Update, u.encode(out))
}
