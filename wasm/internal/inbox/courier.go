package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
)

// courier hands stored payments to the caller, one at a time, until each is acknowledged.
type courier struct {
	book       *book.Book
	recipients *recipients
	clock      *clock.Clock
	deliver    func(kind uint32, data []byte)
	// wanted is whether the caller has a handler.
	wanted bool
	// postponed reports whether a payment is about to gain something that the handler should see.
	postponed func(*book.Payment) bool

	// fresh have not been tried, and refused have. Both are in the order of their turns.
	fresh, refused []*parcel
	out            *parcel
	// failures counts those in a row, of any payments. A handler that is down is not run for each of thousands.
	failures int
	pauseEnd int64
	// reason is why the last one failed, and address which payment that was.
	reason, address string
}

type parcel struct {
	payment  *book.Payment
	failures int
	retryAt  int64
}

func (c *courier) enqueue(p *book.Payment) {
	if r := c.recipients.of(p.Account); !c.wanted || p.Handed || r == nil || r.passive || p.WithCourier {
		return
	}
	p.WithCourier, c.fresh = true, append(c.fresh, &parcel{payment: p})
}

func (c *courier) step() {
	for c.out == nil && len(c.fresh)+len(c.refused) > 0 && c.clock.Await(c.pauseEnd) {
		var next *parcel
		due := slices.IndexFunc(c.refused, func(p *parcel) bool { return c.clock.Await(p.retryAt) || isSettled(p.payment) })
		switch {
		case len(c.fresh) > 0 && (isSettled(c.fresh[0].payment) || !c.postponed(c.fresh[0].payment)):
			next, c.fresh = c.fresh[0], c.fresh[1:]
		case due >= 0:
			next = c.refused[due]
			c.refused = slices.Delete(c.refused, due, due+1)
		default:
			return
		}
		if p := next.payment; !isSettled(p) {
			c.out = next
			c.deliver(wire.Handover, p.AppendJSON(nil, c.recipients.of(p.Account).number))
		}
	}
}

// isSettled reports whether a payment is no longer owed, as when another writer has handed it over.
func isSettled(p *book.Payment) bool { return p.Handed || p.Account.Removed }

// finish takes the outcome of the handover that is out.
func (c *courier) finish(failed bool, reason string) {
	// After this many failures in a row, the handler is at fault and not a payment.
	const broken = 3
	p := c.out
	c.out = nil
	switch {
	case p == nil:
	case failed:
		p.failures, c.failures, c.reason, c.address = p.failures+1, c.failures+1, reason, p.payment.Address
		p.retryAt, c.refused = c.clock.Now()+pauseAfter(p.failures), append(c.refused, p)
		if c.failures >= broken && len(c.fresh) > 0 {
			c.pauseEnd = c.clock.Now() + pauseAfter(1)
		}
	default:
		c.failures = 0
		c.book.Hand(p.payment)
	}
}

func pauseAfter(failures int) int64 {
	const first, longest = 1000, 60_000
	return min(int64(first)<<min(failures-1, 6), longest)
}

// owed counts the payments that have not been acknowledged, if the caller wants them.
func (c *courier) owed() (count int) {
	if c.wanted {
		for r := range c.recipients.all {
			count += r.Unhanded
		}
	}
	return count
}

// warning holds while a payment that failed is still owed.
func (c *courier) warning() *fault.Warning {
	if len(c.refused) == 0 && (c.out == nil || c.out.failures == 0) {
		return nil
	}
	return &fault.Warning{Code: fault.HandoverFailed, Said: c.reason, Message: "the payment to " + c.address + " could not be handed over, and will be tried again: " + c.reason}
}
