package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/wasm/internal/scan"
)

var (
	schedules = flag.Uint64("schedules", 2000, "how many schedules to run")
	onlySeed  = flag.Uint64("seed", 0, "run this schedule alone, and log its requests")
)

// schedule is a world made from a seed: a chain, its servers, and a wallet that may crash.
type schedule struct {
	seed uint64
	// Each has its own stream, so that what the wallet finds cannot change what the network does.
	fate, network, cpu, consumer *rand.Rand

	now      int64
	chain    *chain
	servers  []*server
	settings map[string]any
	doomed   bool // every source fails for good

	recipients           []string
	concurrency, maxJobs int
	slowConsumer         bool
	otherKeys            bool

	// script, if set, decides each reply, when it starts, and how slowly its chunks may come.
	script func(r *run, c *call, honest reply) (answer reply, delay, pace int64)

	checkpoint string
	saved      report
	everTaken  map[string]bool
	requests   []string
	log        func(string, ...any)
}

type violation string

func (s *schedule) require(condition bool, what string) {
	if !condition {
		panic(violation(what))
	}
}

func (s *schedule) requireTaken(first, last uint32, claim string) {
	for _, id := range s.chain.payments(first, last) {
		s.require(s.everTaken[id] || s.otherKeys, fmt.Sprintf("%s covers ledgers %d to %d, but payment %s was not taken", claim, first, last, id))
	}
}

func newSchedule(seed uint64) *schedule {
	s := &schedule{seed: seed, fate: stream(seed, 0), network: stream(seed, 1), cpu: stream(seed, 2), consumer: stream(seed, 3), everTaken: map[string]bool{}}
	r := s.fate
	for i := range pick(r, 1, 1, 3, 300) {
		s.recipients = append(s.recipients, fmt.Sprint("recipient ", i))
	}
	s.chain = newChain(r, len(s.recipients))
	s.concurrency, s.maxJobs, s.slowConsumer = pick(r, 1, 2, 8, 8, 20), pick(r, 1, 4), r.IntN(3) == 0
	s.settings = map[string]any{
		"contracts": []string{devnet.Contract}, "checkpoints": true, "concurrency": s.concurrency, "jobs": s.maxJobs,
		"follow": r.IntN(6) == 0, "sequential": r.IntN(20) == 0, "timeoutMs": 90_000,
	}
	c := s.chain
	var sources []map[string]string
	add := func(kind string) *server {
		sources, s.servers = append(sources, map[string]string{"kind": kind, "label": kind}), append(s.servers, newServer(r, c))
		return s.servers[len(s.servers)-1]
	}
	primary := add("rpc")
	switch r.IntN(8) {
	case 0: // a spare takes over from one that fails for good
		primary.downAt, primary.upAt, primary.downStatus = r.Int64N(2000), math.MaxInt64, pick[uint32](r, 401, 503)
		add("rpc")
	case 1: // an outage that passes
		primary.downAt, primary.downStatus = r.Int64N(2000), 502
		primary.upAt = primary.downAt + 20_000
	case 2:
		primary.downAt, primary.upAt, primary.downStatus = r.Int64N(2000), math.MaxInt64, pick[uint32](r, 401, 503)
		s.doomed, s.settings["follow"] = true, false
	case 3: // the lake has what RPC has dropped
		add("lake").ledgersPerObject = pick[uint32](r, 1, 1, 4)
		c.slides = c.slides && c.latest-c.oldest > 200 // else RPC could drop a ledger before the lake has it
		s.settings["fromLedger"] = c.oldest - 1 - r.Uint32N(30)
	}
	if length := c.latest - c.oldest + 1; r.IntN(3) == 0 && len(s.servers) == 1 && length > 10 {
		from := c.oldest + r.Uint32N(length-5)
		s.settings["fromLedger"], s.settings["toLedger"] = from, from+r.Uint32N(c.latest-from+1)
	}
	s.settings["sources"] = sources
	return s
}

// start starts a process from the last checkpoint.
func (s *schedule) start() *run {
	r := &run{schedule: s, flying: map[uint32]int{}}
	overlaps := map[string]bool{} // shared, since one server's cursor may be sent to another
	for _, server := range s.servers {
		server.quietUntil, server.overlaps = 0, overlaps
	}
	s.settings["checkpoint"] = s.checkpoint
	settings, _ := json.Marshal(s.settings)
	started, err := scan.Start(r, settings, s.recipients)
	s.require(err == nil, fmt.Sprint("the scan did not start: ", err))
	r.scan = started
	return r
}

// play runs the schedule to its end, and returns how that was.
func (s *schedule) play() string {
	for crashes := pick(s.fate, 0, 0, 1, 4); ; crashes-- {
		resumeAt, crashAt := s.saved.Ledger, s.now+s.fate.Int64N(pick[int64](s.fate, 300, 3000, 20_000))
		r := s.start()
		_, tip := s.chain.window(s.now + 10_000)
		r.until(func() bool {
			if crashes > 0 {
				return s.now >= crashAt
			}
			// It waits for ever for a spare that has never answered, and might have what the other has dropped.
			waiting := s.spares() > 0 && s.now > 600_000 && s.lost(r)
			return s.settings["follow"] == true && s.settings["toLedger"] == nil && (r.progress.CompleteLedger >= tip || waiting)
		})
		if r.ended != nil || crashes == 0 {
			return s.judge(r, resumeAt)
		}
	}
}

