// Package delivery offers stored payments or transfers to the caller, one at a time, until each is accepted.
//
// An item that has never been tried goes before any that has. One that is refused waits on a schedule of its own.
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
	// A refused item waits for firstPause, and twice as long after each further refusal, up to longestPause.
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

// Item is a payment, or one of its transfers.
type Item struct {
	Payment *book.Payment
	// Transfer is nil if the item is the payment itself.
	Transfer *book.Row
}

// IsOwed is false once an item has been accepted, perhaps at another writer, or its recipient removed.
func (i Item) IsOwed() bool {
	isHanded := i.Payment.Handed
	if i.Transfer != nil {
		isHanded = i.Transfer.Handed
	}
	return !isHanded && !i.Payment.Account.Removed
}

// Queue holds the items that are owed to one handler. They are all payments, or all transfers.
type Queue struct {
	clock *clock.Clock
	// A payment that has been added is marked in the first of these, and a transfer in the second. The mark stays once it is no longer owed.
	queuedPayments  book.PaymentNotes[bool]
	queuedTransfers book.PaymentNotes[book.Notes[bool]]

	// fresh have never been tried, and are in the order that they came.
	fresh []*parcel
	// refused has a list for each length of pause, so each list is in the order in which its parcels fall due.
	refused [pauses][]*parcel
	// out is the one that the handler has, or nil.
	out *parcel

	// refusalsInARow counts those of any items since one was accepted.
	refusalsInARow int
	lastRefusal    refusal
}

type parcel struct {
	Item
	// ledger is the transfer's, or that of the payment's last announcement when it was added.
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
	of     *parcel
	reason string
}

// New returns an empty queue.
func New(c *clock.Clock) *Queue { return &Queue{clock: c} }

func (q *Queue) isQueued(item Item) *bool {
	if item.Transfer == nil {
		return q.queuedPayments.Of(item.Payment)
	}
	return q.queuedTransfers.Of(item.Payment).At(item.Transfer.Index)
}

// Add adds an item that is stored, unless it has been added or accepted before.
func (q *Queue) Add(item Item) {
	if !item.IsOwed() || *q.isQueued(item) {
		return
	}
	*q.isQueued(item) = true
	added := &parcel{Item: item, ledger: item.Payment.LastLedger()}
	if item.Transfer != nil {
		added.ledger = item.Transfer.Decode().Ledger
	}
	q.fresh = append(q.fresh, added)
}

// Keep withdraws the items of all but some accounts. They can be added again.
func (q *Queue) Keep(isKept func(*book.Account) bool) {
	leave := func(p *parcel) bool {
		if !isKept(p.Payment.Account) {
			p.isWithdrawn = true
			*q.isQueued(p.Item) = false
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

// Next returns the item to offer now, if one is due. The caller must then say whether it was accepted or refused.
// Unless lookups is nil, each offer waits for its figure.
func (q *Queue) Next(lookups Lookups) (_ Item, isDue bool) {
	q.fresh = fromFirstOwed(q.fresh)
	for level, parcels := range q.refused {
		q.refused[level] = fromFirstOwed(parcels)
	}
	if q.out != nil {
		return Item{}, false
	}
	q.out = q.takeFresh(lookups)
	if q.out == nil {
		q.out = q.takeRefused(lookups)
	}
	if q.out == nil {
		return Item{}, false
	}
	return q.out.Item, true
}

func fromFirstOwed(parcels []*parcel) []*parcel {
	for len(parcels) > 0 && !parcels[0].IsOwed() {
		parcels = parcels[1:]
	}
	return parcels
}

func (q *Queue) seemsDown() bool { return q.refusalsInARow >= downAfter }

// mayRun reports whether the handler may be run now. If it seems to be down, an item that it has often refused waits longer.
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
	if lookups != nil && lookups.Awaits(next.Payment) {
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
		if p.ledger >= parcels[at].ledger && p.IsOwed() {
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
				lookups.Renew(p.Payment)
			}
		}
	}
	return !lookups.Awaits(parcels[0].Payment)
}

// Accept says that the handler has accepted the item that it had, and returns that.
func (q *Queue) Accept() Item {
	accepted := q.out
	q.out = nil
	q.refusalsInARow = 0
	return accepted.Item
}

// Refuse says that the handler has failed on the item that it had.
func (q *Queue) Refuse(reason string) {
	p := q.out
	q.out = nil
	if p.isWithdrawn {
		return
	}
	q.refusalsInARow++
	q.lastRefusal = refusal{at: q.clock.Now(), of: p, reason: reason}

	level := min(p.refusals, pauses-1)
	p.refusals++
	p.isRenewed = false
	p.retryAt = q.clock.Now() + min(int64(firstPause)<<level, longestPause)
	q.refused[level] = append(q.refused[level], p)
}

// Warning holds while an item that was refused is still owed. Warnings reach logs, so it names no address.
func (q *Queue) Warning() *fault.Warning {
	anyRefused := q.out != nil && q.out.refusals > 0
	for _, parcels := range q.refused {
		anyRefused = anyRefused || len(parcels) > 0
	}
	if !anyRefused {
		return nil
	}
	last := q.lastRefusal
	subject := "the payment that was announced in ledger "
	if last.of.Transfer != nil {
		subject = "a transfer of ledger "
	}
	return &fault.Warning{Code: fault.HandoverFailed, Said: last.reason,
		Message: subject + text.Int(last.of.ledger) + " could not be handed over, and will be tried again: " + last.reason}
}
