package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

var (
	schedules   = flag.Uint64("schedules", 2000, "how many schedules to run")
	skipped     = flag.Uint64("after", 0, "start after this seed, so that a long run can be made in parts")
	onlySeed    = flag.Uint64("seed", 0, "run this schedule alone, and log its requests")
	maxFailures = flag.Uint64("failures", 5, "stop once this many schedules have failed")
	without     = flag.String("without", "", "leave out the schedules that have any of these traits, separated by commas")
)

// play runs the schedule to its end, and returns how that was.
func (s *schedule) play() string {
	_, hasEnd := s.askedEnd()
	for crashes := pick(s.fate, 0, 0, 1, 4); ; crashes-- {
		startedAt, crashAt := s.now, s.now+s.fate.Int64N(pick[int64](s.fate, 300, 3000, 20_000))
		r := s.start()
		_, tip := s.chain.window(s.now + 10_000)
		r.until(func() bool {
			if crashes > 0 {
				return s.now >= crashAt
			}
			// A follower waits for ever for a source that is down, or for a file to be repaired.
			waitsInVain := s.now > startedAt+200_000 && (r.hopeless() || s.windowOutrunsRequests())
			return s.follows() && (!hasEnd && r.progress.CompleteLedger >= tip || waitsInVain)
		})
		if r.ended != nil || crashes == 0 {
			return r.judge()
		}
	}
}

// eachSchedule runs a test for every seed, on every core, and stops at the first few that fail.
func eachSchedule[S interface{ world() *schedule }](t *testing.T, count uint64, build func(seed uint64) S, test func(S)) {
	var next, failures atomic.Uint64
	next.Store(*skipped)
	last := *skipped + count
	if *onlySeed != 0 {
		next.Store(*onlySeed - 1)
		last = *onlySeed
	}
	unwanted := strings.Split(*without, ",")
	try := func(built S) {
		s := built.world()
		defer func() {
			if cause := recover(); cause != nil {
				if _, expected := cause.(violation); !expected {
					cause = fmt.Sprintf("%v\n%s", cause, debug.Stack())
				}
				failures.Add(1)
				t.Errorf("-seed %d: %v %v", s.seed, s.traits, cause)
			}
		}()
		if !slices.ContainsFunc(s.traits, func(trait string) bool { return slices.Contains(unwanted, trait) }) {
			s.logIfAlone(t)
			test(built)
		}
	}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := next.Add(1); seed <= last && failures.Load() < *maxFailures; seed = next.Add(1) {
				try(build(seed))
			}
		})
	}
	workers.Wait()
}

func (s *schedule) world() *schedule { return s }

func (s *schedule) logIfAlone(t *testing.T) {
	if *onlySeed != 0 {
		s.log = t.Logf
		t.Logf("%v %v, window %d to %d, slides %t, a ledger every %d ms, %+v", s.traits, s.settings, s.chain.oldest, s.chain.latest, s.chain.slides, s.chain.ledgerTime, s.link)
		for i, server := range s.servers {
			t.Logf("source %d: %+v, %.400s", i, *server, fmt.Sprintf("%+v", server.store))
		}
	}
}

func TestSchedules(t *testing.T) {
	var mu sync.Mutex
	outcomes, played, payments := map[string]int{}, 0, 0
	eachSchedule(t, *schedules, newSchedule, func(s *schedule) {
		outcome := s.play()
		mu.Lock()
		defer mu.Unlock()
		outcomes[outcome]++
		played++
		payments += len(s.wallet.addresses)
	})
	t.Logf("%d payments; outcomes %v", payments, outcomes)
	if *onlySeed == 0 && *without == "" && !t.Failed() && (len(outcomes) < 5 || outcomes["done"] < played/2) {
		t.Errorf("the schedules are too alike, or fail too often: %v", outcomes)
	}
}

func TestRequestsAreTheSameWhateverMatches(t *testing.T) {
	eachSchedule(t, 200, newSchedule, func(paid *schedule) {
		unpaid := newSchedule(paid.seed)
		unpaid.otherKeys = true
		for _, s := range []*schedule{paid, unpaid} {
			s.slowConsumer = false
			s.start().untilTime(20_000)
		}
		paid.require(slices.Equal(paid.requests, unpaid.requests), "the requests differ")
	})
}

// Each of these seeds showed a bug that takes more schedules to meet than make test runs.
func TestRareSchedules(t *testing.T) {
	for seed, want := range map[uint64]string{
		6666:   "done",         // a rate limiter that refuses whatever follows an introduction
		8114:   "done",         // refusals on both sides of an outage, before any page
		12873:  "done",         // a probe for a date, aimed by a false tip
		24346:  "done",         // a slow node whose window slides, so that several requests miss its edge
		36752:  "done",         // a false tip that the chain reaches in the end
		51618:  "following",    // a refusal, and then other failures
		60353:  "done",         // an obstacle that goes while the sink has no room
		66418:  "done",         // a slow node, whose edge is only caught by giving up all before it
		91828:  "done",         // a witness that is itself wrong
		221899: "done",         // a page from past a tip that was taken back
		291158: "not_retained", // questions to packs that take the turn of those to a node
		361655: "done",         // refusals that keep putting off the question of a false tip
		614016: "not_retained", // a window that leaves new gaps faster than the node can confirm one
		737817: "done",         // a pack that was absent during an outage, while the other host stays down
		864106: "done",         // a lake's object that failed, and a node that drops its ledgers when it stands in
		140484: "stalled",      // a scan that cannot succeed, and a window's edge that it could chase for ever
	} {
		if outcome := newSchedule(seed).play(); outcome != want {
			t.Errorf("-seed %d: %s", seed, outcome)
		}
	}
}
