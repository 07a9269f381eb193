package plan

import (
	"fmt"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/sourcetest"
)

var node, files, archive, ledgers = sourcetest.Node, sourcetest.Files, sourcetest.Archive, sourcetest.Span

// script is a planner whose sink writes to the world's log.
type script struct {
	*sourcetest.World
	*Planner
	backlog Backlog
}

func newScript(t *testing.T, order span.Order, sources ...*sourcetest.Source) *script {
	s := &script{World: sourcetest.NewWorld(t, sources...)}
	s.Serve()
	s.TakeLog("")
	s.Planner = New(Config{Caller: s.Caller, Asker: s.Asker, Parts: s, Sink: s, Order: order})
	s.World.Step = func() {
		for s.Planner.Step(s.backlog) {
		}
	}
	return s
}

func (s *script) want(wanted ...span.Span) {
	for _, each := range wanted {
		s.Want(each)
	}
	s.Tick()
}

func (s *script) Proved(page *source.Page) {
	if page.Skipped > 0 {
		s.Log(fmt.Sprint("skipped ", page.Skipped))
	}
	s.Log("proved " + sourcetest.Format(page.Ledgers))
}

func (s *script) Slid(slid span.Span, _ *fault.Error) { s.Log("slid " + sourcetest.Format(slid)) }

func (s *script) Lost(lost span.Span, why *fault.Error) {
	s.Log("lost " + sourcetest.Format(lost) + ": " + why.Code)
}

func (s *script) Changed(*event.Part) {}

func (s *script) Discard(part *event.Part) { s.Log("discard " + sourcetest.Format(part.Ledgers)) }

// halfway is a reply that proves some ledgers, and ends inside the next.
func halfway(from, to uint32) source.Outcome {
	draft := &source.Draft{Ledger: to + 1, Parts: []*event.Part{{Ledgers: ledgers(to+1, to+1)}}}
	return source.Outcome{Page: &source.Page{Ledgers: ledgers(from, to)}, Draft: draft}
}

func TestOldestFirst(t *testing.T) {
	s := newScript(t, span.OldestFirst, node("node", 1, 100))
	s.want(ledgers(51, 55), ledgers(1, 15), ledgers(16, 25))
	s.Expect("node read 1-10", "node read 11-20")
	s.Reply("node read 11-20")
	s.Expect("proved 11-20", "node read 21-25")
	s.Serve()
	s.Expect("proved 1-10", "node read 51-55", "proved 21-25", "proved 51-55")
}

func TestNewestFirst(t *testing.T) {
	s := newScript(t, span.NewestFirst, node("node", 1, 100))
	s.want(ledgers(1, 25), ledgers(51, 55))
	s.Expect("node read 51-55", "node read 16-25")
	s.want(ledgers(99, 100)) // a new tip goes ahead of history
	s.Serve()
	s.ExpectOnly("read", "node read 99-100", "node read 6-15", "node read 1-5")
}

func TestEachLedgerGoesToTheCheapestSourceThatHasIt(t *testing.T) {
	for order, want := range map[span.Order][]string{
		span.OldestFirst: {"archive read 1-4", "files read 5-12", "node read 13-20"},
		span.NewestFirst: {"node read 13-20", "files read 5-12", "archive read 1-4"},
	} {
		s := newScript(t, order, archive("archive", 1, 20), node("node", 9, 20), files("files", 5, 12))
		s.want(ledgers(1, 20))
		s.Expect(want...)
	}
}

func TestLedgersKnownToBeEmptyNeedNoCall(t *testing.T) {
	listed := files("files", 1, 100)
	listed.Empty = ledgers(1, 95)
	s := newScript(t, span.OldestFirst, listed)
	s.want(ledgers(1, 100))
	s.Expect("skipped 95", "proved 1-95", "files read 96-100")
}

func TestWhatAReplyLeavesUnprovedIsAskedForAgain(t *testing.T) {
	s := newScript(t, span.OldestFirst, node("node", 1, 100))
	s.want(ledgers(1, 10))
	s.ReplyWith("node read 1-10", source.Outcome{Page: &source.Page{Ledgers: ledgers(4, 6)}})
	s.Expect("node read 1-10", "proved 4-6", "node read 1-3", "node read 7-10")
}

