package sources_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/sourcetest"
)

// Each test here is a short script of replies, with the states that they must lead to.

var (
	node, files, archive, ledgers = sourcetest.Node, sourcetest.Files, sourcetest.Archive, sourcetest.Span
	busy, refusal                 = source.Outcome{Trouble: sourcetest.Busy}, source.Outcome{Trouble: sourcetest.Refusal}
)

const second = 1000

type script struct {
	*sourcetest.World
	t *testing.T
}

// unopened has sources that are yet to answer.
func unopened(t *testing.T, config sources.Config, list ...*sourcetest.Source) script {
	return script{sourcetest.NewWorld(t, config, list...), t}
}

// opened has sources that have introduced themselves, and an empty log.
func opened(t *testing.T, config sources.Config, list ...*sourcetest.Source) script {
	s := unopened(t, config, list...)
	s.Serve()
	s.TakeLog("")
	return s
}

func bounded(t *testing.T, list ...*sourcetest.Source) script {
	return opened(t, sources.Config{}, list...)
}

func following(t *testing.T, list ...*sourcetest.Source) script {
	s := opened(t, sources.Config{Follows: true}, list...)
	s.Demand.Tip = true
	s.Tick()
	return s
}

var stateNames = map[health.State]string{health.Introducing: "introducing", health.Usable: "usable", health.Struggling: "struggling", health.Resting: "resting"}

// are requires the sources' states, followed by what else is wrong.
func (s script) are(want string) {
	s.t.Helper()
	status := s.Status()
	var words []string
	for _, state := range status.States {
		words = append(words, stateNames[state])
	}
	switch {
	case status.Fatal != nil:
		words = append(words, status.Fatal.Code)
	case status.Outage.Rejected:
		words = append(words, "rejected")
	case status.Outage.Cause != nil:
		words = append(words, "outage")
	}
	if got := strings.Join(words, " "); got != want {
		s.t.Fatalf("at %d ms: %s, want %s", s.Clock.Now(), got, want)
	}
}

// next waits for a call, and gives it an outcome, or with none lets its source answer.
func (s script) next(call string, outcome ...source.Outcome) {
	s.t.Helper()
	s.Await(call)
	if len(outcome) == 0 {
		s.Reply(call)
	} else {
		s.ReplyWith(call, outcome[0])
	}
}

func (s script) warns(want ...string) {
	s.t.Helper()
	var got []string
	for _, w := range s.Status().Warnings {
		got = append(got, w.Code+": "+w.Message)
	}
	expect(s.t, strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v\nwant %v", got, want)
	}
}

func TestASourceGoesThroughEveryStateAndBack(t *testing.T) {
	s := unopened(t, sources.Config{}, node("a", 1, 100))
	s.are("introducing")
	s.next("a window")
	s.are("usable")

	s.Want(ledgers(1, 10))
	s.next("a read 1-10", busy)
	s.are("struggling")
	s.next("a read 1-10")
	s.are("usable")

	s.Want(ledgers(11, 20))
	s.next("a read 11-20", busy)
	s.next("a read 11-20", busy)
	s.are("struggling")
	s.next("a read 11-20", busy)
	s.are("resting")
	s.Await("a window")
	s.are("introducing")
	s.next("a window", busy)
	s.are("resting")
	s.next("a window")
	s.are("usable")
	s.next("a read 11-20")
	s.ExpectOnly("proved 11", "proved 11-20")
}

func TestRequestsThatFailTogetherCountOnce(t *testing.T) {
	s := bounded(t, node("a", 1, 100))
	s.Want(ledgers(1, 20))
	for range 2 {
		s.Await("a read 1-10")
		s.Await("a read 11-20")
		s.Idle(1)
		s.ReplyWith("a read 1-10", busy)
		s.ReplyWith("a read 11-20", busy)
		s.are("struggling")
	}
}

func TestARefusalOfAWorkingSourceIsOneMoreFailure(t *testing.T) {
	a := node("a", 1, 100)
	s := following(t, a)
	s.next("a window", refusal)
	s.are("struggling")
	s.next("a window")
	s.are("usable")

	a.Trouble = sourcetest.Refusal
	s.Wait(60 * second)
	s.are("resting outage")
	expect(t, *s.Status().Outage.Cause, fault.Error{Code: fault.Refused, Source: "a", Message: "a: go away"})
	a.Trouble = source.Trouble{}
	s.Wait(10 * second)
	s.are("usable")
}

func TestARefusalFromTheFirstRequestIsARejection(t *testing.T) {
	s := unopened(t, sources.Config{Follows: true}, node("a", 1, 100))
	s.Demand.Tip = true
	s.next("a window", refusal)
	s.are("resting rejected")
	// A fresh try is not judged by the last.
	s.Refresh()
	s.Tick()
	s.are("introducing")
	s.next("a window", refusal)
	s.are("resting rejected")
	s.next("a window")
	s.are("usable")
}