func (s *schedule) judge(r *run, resumeAt uint32) string {
	p, failed := r.progress, r.ended != nil && r.ended.Code != ""
	if p.FromLedger != 0 {
		if resumeAt != 0 {
			s.require(p.FromLedger == resumeAt+1, "the scan did not go on from its checkpoint")
		} else if from := s.settings["fromLedger"]; from != nil {
			s.require(p.FromLedger == from, "the scan did not start where it was told to")
		} else if !s.chain.slides || s.chain.ledgerTime == 0 {
			s.require(p.FromLedger == s.chain.oldest, "the scan did not start at the oldest ledger")
		}
		s.requireTaken(p.FromLedger, p.CompleteLedger, "the progress")
	}
	genuine := s.chain.payments(resumeAt+1, math.MaxUint32)
	for _, id := range r.taken {
		s.require(slices.Contains(genuine, id), "match "+id+" is no payment, or lies before the checkpoint")
	}
	switch {
	case r.ended == nil:
		return "following"
	case failed:
		s.require(r.ended.CompleteLedger == 0 || r.ended.CompleteLedger == p.CompleteLedger, "the error and the progress disagree")
		down := r.ended.Code == "stalled" || r.ended.Code == "refused"
		s.require(s.doomed && down || s.lost(r) && (r.ended.Code == "not_retained" || down && s.spares() > 0), "the scan failed: "+r.ended.Code+": "+r.ended.Message)
		return r.ended.Code
	}
	s.require(p.CompleteLedger == p.ToLedger, "the scan succeeded before its end")
	if to := s.settings["toLedger"]; to != nil {
		s.require(p.ToLedger == to, "the scan did not end where it was told to")
	} else {
		s.require(p.ToLedger+3 >= s.chain.latest, "the scan ended before the latest ledger")
	}
	if len(r.taken) > 0 {
		s.require(r.taken[len(r.taken)-1] <= endOf(p.ToLedger), "a match lies past the end")
	}
	return "done"
}

// lost reports whether a ledger that the scan must have has left every source.
// A scan with no start may do without any but the last that it first saw.
func (s *schedule) lost(r *run) bool {
	needed := max(r.progress.CompleteLedger, s.saved.Ledger) + 1
	if from, given := s.settings["fromLedger"].(uint32); given {
		needed = max(needed, from)
	} else if s.settings["checkpoint"] == "" {
		needed = max(needed, s.chain.latest-3)
	}
	oldest, _ := s.chain.window(s.now)
	return s.spares() == len(s.servers)-1 && needed < oldest
}

func (s *schedule) spares() (count int) {
	for _, server := range s.servers[1:] {
		if server.ledgersPerObject == 0 {
			count++
		}
	}
	return count
}

// eachSeed runs a test for every seed, on every core, and stops at the first few that fail.
func eachSeed(t *testing.T, count uint64, test func(seed uint64)) {
	var next, failures atomic.Uint64
	if *onlySeed != 0 {
		next.Store(*onlySeed - 1)
		count = *onlySeed
	}
	try := func(seed uint64) {
		defer func() {
			if cause := recover(); cause != nil {
				if _, expected := cause.(violation); !expected {
					cause = fmt.Sprintf("%v\n%s", cause, debug.Stack())
				}
				failures.Add(1)
				t.Errorf("-seed %d: %v", seed, cause)
			}
		}()
		test(seed)
	}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := next.Add(1); seed <= count && failures.Load() < 5; seed = next.Add(1) {
				try(seed)
			}
		})
	}
	workers.Wait()
}

func TestSchedules(t *testing.T) {
	var mu sync.Mutex
	outcomes, payments := map[string]int{}, 0
	eachSeed(t, *schedules, func(seed uint64) {
		s := newSchedule(seed)
		if *onlySeed != 0 {
			s.log = t.Logf
			t.Logf("%v, window %d to %d, %+v", s.settings, s.chain.oldest, s.chain.latest, *s.servers[0])
		}
		outcome := s.play()
		mu.Lock()
		defer mu.Unlock()
		outcomes[outcome]++
		payments += len(s.everTaken)
	})
	t.Logf("%d payments; outcomes %v", payments, outcomes)
	if *onlySeed == 0 && !t.Failed() && (len(outcomes) < 5 || outcomes["done"] < int(*schedules/2)) {
		t.Errorf("the schedules are too alike, or fail too often: %v", outcomes)
	}
}

func TestRequestsAreTheSameWhateverMatches(t *testing.T) {
	eachSeed(t, 200, func(seed uint64) {
		var requests [2]string
		for i := range requests {
			s := newSchedule(seed)
			s.slowConsumer, s.otherKeys = false, i == 1
			s.start().until(func() bool { return s.now > 20_000 })
			requests[i] = strings.Join(s.requests, "\n")
		}
		if requests[0] != requests[1] {
			panic(violation("the requests differ"))
		}
	})
}
