package chain

import (
	"testing"

	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
)

func mark(ledger uint32, time int64) event.Mark { return event.Mark{Ledger: ledger, Time: time} }

func TestNetworks(t *testing.T) {
	stored := func(passphrase string) StoredNetwork {
		return StoredNetwork{Fingerprint: checkpoint.Fingerprint(passphrase), Mismatch: fault.Error{Code: fault.InvalidCheckpoint}}
	}
	for name, c := range map[string]struct {
		chain Chain
		want  string
	}{
		"the first to be named":      {Chain{}, ""},
		"the one that was asked for": {Chain{named: "testnet", passphrase: "testnet", storedNetwork: stored("testnet")}, ""},
		"not the user's":             {Chain{named: "pubnet"}, fault.WrongNetwork},
		"not another source's":       {Chain{passphrase: "pubnet"}, fault.WrongNetwork},
		"not an earlier run's":       {Chain{storedNetwork: stored("pubnet")}, fault.InvalidCheckpoint},
	} {
		err := c.chain.CheckNetwork("node", "testnet")
		if (err == nil) != (c.want == "") || err != nil && (err.Code != c.want || err.Source != "node") {
			t.Errorf("%s: %+v", name, err)
		}
	}
}

func TestTimesMayNotRunBackwardsByOverAMinute(t *testing.T) {
	for next, contradicts := range map[event.Mark]bool{
		mark(101, 5005): false,
		mark(101, 0):    false,
		mark(101, 4940): false,
		mark(101, 4939): true,
		mark(99, 5060):  false,
		mark(99, 5061):  true,
		mark(100, 4939): true,
		mark(100, 5061): true,
	} {
		if got := new(Times).Add(mark(100, 5000), next); (got != nil) != contradicts {
			t.Errorf("%v: %v", next, got)
		}
	}
}

func TestAnOlderChainsTimeIsRefusedThoughThisOneHasPassedItsLedger(t *testing.T) {
	first, stale, tip := mark(2, 9000), mark(100, 5000), mark(200, 9990)
	for _, marks := range [][]event.Mark{{first, tip, stale}, {tip, stale, first}, {stale, tip, first}} {
		if new(Times).Add(marks...) == nil {
			t.Errorf("%v agree", marks)
		}
	}
}

func TestATipIsOnlyBehindIfThereWasTimeToCatchUp(t *testing.T) {
	var times Times
	times.Add(mark(1_000_000, 5_000_000))
	for latest, contradicts := range map[event.Mark]bool{
		mark(5000, 25_000):       false,
		mark(999_000, 5_000_000): false,
		mark(5000, 4_500_000):    true,
		mark(5000, 0):            false,
	} {
		if got := times.CheckTip(latest); (got != nil) != contradicts {
			t.Errorf("%v: %v", latest, got)
		}
	}
}

// Ledger 1,000 closed at 5,000, but a reply gave that time for ledger 1,050. The writer went on to ledger 1,012.
func TestAStoredTimeBeyondTheCoverageIsOnlyABound(t *testing.T) {
	stored := Stored{Reached: 1012}
	stored.Mark, stored.ClosedBy = Vet(mark(1050, 5000), stored.Reached)
	for said, contradicts := range map[event.Mark]bool{
		mark(1012, 5060): false,
		mark(1040, 5200): false,
		mark(2, 9000):    true,
	} {
		c := New("")
		if err := c.Recall(stored); err != nil {
			t.Fatal(err)
		}
		times := c.Times()
		if got := times.Add(said); (got != nil) != contradicts {
			t.Errorf("%v: %v", said, got)
		}
	}
	if trusted, bound := Vet(mark(1012, 5060), 1012); trusted != mark(1012, 5060) || bound.Time != 0 {
		t.Errorf("a covered ledger's time became %v and %v", trusted, bound)
	}
}

func TestWhatContradictsTheChainIsNotRecalled(t *testing.T) {
	c := New("")
	c.Trust(mark(2, 9000))
	err := c.Recall(Stored{Reached: 100, Mark: mark(100, 5000)})
	if times := c.Times(); err == nil || err.Code != fault.ChainReset || c.Reached() != 0 || times.Last != mark(2, 9000) {
		t.Errorf("%+v, with %+v", err, c)
	}
}