func TestARefusalAfterAnotherFailureIsNoRejection(t *testing.T) {
	s := unopened(t, sources.Config{Follows: true}, node("a", 1, 100))
	s.Demand.Tip = true
	s.next("a window", busy)
	s.are("introducing")
	s.next("a window", refusal)
	s.are("resting")
}

func TestOneSourceThatRejectsIsNoRejectionWhileAnotherMayServe(t *testing.T) {
	s := unopened(t, sources.Config{Follows: true}, node("a", 1, 100), node("b", 1, 100))
	s.Demand.Tip = true
	s.next("a window", refusal)
	s.are("resting introducing")
	s.next("b window")
	s.are("resting usable")
	s.warns("source_skipped: going on without a: go away")
}

func TestASourceThatAnswersQuestionsAndRefusesEveryPageRejects(t *testing.T) {
	s := bounded(t, node("a", 1, 100))
	s.Want(ledgers(1, 10))
	for range 3 {
		s.next("a read 1-10", refusal)
	}
	s.are("resting")
	s.next("a window")
	for range 3 {
		s.next("a read 1-10", refusal)
	}
	s.are("resting rejected")
}

func TestThePauseGrowsWithTheOutage(t *testing.T) {
	a := node("a", 1, 100)
	s := following(t, a)
	a.Trouble = sourcetest.Busy
	s.Wait(10 * second)
	early := len(s.TakeLog("a window"))
	s.Wait(200 * second)
	s.TakeLog("")
	s.Wait(60 * second)
	if late := len(s.TakeLog("a window")); early < 10 || early > 30 || late < 4 || late > 8 {
		t.Errorf("%d tries in the first 10 s, and %d in a later minute", early, late)
	}
}

func TestALongRetryAfterIsARest(t *testing.T) {
	s := bounded(t, files("a", 1, 10), node("b", 1, 10))
	s.Want(ledgers(1, 10))
	s.Client.Head(s.ID("a read 1-10"), 429, []byte("120"))
	s.Wait(second)
	s.are("resting usable")
	s.ExpectOnly("read", "a read 1-10", "cancel a read 1-10", "b read 1-10")
	s.Refresh()
	s.Wait(118 * second)
	s.ExpectOnly("a ")
	s.Wait(2 * second)
	s.are("usable usable")
}

func TestAnOutageIsToldAfterThreeSeconds(t *testing.T) {
	a := node("a", 1, 100)
	s := bounded(t, a)
	a.Trouble = sourcetest.Busy
	s.Want(ledgers(1, 10))
	s.Wait(2950)
	expect(t, s.Status().Outage.Cause, nil)
	s.Wait(50)
	expect(t, s.Status().Outage.Cause.Message, "a: busy")
	expect(t, s.Status().Stall.Since, 0)
}

func TestASourceThatNothingNeedsIsOnlyAWarning(t *testing.T) {
	silent, packs := node("silent", 1, 100), files("files", 1, 50)
	silent.Silent, packs.Trouble = true, sourcetest.Busy
	s := following(t, node("a", 1, 100), silent, packs)
	s.Wait(2500)
	s.warns("source_skipped: going on without silent, which has not answered yet", "source_skipped: going on without files: busy")
	s.Wait(40 * second)
	expect(t, s.Status().Outage.Cause, nil)
}

func TestAnswersAreNoProgressWhilePagesAreStuck(t *testing.T) {
	holder := files("files", 1, 10)
	s := following(t, holder, node("node", 50, 60))
	holder.Trouble = sourcetest.Busy
	s.Want(ledgers(1, 10))
	s.Wait(30 * second)
	expect(t, s.Status().Stall.Since, 0)
	expect(t, s.Status().Stall.Cause.Message, "files: busy")
}

func TestALessonIsProgressAndNoFailure(t *testing.T) {
	s := bounded(t, node("a", 1, 100))
	s.Want(ledgers(1, 1))
	for range 5 {
		s.Await("a read 1-1")
		s.Idle(second)
		s.ReplyWith("a read 1-1", source.Outcome{Trouble: source.Trouble{Cure: source.Narrow}, Learned: true})
		s.are("usable")
		expect(t, s.Status().Stall.Since, s.Clock.Now())
	}
}

func TestANodeAFewLedgersBackIsHealthy(t *testing.T) {
	a := node("a", 1, 100)
	s := following(t, a)
	a.Ledgers = span.Set{ledgers(1, 100-chain.Skew)}
	s.Want(ledgers(100, 100))
	s.Wait(30 * second)
	s.are("usable")
	expect(t, s.Status().Tip, 100)
}

