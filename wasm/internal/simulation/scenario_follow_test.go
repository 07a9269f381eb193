package simulation

import (
	"testing"
)

func TestFollowReportsWithinTwoSeconds(t *testing.T) {
	s := rpcScenario(t, 10, 1)
	s.chain.ledgerTime, s.settings["follow"] = 5137, true
	s.script = func(_ *process, _ *call, honest reply) (reply, int64, int64) { return honest, 300, 0 }
	r := s.start()
	for closed := 1; closed <= 20; closed++ {
		if r.until(func() bool { return len(r.taken) >= 10+closed }); s.now > int64(closed)*5137+2000 {
			t.Fatalf("ledger %d came %d ms late", closed, s.now-int64(closed)*5137)
		}
	}
}

func TestFollowNoticesAReset(t *testing.T) {
	s := rpcScenario(t, 50_000, 5000)
	s.settings["follow"] = true
	r := s.start()
	r.untilTime(5000)
	s.chain.oldest, s.chain.latest, s.chain.bornAfter = 2, 40, 300_000
	if r.untilTime(20_000); r.ended == nil || r.ended.Code != "chain_reset" || r.ended.CompleteLedger != firstLedger+49_999 {
		t.Fatal(r.ended)
	}
}

// Somebody who means 2026-03-01 may type it as a ledger.
func TestFollowWarnsOfAStartFarAhead(t *testing.T) {
	s := rpcScenario(t, 1000, 100)
	s.chain.ledgerTime, s.settings["follow"], s.settings["fromLedger"] = 5000, true, uint32(20260301)
	r := s.start().untilTime(5 * second).withWarning("start_ahead")
	s.require(r.ended == nil, "the scan ended: %+v", r.ended)
}
