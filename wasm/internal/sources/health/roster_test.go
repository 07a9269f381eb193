package health_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/sourcetest"
)

var node, files, archive = sourcetest.Node, sourcetest.Files, sourcetest.Archive

func anyMember(*health.Member) bool { return true }

func describe(err *fault.Error) string {
	if err == nil {
		return ""
	}
	return err.Code + ": " + err.Message
}

func expect[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestOnlyMembersThatHaveAnsweredCount(t *testing.T) {
	w := sourcetest.NewWorld(t, node("node", 50, 100), files("files", 10, 60))
	w.Expect("node window", "files window")
	expect(t, w.Roster.Best(anyMember), nil)

	w.Reply("node window")
	expect(t, w.Roster.Best(anyMember).Label, "node")
	expect(t, w.Roster.Extent(), span.Span{From: 50, To: 100})
	expect(t, w.Roster.Horizon(), source.Horizon{Tip: 100, Retained: 50})

	w.Reply("files window")
	expect(t, w.Roster.Best(anyMember).Label, "files")
	expect(t, w.Roster.Live().Label, "node")
	expect(t, w.Roster.Extent(), span.Span{From: 10, To: 100})
	expect(t, w.Roster.Find(w.Roster.Freshest).Label, "node")
	expect(t, len(slices.Collect(w.Roster.Times)), 4)
}

func TestAMemberThatIsDownComesLastUntilItAnswers(t *testing.T) {
	cheap := files("files", 1, 10)
	w := sourcetest.NewWorld(t, cheap, archive("archive", 1, 10))
	w.Serve()
	cheap.Trouble = sourcetest.Busy
	w.Asker.Ask(w.Roster.Members[0], source.Question{Topic: source.Window})
	w.Wait(1000)
	expect(t, w.Roster.Best(anyMember).Label, "archive")
	cheap.Trouble = source.Trouble{}
	w.Wait(2000)
	expect(t, w.Roster.Best(anyMember).Label, "files")
}

func TestRequireAndBlameWaitForTheUndecided(t *testing.T) {
	w := sourcetest.NewWorld(t, node("node", 50, 100), files("files", 1, 60))
	verdicts := func() string {
		met, err := w.Roster.Require(func(m *health.Member) bool { return !m.Traits().Live })
		return fmt.Sprintf("%t, %s, %s", met, describe(err), describe(w.Roster.Blame(fault.New("lack", "none has it"), anyMember)))
	}
	w.Reply("node window")
	expect(t, verdicts(), "false, , ")
	w.ReplyWith("files window", source.Outcome{Trouble: sourcetest.Refusal})
	expect(t, verdicts(), "false, refused: files: go away, refused: files: go away")

	w = sourcetest.NewWorld(t, files("files", 1, 60))
	w.Serve()
	expect(t, verdicts(), "true, , lack: none has it")
}

func TestWhichTroublesAreFinal(t *testing.T) {
	const enough = 5
	for _, c := range []struct {
		cure           source.Cure
		calls          int
		refusal, fatal string
	}{
		{source.Refuse, 1, "refused: a: why", ""},
		{source.Untrusted, 1, "refused: a: why. Check the URL and this machine's clock", ""},
		{source.Absent, 3, "missing_ledgers: a: why. Repair the source, or use another", ""},
		{source.Damaged, 3, "bad_data: a: why. Repair the source, or use another", ""},
		{source.Retry, enough, "", ""},
		{source.Misfit, 1, "", "invalid_argument: a: why"},
	} {
		failing := files("a", 1, 10)
		failing.Trouble = source.Trouble{Cure: c.cure, Cause: "why"}
		w := sourcetest.NewWorld(t, failing)
		replies := 0
		w.Step = func() {
			replies = int(w.Client.Stats.Requests) - w.Client.Stats.InFlight
			failing.Silent = w.Roster.Fatal != nil || replies == enough
		}
		w.Wait(2000)
		expect(t, replies, c.calls)
		expect(t, describe(w.Roster.Members[0].Refusal), c.refusal)
		expect(t, describe(w.Roster.Fatal), c.fatal)
	}
}

func TestWhatMayPassIsNotFinal(t *testing.T) {
	for _, cure := range []source.Cure{source.Absent, source.Untrusted} {
		changing := files("a", 1, 10)
		w := sourcetest.NewWorld(t, changing)
		w.Serve()
		changing.Trouble = source.Trouble{Cure: cure}
		q := w.Asker.Ask(w.Roster.Members[0], source.Question{Topic: source.Window})
		q.Expected = true
		w.Wait(5000)
		expect(t, q.Failures > health.Strikes && q.Member.Usable(), true)
	}
}

func TestAWaitLongerThanTheTimeoutIsRefusedAtOnce(t *testing.T) {
	w := sourcetest.NewWorld(t, node("a", 1, 10))
	w.LongestPause = sourcetest.Timeout
	w.Client.Head(w.ID("a window"), 429, []byte("120"))
	expect(t, describe(w.Roster.Members[0].Refusal),
		"stalled: a: HTTP 429 (too many requests), and it asks us to wait 120 s, which is longer than the timeout. Try again then, or add another source")
}

func TestAServersWordsAreMasked(t *testing.T) {
	w := sourcetest.NewWorld(t, node("a", 1, 10))
	w.Secrets.Add("s3cr3t-api-key")
	w.ReplyWith("a window", source.Outcome{
		Trouble: source.Trouble{Cure: source.Refuse, Cause: "error 401", Said: "s3cr3t-api-key has expired"},
		Warning: &fault.Warning{Code: "odd", Message: "it said", Said: "hello s3cr3t-api-key"},
	})
	w.Expect("a window", `odd: a: it said "hello ***"`)
	expect(t, *w.Roster.Members[0].Refusal, fault.Error{Code: fault.Refused, Source: "a", Said: "*** has expired", Message: `a: error 401 "*** has expired"`})
}

func TestAMemberHasOneQuestionATopic(t *testing.T) {
	w := sourcetest.NewWorld(t, node("a", 1, 10))
	m := w.Roster.Members[0]
	w.ReplyWith("a window", source.Outcome{Next: []source.Question{{Topic: source.CloseTime, Ledger: 3}}})
	q := w.Asker.Ask(m, source.Question{Topic: source.CloseTime, Ledger: 4})
	w.Tick()
	w.Expect("a window", "a time 3")
	w.Asker.Withdraw(q)
	w.Wait(1000)
	w.Expect("cancel a time 3")

	w.Asker.Ask(m, source.Question{Topic: source.CloseTime, Ledger: 4}).Answer = func(answer source.Outcome) { w.Log(fmt.Sprint(answer.Times)) }
	w.Wait(1000)
	w.Expect("a time 4", "[{4 1000000020}]")
}

func TestAMemberThatCannotNameItsNetwork(t *testing.T) {
	ask := func(named string) *sourcetest.World {
		nameless := node("a", 1, 10)
		nameless.Network = ""
		w := sourcetest.NewWorld(t, nameless)
		w.Roster.Chain.Named = named
		w.Asker.Ask(w.Roster.Members[0], source.Question{Topic: source.Network})
		w.Serve()
		return w
	}
	ask("").ExpectOnly(": ", "network_unchecked: a does not say which network it is on, so that cannot be checked")
	expect(t, ask("testnet").Roster.Members[0].Refusal.Code, fault.Refused)
}

func TestASecondChainIsFatal(t *testing.T) {
	later := func(ledger uint32) int64 { return sourcetest.EvenClock(ledger) + 1e6 }
	for want, change := range map[string]func(*sourcetest.Source){
		fault.WrongNetwork: func(s *sourcetest.Source) { s.Network, s.CloseTime = "pubnet", later },
		fault.ChainReset:   func(s *sourcetest.Source) { s.CloseTime = later },
	} {
		other := files("b", 1, 10)
		change(other)
		w := sourcetest.NewWorld(t, node("a", 1, 10), other)
		w.Serve()
		expect(t, w.Roster.Fatal.Code, want)
	}

	reset := node("a", 1, 50_000)
	w := sourcetest.NewWorld(t, reset)
	w.Serve()
	expect(t, w.Roster.Chain.Newest(), event.Mark{Ledger: 50_000, Time: sourcetest.EvenClock(50_000)})
	reset.Ledgers = span.Set{{From: 1, To: 10}}
	w.Asker.Ask(w.Roster.Members[0], source.Question{Topic: source.Window})
	w.Wait(50)
	expect(t, w.Roster.Fatal.Code, fault.ChainReset)
}
