package simulation

import (
	"runtime"
	"testing"
)

func TestACrashUndoesFewPages(t *testing.T) {
	s, pages := rpcScenario(t, 1_000_000, 500), 0
	s.script = func(_ *process, c *call, honest reply) (reply, int64, int64) {
		if c.Params.StartLedger == firstLedger {
			return silence, 0, 0
		}
		if c.Method == "getEvents" {
			pages++
		}
		return honest, 50, 0
	}
	if s.start().untilTime(2000); pages < 8 || pages > 3*32 {
		t.Fatalf("%d pages were fetched past a stuck one", pages)
	}
}

func TestAPausedCallerStopsTheFetching(t *testing.T) {
	s := rpcScenario(t, 30_000, 4)
	s.node().pageLimit = 50
	s.setConcurrency(8)
	r := s.start()
	r.consumerAt = 100_000
	r.untilTime(90_000)
	// The caller has 1,024 deliveries in hand, and 24 pages wait.
	if len(s.requests) > 70 {
		t.Fatalf("%d requests while the caller was paused", len(s.requests))
	}
	if r.untilEnd(); r.ended.Code != "" || len(r.taken) != 7500 {
		t.Fatal(r.ended, len(r.taken))
	}
}

func TestFollowKeepsNothingOfWhatHasPassed(t *testing.T) {
	s := rpcScenario(t, 10, 1)
	s.chain.ledgerTime, s.settings["follow"] = 1000, true
	r := s.start()
	heapAfter := func(ledgers uint32) int64 {
		for r.progress.CompleteLedger < firstLedger+ledgers {
			reached := r.progress.CompleteLedger
			r.until(func() bool { return r.progress.CompleteLedger > reached })
			s.requests = nil
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	if early, late := heapAfter(200), heapAfter(5200); late-early > 5000*8 || r.ended != nil {
		t.Fatalf("5,000 ledgers left %d bytes behind", late-early)
	}
}
