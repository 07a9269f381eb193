package watch

import (
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/sourcetest"
)

var node, files = sourcetest.Node, sourcetest.Files

// said picks the warnings and errors out of the log.
const said = ": "

type quietSink struct{}

func (quietSink) Proved(*source.Page)          {}
func (quietSink) Slid(span.Span, *fault.Error) {}
func (quietSink) Lost(span.Span, *fault.Error) {}

// stopOn logs an error, and runs the code under test no more.
func stopOn(w *sourcetest.World, err *fault.Error) {
	if err != nil {
		w.Log(err.Code + ": " + err.Message)
		w.Step = nil
	}
}

// watched has begun a scan that wants some ledgers.
func watched(t *testing.T, wanted span.Span, sources ...*sourcetest.Source) *sourcetest.World {
	w := sourcetest.NewWorld(t, sources...)
	w.Serve()
	planner := plan.New(plan.Config{Caller: w.Caller, Asker: w.Asker, Sink: quietSink{}})
	planner.Want(wanted)
	dog := &Watchdog{Caller: w.Caller, Asker: w.Asker, Planner: planner, Timeout: sourcetest.Timeout}
	w.Step = func() {
		for planner.Step(plan.Backlog{}) {
		}
		stopOn(w, dog.Check(true))
	}
	w.Tick()
	return w
}

func TestAnOutageIsWarnedOfAndThenFails(t *testing.T) {
	only := node("node", 1, 10)
	w := watched(t, sourcetest.Span(1, 10), only)
	only.Trouble = sourcetest.Busy
	w.Wait(2950)
	w.ExpectOnly(said)
	w.Wait(27_000)
	w.ExpectOnly(said, "no_progress: no progress for 3 s, still trying: node: busy")
	w.Wait(50)
	w.ExpectOnly(said, "stalled: no progress for 30 s: node: busy. Check the source and try again, or add another")
}

func TestAnOutageThatPasses(t *testing.T) {
	only := node("node", 1, 10)
	w := watched(t, sourcetest.Span(1, 10), only)
	only.Trouble = sourcetest.Busy
	w.Wait(20_000)
	only.Trouble = source.Trouble{}
	w.Wait(100_000) // with nothing left to fetch, this is no stall
	w.ExpectOnly(said, "no_progress: no progress for 3 s, still trying: node: busy", "answering_again: the source is answering again")
}

func TestAnswersAreNoProgressWhilePagesAreStuck(t *testing.T) {
	holder := files("files", 1, 10)
	w := watched(t, sourcetest.Span(1, 10), holder, node("node", 50, 60))
	holder.Trouble = sourcetest.Busy
	for range 30 {
		w.Asker.Ask(w.Roster.Members[1], source.Question{Topic: source.Window})
		w.Wait(1000)
	}
	w.ExpectOnly(fault.Stalled, "stalled: no progress for 30 s: files: busy. Check the source and try again, or add another")
}

func TestAReplyThatKeepsArrivingIsNoStall(t *testing.T) {
	only := node("node", 1, 10)
	w := watched(t, sourcetest.Span(1, 10), only)
	only.Silent = true
	for range 610 {
		w.Client.Body(w.ID("node read 1-10"), make([]byte, 400))
		w.Wait(100)
	}
	if got := w.TakeLog(said); len(got) != 1 || !strings.HasPrefix(got[0], fault.SlowReply) {
		t.Errorf("%q", got)
	}
}

func TestEachSkippedSourceIsNamedOnce(t *testing.T) {
	silent, busy, refusing := node("silent", 1, 10), node("busy", 1, 10), node("refusing", 1, 10)
	silent.Silent, busy.Trouble, refusing.Trouble = true, sourcetest.Busy, sourcetest.Refusal
	w := watched(t, sourcetest.Span(1, 10), node("good", 1, 10), silent, busy, refusing)
	w.Wait(60_000)
	w.ExpectOnly(said, "source_skipped: going on without silent, which has not answered yet",
		"source_skipped: going on without busy: busy", "source_skipped: going on without refusing: go away")
}

func following(t *testing.T, idle bool, sources ...*sourcetest.Source) *sourcetest.World {
	w := sourcetest.NewWorld(t, sources...)
	w.Serve()
	w.TakeLog("")
	follower := &Follower{Caller: w.Caller, Asker: w.Asker}
	w.Step = func() { stopOn(w, follower.Step(idle, false)) }
	w.Tick()
	return w
}

func TestOneLiveSourceIsPolledUntilTheChainGoesQuiet(t *testing.T) {
	spare := node("spare", 1, 10)
	w := following(t, true, files("files", 1, 5), node("node", 1, 10), spare)
	w.Wait(2750)
	w.Expect("node window", "node window")
	w.Wait(5250)
	w.ExpectOnly("spare")
	spare.Ledgers = span.Set{{From: 1, To: 11}}
	w.Wait(2750)
	w.Expect("node window", "spare window", "node window")
}

func TestFilesArePolledWhenNothingIsLive(t *testing.T) {
	w := following(t, true, files("a", 1, 5), files("b", 1, 5))
	w.Wait(1500)
	w.Expect("a window", "b window")
}

func TestABusyScanDoesNotPoll(t *testing.T) {
	w := following(t, false, node("node", 1, 10))
	w.Wait(70_000)
	w.Expect()
}

func TestASilentChainIsWarnedOfLessAndLessOften(t *testing.T) {
	w := following(t, true, node("node", 1, 10))
	w.Wait(239_000)
	w.ExpectOnly(said, "chain_silent: no ledger after 10 for 61 s: the node or the network has stopped. Still waiting",
		"chain_silent: no ledger after 10 for 120 s: the node or the network has stopped. Still waiting")
}

func TestFollowingEndsWhenTheFreshestKindRefuses(t *testing.T) {
	live := node("node", 1, 10)
	w := following(t, true, files("files", 1, 5), live)
	live.Trouble = sourcetest.Refusal
	w.Wait(2750)
	w.Expect("node window", "refused: node: go away")
}

func TestAStartFarAheadIsWarnedOf(t *testing.T) {
	w := following(t, true, node("node", 10, 200))
	if got := StartAhead(w.Roster, 320); got != nil {
		t.Errorf("ten minutes ahead: %+v", got)
	}
	for from, remedy := range map[uint32]fault.Remedy{321: "", 20260301: fault.WriteDate} {
		if got := StartAhead(w.Roster, from); got == nil || got.Code != fault.StartAhead || got.Remedy != remedy {
			t.Errorf("from %d: %+v", from, got)
		}
	}
}
