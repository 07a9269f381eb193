package simulation

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

// These scenarios are short scripts for what random schedules do not judge: pace, load and bounds.

const firstLedger = 1000

// scenario is one honest server, at default settings, with a payment every so many ledgers.
func scenario(kind string, ledgers, every uint32) *schedule {
	s := newSchedule(1)
	s.chain = &chain{oldest: firstLedger, latest: firstLedger + ledgers - 1}
	for ledger := s.chain.oldest; ledger < s.chain.latest+100; ledger += every {
		var key [32]byte
		binary.BigEndian.PutUint32(key[1:], ledger)
		s.chain.events = append(s.chain.events, newEvent(devnet.Position{Ledger: ledger, Tx: 1}, key, 2))
	}
	s.servers = []*server{{chain: s.chain, pageLimit: 10000, silentLimit: 10000, slowSpan: 1e9, ledgersPerObject: map[string]uint32{"lake": 1}[kind]}}
	s.concurrency, s.maxJobs, s.slowConsumer = 8, 1, false
	s.settings = map[string]any{
		"sources": []map[string]string{{"kind": kind, "label": kind}}, "contracts": []string{devnet.Contract}, "checkpoints": true, "fromLedger": s.chain.oldest,
	}
	s.script = func(_ *run, _ *call, honest reply) (reply, int64, int64) { return honest, 50, 0 }
	return s
}

func finish(t *testing.T, s *schedule) {
	t.Helper()
	r := s.start()
	r.until(func() bool { return false })
	if want := s.chain.payments(s.chain.oldest, s.chain.latest); r.ended.Code != "" || !slices.Equal(r.taken, want) {
		t.Fatalf("%d payments of %d: %+v", len(r.taken), len(want), r.ended)
	}
}

func TestACrashUndoesFewPages(t *testing.T) {
	s, pages := scenario("rpc", 1_000_000, 500), 0
	s.script = func(_ *run, c *call, honest reply) (reply, int64, int64) {
		if c.Params.StartLedger == firstLedger {
			return reply{hangs: true}, 0, 0
		}
		if c.Method == "getEvents" {
			pages++
		}
		return honest, 50, 0
	}
	if s.start().until(func() bool { return s.now > 2000 }); pages < 8 || pages > 3*8 {
		t.Fatalf("%d pages were fetched past a stuck one", pages)
	}
}

func TestAPausedCallerStopsTheFetching(t *testing.T) {
	s := scenario("rpc", 30_000, 4)
	s.servers[0].pageLimit = 50
	r := s.start()
	r.consumerAt = 100_000
	r.until(func() bool { return s.now > 90_000 })
	// The caller has 1,024 deliveries in hand, and 24 pages wait.
	if len(s.requests) > 70 {
		t.Fatalf("%d requests while the caller was paused", len(s.requests))
	}
	if r.until(func() bool { return false }); r.ended.Code != "" || len(r.taken) != 7500 {
		t.Fatal(r.ended, len(r.taken))
	}
}

func TestARateLimitLowersTheConcurrencyUntilItStops(t *testing.T) {
	s, refused := scenario("rpc", 3_000_000, 5000), 0
	s.script = func(r *run, _ *call, honest reply) (reply, int64, int64) {
		if len(r.flying) > 2 {
			refused++
			return reply{status: 429, retryAfter: "1"}, 5, 0
		}
		return honest, 100, 0
	}
	if finish(t, s); refused == 0 || refused > len(s.requests)/15 {
		t.Fatalf("%d of %d requests were refused", refused, len(s.requests))
	}
}

func TestThreeHangsInARowFitTheTimeout(t *testing.T) {
	s, hangs := scenario("rpc", 10, 3), 0
	s.script = func(_ *run, c *call, honest reply) (reply, int64, int64) {
		if c.Method == "getEvents" && c.Params.StartLedger == firstLedger && hangs < 3 {
			hangs++
			return reply{hangs: true}, 0, 0
		}
		return honest, 50, 0
	}
	finish(t, s)
}

