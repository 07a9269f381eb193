package wants

import (
	"fmt"
	"math"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
)

// world is a tracker whose sources have the ledgers from 100 to 1000, and give whatever answers are set here.
type world struct {
	*Tracker
	t        *testing.T
	chain    Chain
	earliest dates.Earliest
	found    dates.Found
}

func (*world) Opened() bool                      { return true }
func (*world) TipKnown() bool                    { return true }
func (w *world) Earliest(bool) dates.Earliest    { return w.earliest }
func (w *world) FirstAt(int64, bool) dates.Found { return w.found }

func newWorld(t *testing.T) *world {
	w := &world{t: t, chain: Chain{Tip: 1000, HasNode: true, Wall: 5_000_000}, earliest: dates.Earliest{Ledger: 100, Done: true}}
	w.Tracker = New(book.New([]book.Contract{{ID: "CA"}}, "auto", [8]byte{}), w)
	return w
}

func (w *world) add(start book.Start) *Recipient {
	r := &Recipient{Account: &book.Account{}}
	r.StartAt(start)
	w.Add(r)
	return r
}

func (w *world) cover(r *Recipient, from, to uint32) {
	w.Step(w.chain)
	r.Cover(book.Spread(1, span.Span{From: from, To: to}))
	w.Reconsider(r)
}

func (w *world) expect(want string) {
	w.t.Helper()
	w.Step(w.chain)
	wanted := w.Wanted()
	got := describe(wanted[plan.Bulk].Any()) + "| " + describe(wanted[plan.Expiring].Any()) + describe(wanted[plan.Urgent].Any())
	if w.IsSyncing() {
		got += "syncing"
	}
	if got != want {
		w.t.Fatalf("%q, want %q", got, want)
	}
}

func describe(ledgers span.Set) (text string) {
	for _, each := range ledgers {
		text += fmt.Sprintf("%d-%d ", each.From, each.To)
	}
	return text
}

func TestWhatAnyRecipientLacksIsWanted(t *testing.T) {
	w := newWorld(t)
	early, late := w.add(book.Start{Earliest: true}), w.add(book.Start{Ledger: 901})
	w.expect("100-988 | 989-1000 syncing")
	w.cover(early, 100, 950)
	w.cover(late, 961, 1000)
	w.expect("901-988 | 989-1000 syncing")
	if want := float64(851+40) / (901 + 100); math.Abs(w.Progress()-want) > 1e-9 {
		t.Errorf("the progress is %v, want %v", w.Progress(), want)
	}
	w.Drop(early)
	w.expect("901-960 | syncing")
	late.Passive = true
	w.Reconsider(late)
	w.expect("| syncing")
}

func TestOnlyAFallFarBehindIsSyncingAgain(t *testing.T) {
	w := newWorld(t)
	w.cover(w.add(book.Start{Ledger: 900}), 900, 1000)
	w.expect("| ")
	w.chain.Tip = 1012
	w.expect("| 1001-1012 ")
	w.chain.Tip = 1013
	w.expect("1001-1001 | 1002-1013 syncing")
}

func TestAGapStaysWanted(t *testing.T) {
	w := newWorld(t)
	r := w.add(book.Start{Ledger: 50})
	w.cover(r, 100, 1000)
	gap := plan.Gap{Ledgers: span.Span{From: 50, To: 99}, Contracts: 1, Cause: plan.Unconfirmed}
	w.TakeGaps([]plan.Gap{gap})
	w.expect("50-99 | syncing")
	gap.Cause = plan.Unclaimed
	w.TakeGaps([]plan.Gap{gap})
	w.expect("50-99 | ")
	if w.Standing.Gap != gap.Ledgers || describe(r.Gaps) != "50-99 " || len(w.TakeChanged()) == 0 {
		t.Errorf("%+v, with the gaps %v", w.Standing, r.Gaps)
	}
}

func TestADateIsSearchedForThenEstimatedThenPlaced(t *testing.T) {
	w := newWorld(t)
	r := w.add(book.Start{Time: 7000})
	w.found = dates.Found{Ledger: 800}
	w.expect("800-988 | 989-1000 syncing")
	w.cover(r, 40, 1000)
	w.found = dates.Found{Ledger: 40, Floor: 40, Done: true}
	w.expect("| ")

	w.found = dates.Found{Ledger: 30, Done: true, Proved: true}
	w.expect("| ")
	w.chain.Revision++
	w.expect("30-39 | syncing")
	if r.dateState() != placed {
		t.Errorf("the start is %+v", r.Start)
	}
}

func TestNowIsCountedBackFromAProvedTip(t *testing.T) {
	w := newWorld(t)
	r := w.add(book.Start{})
	r.StartNow(w.chain.Wall)
	w.expect("| 989-1000 syncing")
	w.chain.Wall += 30_000
	w.chain.Reached = 1000
	w.expect("| 991-1000 syncing")
}

func TestAnEarlierDateFromAnotherWriterIsSearchedFor(t *testing.T) {
	w := newWorld(t)
	r := w.add(book.Start{})
	r.StartNow(w.chain.Wall)
	w.expect("| 989-1000 syncing")
	r.StartAt(book.Start{Time: 3000})
	w.found = dates.Found{Ledger: 600, Done: true, Proved: true}
	w.Reconsider(r)
	w.expect("600-988 | 989-1000 syncing")
}

func TestALateNowHasAMarginThatIsNoGap(t *testing.T) {
	const next, day = 1_000_000, 17_280
	for _, c := range []struct {
		seconds      int64
		oldest, want uint32
	}{
		{500, 1000, next - 101 - 2*day},
		{500, next - day, next - day + 8},
		{5 * 3 * day, next - day, next - 3*day - 1},
		{-1, 1000, 1008},
	} {
		if got := lateNow(c.seconds, next, c.oldest); got != c.want {
			t.Errorf("%+v: %d", c, got)
		}
	}
}

func TestAnEarliestStartSlidesByTenMinutesAndNoFurther(t *testing.T) {
	for retained, want := range map[uint32]string{220: "| ", 221: "100-220 | "} {
		w := newWorld(t)
		r := w.add(book.Start{Earliest: true})
		w.cover(r, retained, 1000)
		w.earliest.Ledger = retained
		w.TakeGaps([]plan.Gap{{Ledgers: span.Span{From: 100, To: retained - 1}, Contracts: 1, Cause: plan.Unclaimed, RetainedFrom: retained}})
		w.expect(want)
	}
}

func TestTheEdgeOfANodesWindowIsReadEarly(t *testing.T) {
	w := newWorld(t)
	w.chain.Oldest, w.chain.HasOnlyNodes = 100, true
	w.add(book.Start{Earliest: true})
	w.expect("361-988 | 100-360 989-1000 syncing")
}

func TestANewLedgerCostsNothingForAFinishedRecipient(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		w.cover(w.add(book.Start{Ledger: 900}), 900, 1000)
	}
	w.expect("| ")
	w.TakeChanged()
	w.chain.Tip++
	w.expect("| 1001-1001 ")
	if group, alone := w.Needs(span.Of(1001)); !group || len(alone)+len(w.roll.unfinished) > 0 {
		t.Errorf("the group is needed: %t, with %d more", group, len(alone))
	}
	w.CreditGroup(1, span.Of(1001))
	if w.expect("| "); w.Standing.Top != 1001 || w.Progress() != 1 || len(w.TakeChanged()) > 0 {
		t.Errorf("%+v", w.Standing)
	}
}