func TestANodeThatIsBehindStrugglesUntilItHasCaughtUp(t *testing.T) {
	a := node("a", 1, 50_000)
	s := following(t, a)
	s.Want(ledgers(50_000, 50_000))
	s.Serve()
	a.Ledgers = span.Set{ledgers(1, 100)}
	s.next("a window")
	s.are("struggling")
	s.Wait(300 * second)
	s.are("struggling outage")
	expect(t, s.Status().Outage.Cause.Message, "a: it is behind: its latest ledger is 100, but the chain has reached 50000")
	expect(t, s.Status().Tip, 50_000)

	// It can still give the ledgers that it has.
	s.Want(ledgers(1, 10))
	s.Serve()
	s.ExpectOnly("proved 1-", "proved 1-10")
	a.Ledgers = span.Set{ledgers(1, 50_001)}
	s.next("a window")
	s.are("usable")
}

func TestAFalseTipIsTakenBackAndItsTimeIsNeverTrusted(t *testing.T) {
	a := node("a", 1, 100)
	s := following(t, a)
	a.Ledgers = span.Set{ledgers(1, 150)}
	a.CloseTime = func(ledger uint32) int64 { return sourcetest.EvenClock(min(ledger, 100)) }
	s.next("a window")
	expect(t, s.Status().Tip, 150)

	a.Ledgers = span.Set{ledgers(1, 100)}
	s.next("a window")
	s.next("a window")
	s.are("struggling")
	s.next("a window")
	s.are("usable")
	expect(t, s.Status().Tip, 100)
	expect(t, s.Status().LastTime.Ledger, 1)
	s.Want(ledgers(91, 100))
	s.Serve()
	expect(t, s.Status().LastTime, event.Mark{Ledger: 100, Time: sourcetest.EvenClock(100)})
}

func TestATipThatOnlyOlderRepliesDenyIsForsakenByAFollowAlone(t *testing.T) {
	for follows, want := range map[bool]uint32{true: 100, false: 250} {
		a := node("a", 1, 250)
		s := opened(t, sources.Config{Follows: follows}, a)
		a.Ledgers = span.Set{ledgers(1, 100)}
		s.Want(ledgers(250, 250))
		s.Wait(55 * second)
		expect(t, s.Status().Tip, 250)
		s.Wait(10 * second)
		expect(t, s.Status().Tip, want)
	}
}

func TestATipThatIsNamedAndNeverServedIsAnOutage(t *testing.T) {
	a := node("a", 1, 250)
	s := following(t, a)
	a.Withheld = ledgers(101, 250)
	s.Want(ledgers(250, 250))
	s.Wait(8 * second)
	expect(t, s.Status().Outage.Cause == nil, true)
	s.Wait(4 * second)
	expect(t, s.Status().Outage.Cause != nil, true)
	a.Withheld = span.Span{}
	s.Wait(2 * second)
	expect(t, s.Status().Outage.Cause == nil, true)
}

func laterChain(ledger uint32) int64 { return sourcetest.EvenClock(ledger) + 1e6 }

func TestAResetMustLast(t *testing.T) {
	a := node("a", 1, 100)
	s := following(t, a)
	s.next("a window")

	a.CloseTime = laterChain
	s.Want(ledgers(1, 10))
	s.next("a read 1-10")
	s.are("resting")
	expect(t, s.Status().Disputed, true)
	s.ExpectOnly("proved")
	a.CloseTime = sourcetest.EvenClock
	s.next("a window")
	s.next("a read 1-10")
	s.are("usable")

	// A chain that has only just grown has not been reset.
	a.CloseTime = laterChain
	s.Wait(9 * second)
	s.are("resting outage")
	expect(t, s.Status().Disputed, false)
	s.Wait(10 * second)
	s.are("resting chain_reset")
}

func TestAWitnessThatLiedIsAskedAgain(t *testing.T) {
	liar := node("a", 1, 100)
	liar.CloseTime = laterChain
	s := unopened(t, sources.Config{}, liar, files("b", 1, 100))
	s.next("a window")
	liar.CloseTime = sourcetest.EvenClock
	s.next("b window")
	s.are("usable resting")
	s.Wait(2 * second)
	s.are("usable usable")
}

func TestASourceOfAnotherChainOrNetworkEndsTheWork(t *testing.T) {
	for want, change := range map[string]func(*sourcetest.Source){
		fault.WrongNetwork:    func(s *sourcetest.Source) { s.Network, s.CloseTime = "pubnet", laterChain },
		fault.ChainReset:      func(s *sourcetest.Source) { s.CloseTime = laterChain },
		fault.InvalidArgument: func(s *sourcetest.Source) { s.Trouble = source.Trouble{Cure: source.Misfit} },
	} {
		other := files("b", 1, 10)
		change(other)
		s := bounded(t, node("a", 1, 10), other)
		s.are("usable resting")
		s.Wait(second)
		s.are("usable resting " + want)
	}
}