func TestARequestThatWasTooMuchIsCutToAQuarter(t *testing.T) {
	for order, want := range map[span.Order][]string{
		span.OldestFirst: {"node read 1-8", "node read 1-2", "node read 3-8"},
		span.NewestFirst: {"node read 1-8", "node read 7-8", "node read 1-6"},
	} {
		s := newScript(t, order, node("node", 1, 100))
		s.want(ledgers(1, 8))
		s.ReplyWith("node read 1-8", source.Outcome{Trouble: source.Trouble{Cure: source.Shrink}})
		s.Expect(want...)
	}
}

func TestOnlySeveralFailuresTurnToADearerSource(t *testing.T) {
	cheap := files("files", 1, 10)
	s := newScript(t, span.OldestFirst, cheap, node("node", 1, 10))
	cheap.Trouble = sourcetest.Busy
	s.want(ledgers(1, 10))
	s.Wait(1000)
	s.Expect("files read 1-10", "files read 1-10", "files read 1-10", "node read 1-10", "proved 1-10")
}

func TestAFullBacklogLetsThroughOnlyWhatTheSinkAwaits(t *testing.T) {
	for _, full := range []Backlog{{Pages: 6, Awaits: 1}, {Bytes: 2 << 20, Awaits: 1}} {
		s := newScript(t, span.OldestFirst, node("node", 1, 100))
		s.backlog = full
		s.want(ledgers(1, 20))
		s.Serve()
		s.Expect("node read 1-10", "proved 1-10")
		if s.Status().Trying {
			t.Error("waiting for the sink counts as waiting for a source")
		}
		s.backlog = Backlog{}
		s.Tick()
		s.Expect("node read 11-20")
	}
}

func TestAbandon(t *testing.T) {
	s := newScript(t, span.OldestFirst, node("node", 1, 100))
	s.want(ledgers(1, 40))
	s.Abandon(ledgers(5, 33))
	s.Expect("node read 1-10", "node read 11-20", "cancel node read 11-20")
	s.Serve()
	s.Expect("proved 1-10", "node read 34-40", "proved 34-40")
}

