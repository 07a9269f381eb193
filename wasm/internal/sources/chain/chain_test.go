package chain

import (
	"testing"

	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
)

func code(err *fault.Error) string {
	if err == nil {
		return ""
	}
	return err.Code
}

func mark(ledger uint32, time int64) event.Mark { return event.Mark{Ledger: ledger, Time: time} }

func TestNetworks(t *testing.T) {
	refuseAll := func(_, claim string) *fault.Error { return fault.New(fault.InvalidCheckpoint, claim) }
	for name, c := range map[string]struct {
		chain Chain
		want  string
	}{
		"the first to be named":      {Chain{}, ""},
		"the one that was asked for": {Chain{Named: "testnet", passphrase: "testnet"}, ""},
		"not the user's":             {Chain{Named: "pubnet"}, fault.WrongNetwork},
		"not another source's":       {Chain{passphrase: "pubnet"}, fault.WrongNetwork},
		"not an earlier run's":       {Chain{Accept: refuseAll}, fault.InvalidCheckpoint},
	} {
		err := c.chain.AdmitNetwork("node", "testnet")
		if admitted := c.chain.Passphrase() == "testnet"; code(err) != c.want || admitted != (err == nil) || err != nil && err.Source != "node" {
			t.Errorf("%s: %+v, on %q", name, err, c.chain.Passphrase())
		}
	}
}

func TestTimesMayNotRunBackwardsByOverAMinute(t *testing.T) {
	known := mark(100, 5000)
	for next, want := range map[event.Mark]string{
		mark(101, 5005): "",
		mark(101, 0):    "",
		mark(101, 4940): "",
		mark(101, 4939): fault.ChainReset,
		mark(99, 5060):  "",
		mark(99, 5061):  fault.ChainReset,
		mark(100, 4939): fault.ChainReset,
		mark(100, 5061): fault.ChainReset,
	} {
		resumed, fresh := Chain{Earlier: known}, Chain{}
		if a, b := code(resumed.AdmitTimes(next)), code(fresh.AdmitTimes(known, next)); a != want || b != want {
			t.Errorf("%v: %q after an earlier run, and %q within one; want %q", next, a, b, want)
		}
	}
}

func TestAnOlderChainsTimeIsRefusedThoughThisOneHasPassedItsLedger(t *testing.T) {
	first, stale, tip := mark(2, 9000), mark(100, 5000), mark(200, 9990)
	for _, marks := range [][]event.Mark{{first, tip, stale}, {tip, stale, first}, {stale, tip, first}} {
		if got := code(new(Chain).AdmitTimes(marks...)); got != fault.ChainReset {
			t.Errorf("%v: %q", marks, got)
		}
	}
}

func TestNewest(t *testing.T) {
	c := Chain{Earlier: mark(100, 5000)}
	for _, step := range []struct{ admitted, want event.Mark }{
		{mark(90, 4950), mark(100, 5000)},
		{mark(120, 5100), mark(120, 5100)},
		{mark(110, 5050), mark(120, 5100)},
		{mark(130, 0), mark(120, 5100)},
	} {
		if err := c.AdmitTimes(step.admitted); err != nil || c.Newest() != step.want {
			t.Errorf("after %v: %v, %v", step.admitted, c.Newest(), err)
		}
	}
}

func TestATipThatFalls(t *testing.T) {
	for name, c := range map[string]struct {
		got  *fault.Error
		want string
	}{
		"by a day":                  {CheckTip("node", 17_290, 10), ""},
		"by more":                   {CheckTip("node", 17_291, 10), fault.ChainReset},
		"behind an earlier run":     {CheckReached(130, 10), ""},
		"far behind an earlier run": {CheckReached(131, 10), fault.ChainReset},
	} {
		if code(c.got) != c.want {
			t.Errorf("%s: %v", name, c.got)
		}
	}
}
