package delivery

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
)

const minute = 60_000

// desk is a queue with a handler, which refuses every payment that is not paid.
type desk struct {
	*Queue
	account book.Account
	paid    map[*book.Payment]bool
	// runs has the ledger of each payment that was offered, and runsAt the times.
	runs   []uint32
	runsAt []int64
}

func newDesk() *desk {
	c := clock.New(1)
	c.Set(1)
	return &desk{Queue: New(c), paid: map[*book.Payment]bool{}}
}

func (d *desk) announce(ledger uint32, paid bool) *book.Payment {
	p := d.account.Announce(fmt.Sprint("G", len(d.account.Payments)), book.Announcement{ID: eventid.New(ledger, 1, 0, 0)})
	d.paid[p] = paid
	d.Add(Item{Payment: p})
	return p
}

func (d *desk) wait(ms int64) {
	for end := d.clock.Now() + ms; d.clock.Now() < end; d.clock.Set(d.clock.Wall() + 10) {
		for item, isDue := d.Next(nil); isDue; item, isDue = d.Next(nil) {
			p := item.Payment
			d.runs, d.runsAt = append(d.runs, p.LastLedger()), append(d.runsAt, d.clock.Now())
			if d.paid[p] {
				d.Accept().Payment.Handed = true
			} else {
				d.Refuse("not paid")
			}
		}
	}
}

func TestEachPaymentIsOfferedOnceInTheOrderThatItCame(t *testing.T) {
	d := newDesk()
	for _, ledger := range []uint32{7, 5, 9} {
		d.Add(Item{Payment: d.announce(ledger, true)})
	}
	d.wait(minute)
	if !slices.Equal(d.runs, []uint32{7, 5, 9}) || d.runsAt[2] != 0 || d.Warning() != nil {
		t.Errorf("%v at %v", d.runs, d.runsAt)
	}
}

func TestARefusedPaymentWaitsTwiceAsLongEachTime(t *testing.T) {
	d := newDesk()
	d.announce(7, false)
	d.wait(3*minute + 4000)
	if want := []int64{0, 1000, 3000, 7000, 15_000, 31_000, 63_000, 123_000, 183_000}; !slices.Equal(d.runsAt, want) {
		t.Errorf("it was offered at %v", d.runsAt)
	}
}

func TestAFloodOfRefusalsHoldsUpNoNewPayment(t *testing.T) {
	for _, after := range []int64{0, 1000, minute, 20 * minute} {
		d := newDesk()
		for i := range uint32(5000) {
			d.announce(1+i/100, false)
		}
		d.wait(after)
		real := d.announce(100, true)
		if d.wait(downSpacing + 10); !real.Handed {
			t.Errorf("after %d ms, a new payment had to wait", after)
		}
	}
}

func TestAHandlerThatIsDownIsSpared(t *testing.T) {
	d := newDesk()
	for i := range uint32(5000) {
		d.announce(1+i, false)
	}
	for range 30 {
		d.runs = nil
		if d.wait(minute); len(d.runs) > downAfter+minute/downSpacing {
			t.Fatalf("it ran %d times in a minute", len(d.runs))
		}
	}
	for p := range d.paid {
		d.paid[p] = true
	}
	d.wait(minute)
	if slices.ContainsFunc(d.account.Payments, func(p *book.Payment) bool { return !p.Handed }) {
		t.Error("once it was back, some payments were still owed")
	}
}

func TestANewPaymentMayAwaitItsFunds(t *testing.T) {
	d := newDesk()
	p := d.announce(7, true)
	if _, isDue := d.Next(lookups(true)); isDue {
		t.Error("it was offered with no funds")
	}
	if item, _ := d.Next(lookups(false)); item.Payment != p {
		t.Error("it was not offered with its funds")
	}
}

func TestTheWarningNamesNoAddressAndEndsWithTheDebt(t *testing.T) {
	d := newDesk()
	p := d.announce(77, false)
	d.wait(10)
	if said := d.Warning().Message; strings.Contains(said, p.Address) || !strings.Contains(said, "ledger 77") {
		t.Error(said)
	}
	p.Handed = true // at another writer
	if d.wait(minute); d.Warning() != nil || len(d.runs) != 1 {
		t.Errorf("%+v, after %v", d.Warning(), d.runs)
	}
}

func TestAWithdrawnPaymentIsOfferedOnlyOnceItIsAddedAgain(t *testing.T) {
	d := newDesk()
	out, waiting := d.announce(7, true), d.announce(8, true)
	d.Next(nil)
	d.Keep(func(*book.Account) bool { return false })
	d.Refuse("the tab has lost its lock")
	if d.wait(minute); len(d.runs) > 0 || d.Warning() != nil {
		t.Fatalf("%v, with %+v", d.runs, d.Warning())
	}
	d.Add(Item{Payment: out})
	d.Add(Item{Payment: waiting})
	if d.wait(minute); !slices.Equal(d.runs, []uint32{7, 8}) {
		t.Error(d.runs)
	}
}

// lookups is whether every figure is on its way.
type lookups bool

func (lookups) Renew(*book.Payment)         {}
func (l lookups) Awaits(*book.Payment) bool { return bool(l) }
