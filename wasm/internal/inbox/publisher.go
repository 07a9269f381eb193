package inbox

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
)

// One round is short enough to keep a page responsive.
const (
	paymentsARound   = 1000
	recipientsARound = 256
	// roundPause spaces the rounds that bring nothing but coverage, in milliseconds.
	roundPause = 100
	// savePause spaces the saving of coverage that holds no payment, for each recipient. A crash then costs a short rescan, and no payment.
	savePause = 10
)

// publisher stores changes and shows them, in rounds. Each round is a write, and an update that waits for it.
// Payments go first, so coverage is never stored or shown ahead of them.
type publisher struct {
	book       *book.Book
	recipients *recipients
	clock      *clock.Clock
	deliver    func(kind uint32, data []byte)
	// onStored hears of each payment as it is shown.
	onStored func(*book.Payment)
	// stopped is why nothing more may be written.
	stopped *fault.Error

	payments queue[*book.Payment]
	changed  queue[*recipient]
	removed  []int
	tickets  tickets
	closing  bool

	// round is the one whose write is out, or nil.
	round *round
	// last is the summary that was last shown, and shown its text.
	last  summary
	shown string
	// shownState is that of the latest round, or syncing once a recipient has been added.
	shownState     state
	nextAt, saveAt int64
}

// queue counts what has passed through it, so that a ticket can wait for all that came before.
type queue[T any] struct {
	items []T
	taken int
}

func (q *queue[T]) end() int { return q.taken + len(q.items) }

func (q *queue[T]) take(most int) (items []T) {
	most = min(most, len(q.items))
	items, q.items, q.taken = q.items[:most], q.items[most:], q.taken+most
	if len(q.items) == 0 {
		q.items = nil
	}
	return items
}

type round struct {
	update   update
	payments []*book.Payment
}

func (p *publisher) publishPayment(payment *book.Payment) {
	if p.recipients.of(payment.Account) != nil {
		p.payments.items = append(p.payments.items, payment)
	}
}

func (p *publisher) publishPayments(r *recipient) {
	for _, payment := range r.Payments {
		if payment.Announced() {
			p.publishPayment(payment)
		}
	}
}

func (p *publisher) publishRecipient(r *recipient) {
	if !r.queued {
		r.queued, p.changed.items = true, append(p.changed.items, r)
	}
}

// publishAdded publishes a recipient that was just added, with its start and its payments.
func (p *publisher) publishAdded(r *recipient) {
	r.saveDue, p.shownState = true, syncing
	p.publishPayments(r)
	p.publishRecipient(r)
}

func (p *publisher) publishRemoval(r *recipient) {
	p.recipients.remove(r)
	p.removed = append(p.removed, r.number)
}

func (p *publisher) isRemoving(number int) bool {
	return slices.Contains(p.removed, number) || p.round != nil && slices.Contains(p.round.update.removed, number)
}

// idle reports whether every payment, and all that the book has queued, is stored.
func (p *publisher) idle() bool {
	return p.round == nil && len(p.payments.items)+len(p.book.Queued) == 0
}

// close stores what is left, and ends the waits that cannot be over by then.
func (p *publisher) close() {
	p.tickets.test(p.backlogFor)
	p.tickets.giveUp(&errClosed)
	p.closing = true
	p.saveAll()
}

// stop gives up all that is not stored. The tickets of a round that was out fail with it.
func (p *publisher) stop(why *fault.Error) {
	p.stopped = cmp.Or(p.stopped, why)
	if p.round != nil {
		p.tickets = append(p.round.update.settled, p.tickets...)
	}
	p.round, p.payments.items, p.changed.items, p.removed = nil, nil, nil, nil
}

func (p *publisher) saveAll() {
	for r := range p.recipients.all {
		if r.unsaved {
			r.saveDue = true
			p.publishRecipient(r)
		}
	}
	p.saveAt = p.clock.Now() + int64(savePause*p.recipients.count)
}

// backlogFor returns how far the queues must be worked through before a ticket that has just passed may settle.
func (p *publisher) backlogFor(t *ticket) position {
	if t.savesAll {
		p.saveAll()
	}
	return position{p.payments.end(), p.changed.end()}
}

func (p *publisher) hasBacklog() bool { return len(p.payments.items)+len(p.changed.items) > 0 }

// step starts a round if one is due. It reports whether the publisher has closed, and has nothing left to do.
func (p *publisher) step(summarize func() summary) (over bool) {
	if p.stopped != nil {
		p.showStopped(summarize())
		return p.closing
	}
	passed := p.tickets.test(p.backlogFor)
	urgent := passed || p.closing || len(p.payments.items)+len(p.removed)+len(p.book.Queued) > 0
	if p.round != nil || !urgent && !p.clock.Await(p.nextAt) {
		return false
	}
	if p.clock.Now() >= p.saveAt {
		p.saveAll()
	}
	p.startRound(summarize)
	p.nextAt = p.clock.Now() + roundPause
	if p.hasBacklog() {
		// The next round has a turn of its own.
		p.nextAt = p.clock.Now() + 1
		p.clock.Await(p.nextAt)
	}
	return p.closing && p.round == nil && !p.hasBacklog()
}

func (p *publisher) startRound(summarize func() summary) {
	next, write := &round{}, p.book.StartWrite()
	u := &next.update
	u.removed, p.removed = p.removed, nil
	for _, payment := range p.payments.take(paymentsARound) {
		if r := p.recipients.of(payment.Account); r != nil {
			payment.Save(&write)
			u.addPayment(payment, r.number)
			next.payments = append(next.payments, payment)
		}
	}
	if len(p.payments.items) == 0 {
		for _, r := range p.changed.take(recipientsARound) {
			p.takeRecipient(r, u, &write)
		}
	}
	u.settled = p.tickets.takeSettled(position{p.payments.taken, p.changed.taken})
	u.summary = summarize()
	if state := u.summary.state; (state == synced || state == incomplete) && (len(p.payments.items) > 0 || p.hasBacklog() && state != p.shownState) {
		u.summary.state = syncing
	}
	p.round, p.shownState = next, u.summary.state
	if len(write) > 0 {
		p.deliver(wire.Write, write)
	} else {
		p.written()
	}
}

func (p *publisher) takeRecipient(r *recipient, u *update, write *book.Changes) {
	r.queued = false
	if r.Removed {
		return
	}
	if r.saveDue && r.unsaved {
		p.book.SaveCoverage(r.Account, write)
		r.unsaved = false
	}
	r.saveDue = false
	u.addRecipient(r.Account, r.number)
}

// written shows the round whose write is over.
func (p *publisher) written() {
	done := p.round
	p.round = nil
	if done == nil {
		return
	}
	p.show(&done.update)
	for _, payment := range done.payments {
		p.onStored(payment)
	}
}

// showStopped shows the failure beside the figures that were last shown, since later ones were never stored.
func (p *publisher) showStopped(now summary) {
	u := update{summary: p.last, settled: p.tickets}
	u.summary.state, u.summary.failure, u.summary.warnings = failed, p.stopped, now.warnings
	for _, t := range p.tickets {
		t.err = p.stopped
	}
	p.tickets = nil
	p.show(&u)
}

func (p *publisher) show(u *update) {
	out := u.summary.encode()
	if summary := string(out.Close()); summary != p.shown || !u.empty() {
		p.shown, p.last = summary, u.summary
		p.deliver(wire.Update, u.encode(out))
	}
}
