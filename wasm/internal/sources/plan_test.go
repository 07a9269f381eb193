package sources_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/sourcetest"
)

func ordered(t *testing.T, order span.Order, list ...*sourcetest.Source) script {
	return opened(t, sources.Config{Order: order}, list...)
}

var causeNames = map[plan.GapCause]string{
	plan.Unconfirmed: "unconfirmed", plan.Unreachable: "unreachable", plan.Unreadable: "unreadable", plan.Unclosed: "unclosed", plan.Unclaimed: "unclaimed",
}

func (s script) hasGaps(want ...string) {
	s.t.Helper()
	var got []string
	for _, gap := range s.Status().Gaps {
		got = append(got, sourcetest.Format(gap.Ledgers)+" "+causeNames[gap.Cause])
	}
	expect(s.t, strings.Join(got, ", "), strings.Join(want, ", "))
}

// halfway is a reply that proves some ledgers, and ends inside the next.
func halfway(from, to uint32) source.Outcome {
	draft := &source.Draft{Ledger: to + 1, Parts: []*event.Part{{Ledgers: ledgers(to+1, to+1)}}}
	return source.Outcome{Page: &source.Page{Ledgers: ledgers(from, to)}, Draft: draft}
}

func TestOldestFirst(t *testing.T) {
	s := bounded(t, node("node", 1, 100))
	s.Want(ledgers(1, 25), ledgers(51, 55))
	s.Expect("node read 1-10", "node read 11-20")
	s.Reply("node read 11-20")
	s.Expect("proved 11-20", "node read 21-25")
	s.Serve()
	s.Expect("proved 1-10", "node read 51-55", "proved 21-25", "proved 51-55")
}

func TestNewestFirst(t *testing.T) {
	s := ordered(t, span.NewestFirst, node("node", 1, 100))
	s.Want(ledgers(1, 25), ledgers(51, 55))
	s.Expect("node read 51-55", "node read 16-25")
	s.Want(ledgers(1, 25), ledgers(51, 55), ledgers(99, 100)) // a new tip goes ahead of history
	s.Serve()
	s.ExpectOnly("read", "node read 99-100", "node read 6-15", "node read 1-5")
}

func TestEachLedgerGoesToTheCheapestSourceThatHasIt(t *testing.T) {
	for order, want := range map[span.Order][]string{
		span.OldestFirst: {"archive read 1-4", "files read 5-12", "node read 13-20"},
		span.NewestFirst: {"node read 13-20", "files read 5-12", "archive read 1-4"},
	} {
		s := ordered(t, order, archive("archive", 1, 20), node("node", 9, 20), files("files", 5, 12))
		s.Want(ledgers(1, 20))
		s.Expect(want...)
	}
}

func TestUrgentLedgersComeFromANodeInASlotOfTheirOwn(t *testing.T) {
	live := node("node", 1, 100)
	live.Kind.Slots = fetch.Depth{First: 3}
	s := ordered(t, span.NewestFirst, files("files", 95, 100), live)
	history := plan.Want{Ledgers: span.Set{ledgers(1, 90)}, Contracts: 1}
	s.Submit(history, plan.Want{Contracts: 1, Priority: plan.Urgent})
	s.Tick()
	s.Expect("node read 81-90", "node read 71-80")
	s.Demand.Backlog.Pages = 100
	s.Submit(history, plan.Want{Ledgers: span.Set{ledgers(98, 100)}, Contracts: 1, Priority: plan.Urgent})
	s.Tick()
	s.Expect("node read 98-100")
}

func TestWithOneSlotEachKindOfRequestHasItsTurn(t *testing.T) {
	live := node("node", 1, 100)
	live.Kind.Slots = fetch.Depth{First: 1}
	s := ordered(t, span.NewestFirst, live)
	s.Submit(plan.Want{Ledgers: span.Set{ledgers(1, 20)}, Contracts: 1}, plan.Want{Ledgers: span.Set{ledgers(81, 100)}, Contracts: 1, Priority: plan.Urgent})
	s.Refresh()
	s.Tick()
	s.Serve()
	s.ExpectOnly("node", "node read 91-100", "node read 11-20", "node window", "node read 81-90", "node read 1-10")
}

func TestTheSameLedgersMayBeWantedForOtherContracts(t *testing.T) {
	s := bounded(t, node("node", 1, 100))
	s.Submit(plan.Want{Ledgers: span.Set{ledgers(1, 10)}, Contracts: 0b10}, plan.Want{Ledgers: span.Set{ledgers(6, 10)}, Contracts: 0b101})
	s.Tick()
	s.Expect("node read 1-10 for contracts 10", "node read 6-10 for contracts 101")
	s.Submit(plan.Want{Ledgers: span.Set{ledgers(6, 10)}, Contracts: 0b101})
	s.Expect("cancel node read 1-10 for contracts 10")
}

func TestLedgersKnownToBeEmptyNeedNoCall(t *testing.T) {
	listed := files("files", 1, 100)
	listed.Empty = ledgers(1, 95)
	s := bounded(t, listed)
	s.Want(ledgers(1, 100))
	s.Expect("files read 96-100", "skipped 95", "proved 1-95")
}

