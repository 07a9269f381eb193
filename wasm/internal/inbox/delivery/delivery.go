// Package delivery offers stored payments to the caller, one at a time, until each is accepted.
//
// A payment that has never been tried goes before any that has. One that is refused waits on a schedule of its own.
package delivery

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
)

// These times are in milliseconds.
const (
	// A refused payment waits for firstPause, and twice as long after each further refusal, up to longestPause.
	firstPause   = 1000
	longestPause = 60_000
	// pauses is how many different pauses that makes.
	pauses = 7

	// After downAfter refusals in a row, the handler may be down. Runs are then at least downSpacing apart.
	downAfter   = 20
	downSpacing = 100
)

// Lookups give each offer of a payment a fresh figure of its funds.
type Lookups interface {
	Renew(*book.Payment)
	// Awaits reports whether a figure is on its way.
	Awaits(*book.Payment) bool
}

// Queue holds the payments that are owed.
type Queue struct {
	clock *clock.Clock
	// isQueued is set for each payment that has been added. It stays set once a payment is no longer owed.
	isQueued book.PaymentNotes[bool]

	// fresh have never been tried, and are in the order that they came.
	fresh []*parcel
	// refused has a list for each length of pause, so each list is in the order in which its parcels fall due.
	refused [pauses][]*parcel
	// out is the one that the handler has, or nil.
	out *parcel

	// refusalsInARow counts those of any payments since one was accepted.
	refusalsInARow int
	lastRefusal    refusal
}

type parcel struct {
	payment *book.Payment
	// ledger is that of its last announcement when it was added.
	ledger   uint32
	refusals int
	retryAt  int64
	// isRenewed means that a lookup has been asked for since it last fell due.
	isRenewed bool
	// isWithdrawn means that it is not to be tried again. The handler may still have it.
	isWithdrawn bool
}

type refusal struct {
	at     int64
	ledger uint32
	reason string
}

// isOwed is false once a payment has been accepted, perhaps at another writer, or its recipient removed.
func (p *parcel) isOwed() bool { return !p.payment.Handed && !p.payment.Account.Removed }

// New returns an empty queue.
func New(c *clock.Clock) *Queue { return &Queue{clock: c} }

// Add adds a payment that is stored, unless it has been added or accepted before.
func (q *Queue) Add(p *book.Payment) {
	if p.Handed {
		return
	}
	if isQueued := q.isQueued.Of(p); !*isQueued {
		*isQueued = true
		q.fresh = append(q.fresh, &parcel{payment: p, ledger: p.LastLedger()})
	}
}

// Keep withdraws the payments of all but some accounts. They can be added again.
func (q *Queue) Keep(isKept func(*book.Account) bool) {
	leave := func(p *parcel) bool {
		if !isKept(p.payment.Account) {
			p.isWithdrawn = true
			*q.isQueued.Of(p.payment) = false
		}
		return p.isWithdrawn
	}
	q.fresh = slices.DeleteFunc(q.fresh, leave)
	for level, parcels := range q.refused {
		q.refused[level] = slices.DeleteFunc(parcels, leave)
	}
	if q.out != nil && !q.out.isWithdrawn {
		leave(q.out)
	}
}

// Next returns the payment to offer now, or nil. The caller must then say whether it was accepted or refused.
// Unless lookups is nil, each offer waits for its figure.
func (q *Queue) Next(lookups Lookups) *book.Payment {
	q.fresh = fromFirstOwed(q.fresh)
	for level, parcels := range q.refused {
		q.refused[level] = fromFirstOwed(parcels)
	}
	if q.out != nil {
		return nil
	}
	q.out = q.takeFresh(lookups)
	if q.out == nil {
		q.out = q.takeRefused(lookups)
	}
	if q.out == nil {
		return nil
	}
	return q.out.payment
}

func fromFirstOwed(parcels []*parcel) []*parcel {
	for len(parcels) > 0 && !parcels[0].isOwed() {
		parcels = parcels[1:]
	}
	return parcels
}