func TestADraft(t *testing.T) {
	const resumed = "node read 5-10 with a draft of 5"
	start := func(t *testing.T, others ...*sourcetest.Source) (*script, *sourcetest.Source) {
		first := node("node", 1, 100)
		s := newScript(t, span.OldestFirst, append(others, first)...)
		s.want(ledgers(1, 10))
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
	t.Run("is discarded with a ledger that is lost", func(t *testing.T) {
		s, first := start(t)
		first.Ledgers = span.Set{ledgers(6, 100)}
		s.Reply(resumed)
		s.Expect("discard 5-5", "lost 5-5: not_retained", "node read 6-10")
	})
	t.Run("is discarded with a ledger that is abandoned", func(t *testing.T) {
		s, _ := start(t)
		s.Abandon(ledgers(5, 10))
		s.Expect("cancel "+resumed, "discard 5-5")
	})
	t.Run("stays with its ledger when the newest go first", func(t *testing.T) {
		s := newScript(t, span.NewestFirst, node("node", 1, 100))
		s.want(ledgers(1, 10))
		s.ReplyWith("node read 1-10", halfway(1, 4))
		s.ReplyWith(resumed, source.Outcome{Trouble: source.Trouble{Cure: source.Shrink}})
		s.Expect("node read 1-10", "proved 1-4", resumed, "node read 10-10", "node read 5-9 with a draft of 5")
	})
}

func TestTheStartSlidesWithAWindow(t *testing.T) {
	live := node("node", 1, 100)
	s := newScript(t, span.OldestFirst, live)
	s.KeepFrom = 20
	s.want(ledgers(1, 10))
	slideTo := func(oldest uint32, call string) {
		s.TakeLog("")
		live.Ledgers = span.Set{ledgers(oldest, 100)}
		s.Reply(call)
	}
	slideTo(3, "node read 1-10")
	s.Expect("slid 1-2", "node read 3-10")
	slideTo(5, "node read 3-10") // it slid during a call, so the next aims further in
	s.Expect("slid 3-8", "node read 9-10")
	slideTo(21, "node read 9-10") // past KeepFrom
	s.Expect("lost 9-10: not_retained")
}

func TestTheStartSlidesWhenTheNewestGoFirst(t *testing.T) {
	s := newScript(t, span.NewestFirst, node("node", 11, 100))
	s.KeepFrom = 100
	s.want(ledgers(1, 20))
	s.Expect("node read 11-20", "slid 1-10")
}

func TestLostLedgersDoNotStopTheRest(t *testing.T) {
	for order, want := range map[span.Order][]string{
		span.OldestFirst: {"lost 1-4: missing_ledgers", "files read 5-10", "lost 11-20: not_retained", "node read 21-30", "lost 31-35: missing_ledgers"},
		span.NewestFirst: {"lost 31-35: missing_ledgers", "node read 21-30", "lost 11-20: not_retained", "files read 5-10", "lost 1-4: missing_ledgers"},
	} {
		s := newScript(t, order, files("files", 5, 10), node("node", 21, 30))
		s.want(ledgers(1, 35))
		s.Expect(want...)
	}
}

func TestAFileThatStaysAbsent(t *testing.T) {
	const read = "files read 1-10"
	start := func(t *testing.T, others ...*sourcetest.Source) *script {
		emptied := files("files", 1, 10)
		s := newScript(t, span.OldestFirst, append(others, emptied)...)
		emptied.Ledgers = nil
		s.want(ledgers(1, 10))
		s.Wait(1000)
		return s
	}
	start(t).Expect(read, read, read, "lost 1-10: missing_ledgers")
	start(t, node("node", 1, 10)).Expect(read, read, read,
		"source_skipped: trying node: cannot read ledgers 1 to 10 from files: no such file. Repair the source, or use another", "node read 1-10", "proved 1-10")
}

func TestNothingIsLostWhileASourceHasYetToAnswer(t *testing.T) {
	late := files("files", 1, 10)
	late.Silent = true
	s := newScript(t, span.OldestFirst, late, node("node", 11, 20))
	s.want(ledgers(1, 5), ledgers(11, 20))
	s.Serve()
	s.Expect("node read 11-20", "proved 11-20")
	if got := s.Status(); got != (Status{Advances: 1, Trying: true, Undecided: 1}) {
		t.Errorf("%+v", got)
	}
	s.Reply("files window")
	s.Expect("files read 1-5")
}

func TestAPageOfAnotherChainIsNotReported(t *testing.T) {
	s := newScript(t, span.OldestFirst, node("node", 1, 100))
	s.want(ledgers(1, 10))
	s.Roster.Fatal = fault.New(fault.ChainReset, "")
	s.Serve()
	s.Expect("node read 1-10")
}

func TestCheck(t *testing.T) {
	s := newScript(t, span.OldestFirst, files("files", 5, 10), node("node", 21, 30))
	for _, c := range []struct {
		wanted span.Set
		want   string
	}{
		{span.Set{ledgers(5, 10), ledgers(21, 30)}, ""},
		{span.Set{ledgers(2, 8)}, "no source has ledgers 2 to 4. The first ledger that any source has is 5"},
		{span.Set{ledgers(5, 6), ledgers(9, 30)}, "node no longer retains ledgers 11 to 20: its oldest is 21. The first ledger that any source has is 5"},
		{span.Set{ledgers(25, 40)}, "no source has ledgers 31 to 40 yet: the latest is 30. Scan up to that one, or follow the chain"},
	} {
		if claimed, err := s.Check(c.wanted); claimed != (c.want == "") || !claimed && err.Message != c.want {
			t.Errorf("%v: %t, %v", c.wanted, claimed, err)
		}
	}
}

func TestAFileOnItsWayIsAwaitedThoughItWasOnceDamaged(t *testing.T) {
	growing, standIn := files("files", 1, 10), node("node", 1, 10)
	s := newScript(t, span.OldestFirst, growing, standIn)
	s.GrowsFrom, growing.Trouble, standIn.Trouble = 1, source.Trouble{Cure: source.Damaged}, sourcetest.Busy
	s.want(ledgers(1, 10))
	s.Wait(1000)
	s.Forgive()
	growing.Trouble = source.Trouble{Cure: source.Absent}
	s.Wait(10_000)
	growing.Trouble = source.Trouble{}
	s.Wait(30_000)
	s.ExpectOnly("proved", "proved 1-10")
}