func TestWhatAReplyLeavesUnprovedIsAskedForAgain(t *testing.T) {
	s := bounded(t, node("node", 1, 100))
	s.Want(ledgers(1, 10))
	s.ReplyWith("node read 1-10", source.Outcome{Page: &source.Page{Ledgers: ledgers(4, 6)}})
	s.Expect("node read 1-10", "proved 4-6", "node read 1-3", "node read 7-10")
}

func TestARequestThatWasTooMuchIsCutToAQuarter(t *testing.T) {
	for order, want := range map[span.Order][]string{
		span.OldestFirst: {"node read 1-8", "node read 1-2", "node read 3-8"},
		span.NewestFirst: {"node read 1-8", "node read 7-8", "node read 1-6"},
	} {
		s := ordered(t, order, node("node", 1, 100))
		s.Want(ledgers(1, 8))
		s.ReplyWith("node read 1-8", source.Outcome{Trouble: source.Trouble{Cure: source.Shrink}})
		s.Expect(want...)
	}
}

func TestOnlySeveralFailuresTurnToADearerSource(t *testing.T) {
	cheap := files("files", 1, 10)
	s := bounded(t, cheap, node("node", 1, 10))
	cheap.Trouble = sourcetest.Busy
	s.Want(ledgers(1, 10))
	s.Wait(second)
	s.ExpectOnly("1-10", "files read 1-10", "files read 1-10", "files read 1-10", "node read 1-10", "proved 1-10")
}

func TestAFullBacklogLetsThroughOnlyWhatTheSinkAwaits(t *testing.T) {
	for _, full := range []plan.Backlog{{Pages: 6, Awaits: 1}, {Bytes: 2 << 20, Awaits: 1}} {
		s := bounded(t, node("node", 1, 100))
		s.Demand.Backlog = full
		s.Want(ledgers(1, 20))
		s.Wait(60 * second)
		s.Expect("node read 1-10", "proved 1-10")
		expect(t, s.Status().Stall.Since, s.Clock.Now()) // waiting for the sink is no stall
		s.Demand.Backlog = plan.Backlog{}
		s.Tick()
		s.Expect("node read 11-20")
	}
}

func TestLedgersThatAreNoLongerWantedAreNotFetched(t *testing.T) {
	s := bounded(t, node("node", 1, 100))
	s.Want(ledgers(1, 40))
	s.Want(ledgers(1, 4), ledgers(34, 40))
	s.Expect("node read 1-10", "node read 11-20", "cancel node read 11-20", "node read 34-40")
	// A call that is still in flight is not doubled, and what it leaves is asked for only as far as it is wanted.
	s.Want(ledgers(1, 6), ledgers(34, 40))
	s.next("node read 1-10", busy)
	s.Wait(second)
	s.ExpectOnly("read", "node read 1-6")
}

func TestADraft(t *testing.T) {
	const resumed = "node read 5-10 with a draft of 5"
	start := func(t *testing.T, others ...*sourcetest.Source) (script, *sourcetest.Source) {
		first := node("node", 1, 100)
		s := bounded(t, append(others, first)...)
		s.Want(ledgers(1, 10))
		s.ReplyWith("node read 1-10", halfway(1, 4))
		s.Expect("node read 1-10", "proved 1-4", resumed)
		return s, first
	}
	t.Run("is finished by its own source", func(t *testing.T) {
		s, _ := start(t)
		s.ReplyWith(resumed, source.Outcome{Page: &source.Page{Ledgers: ledgers(5, 10)}, TookDraft: true})
		s.Expect("proved 5-10")
	})
	t.Run("outlasts a failure and a reply that proves nothing", func(t *testing.T) {
		s, _ := start(t)
		s.ReplyWith(resumed, source.Outcome{Trouble: source.Trouble{Cure: source.Again}})
		s.ReplyWith(resumed, source.Outcome{})
		s.Expect(resumed, resumed)
	})
	t.Run("is discarded when another source gives the whole ledger", func(t *testing.T) {
		s, first := start(t, archive("archive", 1, 100))
		first.Ledgers = span.Set{ledgers(6, 100)}
		s.Serve()
		s.Expect("archive read 5-5 with a draft of 5", "node read 6-10", "discard 5-5", "proved 5-5", "proved 6-10")
	})
	t.Run("is discarded with a reply of another chain", func(t *testing.T) {
		s, _ := start(t)
		parts := []*event.Part{{Ledgers: ledgers(5, 5)}, {Ledgers: ledgers(5, 10)}}
		s.ReplyWith(resumed, source.Outcome{Page: &source.Page{Ledgers: ledgers(5, 10), Parts: parts}, TookDraft: true, Times: []event.Mark{{Ledger: 5, Time: laterChain(5)}}})
		s.Wait(second)
		s.ExpectOnly("5", "discard 5-5", "discard 5-10", "node read 5-10", "proved 5-10")
	})
	t.Run("is discarded with a ledger that is no longer wanted", func(t *testing.T) {
		s, _ := start(t)
		s.Want()
		s.Expect("cancel "+resumed, "discard 5-5")
	})
	t.Run("stays with its ledger when the newest go first", func(t *testing.T) {
		s := ordered(t, span.NewestFirst, node("node", 1, 100))
		s.Want(ledgers(1, 10))
		s.ReplyWith("node read 1-10", halfway(1, 4))
		s.ReplyWith(resumed, source.Outcome{Trouble: source.Trouble{Cure: source.Shrink}})
		s.Expect("node read 1-10", "proved 1-4", resumed, "node read 10-10", "node read 5-9 with a draft of 5")
	})
}