func (q *Queue) seemsDown() bool { return q.refusalsInARow >= downAfter }

// mayRun reports whether the handler may be run now. If it seems to be down, a payment that it has often refused waits longer.
func (q *Queue) mayRun(refusals int) bool {
	return !q.seemsDown() || q.clock.Await(q.lastRefusal.at+downSpacing*int64(1+min(refusals, pauses)))
}

func (q *Queue) takeFresh(lookups Lookups) *parcel {
	if len(q.fresh) == 0 || !q.mayRun(0) {
		return nil
	}
	// A handler that refuses a flood of unpaid announcements looks just like one that is down. A new payment must not wait for that flood.
	at := 0
	if q.seemsDown() {
		at = newestOwed(q.fresh)
	}
	next := q.fresh[at]
	if lookups != nil && lookups.Awaits(next.payment) {
		return nil
	}
	if at == 0 {
		q.fresh = q.fresh[1:]
	} else {
		q.fresh = slices.Delete(q.fresh, at, at+1)
	}
	return next
}

// newestOwed is for a list whose first parcel is owed.
func newestOwed(parcels []*parcel) (at int) {
	for i, p := range parcels {
		if p.ledger >= parcels[at].ledger && p.isOwed() {
			at = i
		}
	}
	return at
}

// takeRefused takes the parcel that has been refused least often, of those that are due.
func (q *Queue) takeRefused(lookups Lookups) *parcel {
	for level, parcels := range q.refused {
		isDue := len(parcels) > 0 && q.clock.Await(parcels[0].retryAt) && q.mayRun(parcels[0].refusals)
		if isDue && (lookups == nil || q.hasFreshFigure(parcels, lookups)) {
			q.refused[level] = parcels[1:]
			return parcels[0]
		}
	}
	return nil
}

// hasFreshFigure reports whether the first of some refused parcels, which is due, has been looked up since.
// Those behind it that are due share its lookup, so that a flood of refusals does not cost a request each.
func (q *Queue) hasFreshFigure(parcels []*parcel, lookups Lookups) bool {
	const together = 50
	if !parcels[0].isRenewed {
		for _, p := range parcels[:min(len(parcels), together)] {
			if p.retryAt <= q.clock.Now() {
				p.isRenewed = true
				lookups.Renew(p.payment)
			}
		}
	}
	return !lookups.Awaits(parcels[0].payment)
}

// Accept says that the handler has accepted the payment that it had, and returns that. It returns nil if it had none.
func (q *Queue) Accept() *book.Payment {
	accepted := q.out
	if accepted == nil {
		return nil
	}
	q.out = nil
	q.refusalsInARow = 0
	return accepted.payment
}

// Refuse says that the handler has failed on the payment that it had.
func (q *Queue) Refuse(reason string) {
	p := q.out
	q.out = nil
	if p == nil || p.isWithdrawn {
		return
	}
	q.refusalsInARow++
	q.lastRefusal = refusal{at: q.clock.Now(), ledger: p.ledger, reason: reason}

	level := min(p.refusals, pauses-1)
	p.refusals++
	p.isRenewed = false
	p.retryAt = q.clock.Now() + min(int64(firstPause)<<level, longestPause)
	q.refused[level] = append(q.refused[level], p)
}

// Warning holds while a payment that was refused is still owed. Warnings reach logs, so it names no address.
func (q *Queue) Warning() *fault.Warning {
	anyRefused := q.out != nil && q.out.refusals > 0
	for _, parcels := range q.refused {
		anyRefused = anyRefused || len(parcels) > 0
	}
	if !anyRefused {
		return nil
	}
	last := q.lastRefusal
	return &fault.Warning{Code: fault.HandoverFailed, Said: last.reason,
		Message: "the payment that was announced in ledger " + text.Int(last.ledger) + " could not be handed over, and will be tried again: " + last.reason}
}