func TestASourceThatOnceFittedMayBeMisroutedForLong(t *testing.T) {
	a := node("a", 1, 100)
	s := following(t, a)
	a.Network = "pubnet"
	s.Wait(60 * second)
	s.are("resting outage")
	a.Network = "testnet"
	s.Wait(10 * second)
	s.are("usable")
}

func TestASourceThatCannotNameItsNetwork(t *testing.T) {
	introduce := func(named string) script {
		nameless := node("a", 1, 10)
		nameless.Network = ""
		s := unopened(t, sources.Config{Passphrase: named}, nameless)
		s.Demand.Tip = true
		s.next("a window", source.Outcome{Next: []source.Question{{Topic: source.Network}}})
		s.next("a network")
		return s
	}
	introduce("").warns("network_unchecked: a does not say which network it is on, so that cannot be checked")
	introduce("testnet").are("resting rejected")
}

func TestAServersWordsAreMasked(t *testing.T) {
	s := unopened(t, sources.Config{}, node("a", 1, 10))
	s.Demand.Tip = true
	s.Secrets.Add("s3cr3t-api-key")
	s.next("a window", source.Outcome{
		Trouble: source.Trouble{Cure: source.Refuse, Cause: "error 401", Said: "s3cr3t-api-key has expired"},
		Warning: &fault.Warning{Code: "odd", Message: "it said", Said: "hello s3cr3t-api-key"},
	})
	s.warns(`odd: a: it said "hello ***"`)
	expect(t, *s.Status().Outage.Cause, fault.Error{Code: fault.Refused, Source: "a", Said: "*** has expired", Message: `a: error 401 "*** has expired"`})
}

func TestOneNodeIsPolledUntilTheChainGoesQuiet(t *testing.T) {
	spare := node("spare", 1, 10)
	s := following(t, files("files", 1, 5), node("node", 1, 10), spare)
	s.Wait(2750)
	s.Expect("node window", "node window")
	s.Wait(5250)
	s.ExpectOnly("spare")
	spare.Ledgers = span.Set{ledgers(1, 11)}
	s.Wait(2750)
	s.Expect("node window", "spare window", "node window")
}

func TestFilesArePolledWhenNothingIsLiveAndSeldomWhileANodeIsDown(t *testing.T) {
	s := following(t, files("a", 1, 5), files("b", 1, 5))
	s.Wait(1500)
	s.Expect("a window", "b window")

	dead := node("node", 1, 10)
	s = following(t, files("a", 1, 5), dead)
	dead.Trouble = sourcetest.Busy
	s.Wait(40 * second)
	s.ExpectOnly("a window", "a window", "a window", "a window")
}

func TestNothingIsPolledUnlessTheTipIsWanted(t *testing.T) {
	s := opened(t, sources.Config{Follows: true}, node("node", 1, 10))
	s.Wait(70 * second)
	s.Expect()
}

func TestARefreshNeedsAnAnswerThatWasAskedForAfterIt(t *testing.T) {
	s := following(t, node("a", 1, 10))
	s.Await("a window")
	refresh := s.Refresh()
	s.Reply("a window")
	expect(t, s.IsRefreshed(refresh), false)
	s.Reply("a window")
	expect(t, s.IsRefreshed(refresh), true)
}

func TestASilentChainIsWarnedOfLessAndLessOften(t *testing.T) {
	for wait, silence := range map[int64]string{119: "61 s", 239: "120 s"} {
		s := following(t, node("node", 1, 10))
		s.Wait(wait * second)
		s.warns(fmt.Sprintf("chain_silent: no ledger after 10 for %s: the node or the network has stopped. Still waiting", silence))
	}
}

func TestAStartFarAheadIsWarnedOf(t *testing.T) {
	status := bounded(t, node("node", 10, 200)).Status()
	expect(t, status.StartAhead(320), nil)
	for from, remedy := range map[uint32]fault.Remedy{321: "", 20260301: fault.WriteDate} {
		if got := status.StartAhead(from); got == nil || got.Code != fault.StartAhead || got.Remedy != remedy {
			t.Errorf("from %d: %+v", from, got)
		}
	}
}

func TestOnlyFilesCountAsOlderHistory(t *testing.T) {
	s := bounded(t, files("files", 50, 100), node("node", 10, 200))
	expect(t, s.Extents().OlderHistory(51).EarliestLedger, 50)
	expect(t, s.Extents().OlderHistory(50), nil)
}