func TestGapsDoNotStopTheRestAndAreConfirmedByAskingAgain(t *testing.T) {
	s := bounded(t, files("files", 5, 10), node("node", 21, 30))
	s.Want(ledgers(1, 35))
	s.hasGaps("1-4 unconfirmed", "11-20 unconfirmed", "31-35 unconfirmed")
	s.Serve()
	s.ExpectOnly("proved", "proved 5-10", "proved 21-30")
	s.hasGaps("1-4 unclaimed", "11-20 unclaimed", "31-35 unclosed")
	expect(t, s.Status().Gaps[1].RetainedFrom, 21)
}

func TestOneShortWindowIsNoGap(t *testing.T) {
	live := node("node", 50, 100)
	s := bounded(t, live)
	live.Ledgers = span.Set{ledgers(1, 100)}
	s.Want(ledgers(1, 10))
	s.Serve()
	s.Expect("node window", "node read 1-10", "proved 1-10")
}

func TestAGapIsFilledOnceTheFilesHaveIt(t *testing.T) {
	growing := files("files", 1, 10)
	s := opened(t, sources.Config{Follows: true}, growing, node("node", 21, 30))
	s.Want(ledgers(11, 20))
	s.Wait(60 * second)
	s.hasGaps("11-20 unclaimed")
	if asked := len(s.TakeLog("files window")); asked > 5 {
		t.Errorf("the files were asked %d times in a minute", asked)
	}
	growing.Ledgers = span.Set{ledgers(1, 20)}
	s.Wait(60 * second)
	s.hasGaps()
	s.ExpectOnly("proved", "proved 11-20")
}

func TestAFileThatStaysAbsent(t *testing.T) {
	const read = "files read 1-10"
	start := func(t *testing.T, others ...*sourcetest.Source) script {
		emptied := files("files", 1, 10)
		s := bounded(t, append(others, emptied)...)
		emptied.Ledgers = nil
		s.Want(ledgers(1, 10))
		s.Wait(second)
		return s
	}
	alone := start(t)
	alone.Expect(read, read, read)
	alone.hasGaps("1-10 unreadable")
	alone.are("usable")

	helped := start(t, node("node", 1, 10))
	helped.Expect(read, read, read, "node read 1-10", "proved 1-10")
	helped.warns("source_skipped: trying node: cannot read ledgers 1 to 10 from files: no such file. Repair the source, or use another")
}

func TestAFileThatIsNewMayBeOnItsWay(t *testing.T) {
	growing := files("files", 1, 10)
	s := following(t, growing)
	growing.Ledgers = span.Set{ledgers(1, 20)}
	s.next("files window")
	s.Want(ledgers(11, 20))
	for range 10 {
		s.next("files read 11-20", source.Outcome{Trouble: source.Trouble{Cure: source.Absent}})
		s.hasGaps()
	}
	s.next("files read 11-20")
	s.ExpectOnly("proved", "proved 11-20")
}

func TestAGapWaitsForASourceThatMightHaveIt(t *testing.T) {
	late := files("files", 1, 10)
	late.Silent = true
	s := bounded(t, late, node("node", 11, 20))
	s.Want(ledgers(1, 5), ledgers(11, 20))
	s.Serve()
	s.ExpectOnly("proved", "proved 11-20")
	s.hasGaps("1-5 unconfirmed")
	s.Wait(5 * second)
	s.hasGaps("1-5 unreachable")
	late.Silent = false
	s.Wait(5 * second)
	s.ExpectOnly("proved", "proved 1-5")
}

func TestFirstGap(t *testing.T) {
	s := bounded(t, files("files", 5, 10), node("node", 21, 30))
	for _, c := range []struct {
		wanted span.Set
		want   string
	}{
		{span.Set{ledgers(5, 10), ledgers(21, 30)}, ""},
		{span.Set{ledgers(2, 8)}, "no source has ledgers 2 to 4. The first ledger that any source has is 5"},
		{span.Set{ledgers(5, 6), ledgers(9, 30)}, "node no longer retains ledgers 11 to 20: its oldest is 21. The first ledger that any source has is 5"},
		{span.Set{ledgers(25, 40)}, "no source has ledgers 31 to 40 yet: the latest is 30. Scan up to that one, or follow the chain"},
	} {
		var got string
		if gap, found := s.FirstGap(c.wanted); found {
			got = s.Explain(gap).Message
		}
		expect(t, got, c.want)
	}
	expect(t, fmt.Sprint(s.Held(ledgers(8, 25))), fmt.Sprint(span.Set{ledgers(8, 10), ledgers(21, 25)}))
}