func TestSlowIsNotStalled(t *testing.T) {
	for name, c := range map[string]struct{ delay, pace int64 }{"a server that takes 9 s": {9000, 0}, "a page that takes minutes to arrive": {50, 8000}} {
		t.Run(name, func(t *testing.T) {
			s := scenario("rpc", 2000, 1)
			s.script = func(_ *run, call *call, honest reply) (reply, int64, int64) {
				if call.Method != "getEvents" {
					return honest, 50, 0
				}
				return honest, c.delay, c.pace
			}
			finish(t, s)
		})
	}
}

func TestAProxyThatCutsTheListAndKeepsTheCursor(t *testing.T) {
	s := scenario("rpc", 20_000, 5)
	s.script = func(_ *run, _ *call, honest reply) (reply, int64, int64) {
		if events := strings.SplitAfter(honest.body, `"},`); len(events) > 100 {
			honest.body = strings.TrimSuffix(strings.Join(events[:100], ""), ",") + honest.body[strings.Index(honest.body, `],"cursor"`):]
		}
		return honest, 50, 0
	}
	finish(t, s)
}

func TestFollowReportsWithinTwoSeconds(t *testing.T) {
	s := scenario("rpc", 10, 1)
	s.chain.ledgerTime, s.settings["follow"] = 5137, true
	s.script = func(_ *run, _ *call, honest reply) (reply, int64, int64) { return honest, 300, 0 }
	r := s.start()
	for closed := 1; closed <= 20; closed++ {
		if r.until(func() bool { return len(r.taken) >= 10+closed }); s.now > int64(closed)*5137+2000 {
			t.Fatalf("ledger %d came %d ms late", closed, s.now-int64(closed)*5137)
		}
	}
}

func TestFollowNoticesAReset(t *testing.T) {
	s := scenario("rpc", 50_000, 5000)
	s.settings["follow"] = true
	r := s.start()
	r.until(func() bool { return s.now > 5000 })
	s.chain.oldest, s.chain.latest = 2, 40
	if r.until(func() bool { return s.now > 10_000 }); r.ended == nil || r.ended.Code != "chain_reset" || r.ended.CompleteLedger != firstLedger+49_999 {
		t.Fatal(r.ended)
	}
}

// Each read takes 200 to 700 ms, and then queues for a link or a CPU that can take so many a second.
func TestTheLakesDepthFindsItsLevel(t *testing.T) {
	for capacity, least := range map[int64]int64{1000: 750, 250: 220, 20: 18} {
		t.Run(fmt.Sprint(capacity), func(t *testing.T) {
			ledgers := min(8000, 100*capacity)
			s := scenario("lake", uint32(ledgers), 100)
			var arrivals []int64 // the times at which the bottleneck is taken, in its own steps
			s.script = func(_ *run, _ *call, honest reply) (reply, int64, int64) {
				slot := (s.now + 200 + s.network.Int64N(500)) * capacity / 1000
				at, taken := slices.BinarySearch(arrivals, slot)
				for ; taken; taken = at < len(arrivals) && arrivals[at] == slot {
					at, slot = at+1, slot+1
				}
				arrivals = slices.Insert(arrivals, at, slot)
				return honest, slot*1000/capacity - s.now, 0
			}
			finish(t, s)
			if rate := ledgers * 1000 / s.now; rate < least || int64(len(s.requests)) > ledgers*11/10 {
				t.Fatalf("%d ledgers a second, in %d requests", rate, len(s.requests))
			}
		})
	}
}

func TestAPageLimitInAProvidersOwnWords(t *testing.T) {
	for _, message := range []string{"maximum page size is 20", "the limit is too large"} {
		s := scenario("rpc", 20_000, 200)
		s.script = func(_ *run, c *call, honest reply) (reply, int64, int64) {
			if c.Params.Pagination.Limit > 20 {
				return c.error(-32602, message), 50, 0
			}
			return honest, 50, 0
		}
		finish(t, s)
	}
}

func TestFollowKeepsNothingOfWhatHasPassed(t *testing.T) {
	s := scenario("rpc", 10, 1)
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
