package simulation

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"

	"github.com/stealthscan/stealthscan/wasm/internal/job"
	"github.com/stealthscan/stealthscan/wasm/internal/scan"
)

const (
	kindMatch = iota
	kindAnnouncement
	kindCheckpoint
	kindProgress
	kindWarning
	kindDone
	kindFailed
)

type step struct {
	at int64
	do func()
}

type report struct {
	ID                           string
	Ledger, FromLedger, ToLedger uint32
	CompleteLedger               uint32
	Code, Message                string
}

// run is the host of one process, from its start to its end or its crash.
type run struct {
	*schedule
	scan  *scan.Scan
	steps []step // latest first
	timer int

	flying     map[uint32]int // by request, the source
	jobs       int
	consumerAt int64

	taken    []string
	progress report
	ended    *report // its Code is empty after success
}

func (r *run) after(delay int64, do func()) {
	at := r.now + delay
	i := sort.Search(len(r.steps), func(i int) bool { return r.steps[i].at <= at })
	r.steps = slices.Insert(r.steps, i, step{at, do})
}

// until runs steps until the scan ends or stop says so.
func (r *run) until(stop func() bool) {
	for count := 0; r.ended == nil && !stop(); count++ {
		r.require(len(r.steps) > 0 && count < 200_000, "the scan neither ends nor fails")
		next := r.steps[len(r.steps)-1]
		r.steps, r.now = r.steps[:len(r.steps)-1], next.at
		next.do()
	}
}

func (r *run) Now() int64        { return 1_800_000_000_000 + r.now }
func (r *run) Random(out []byte) { copy(out, strconv.FormatUint(r.seed, 16)) }
func (r *run) Cancel(id uint32)  { delete(r.flying, id) }

func (r *run) SetTimer(ms uint32) {
	r.timer++
	timer := r.timer
	r.after(int64(ms), func() {
		if timer == r.timer {
			r.scan.Tick()
		}
	})
}

func (r *run) Fetch(id, source, _ uint32, payload []byte) {
	server := r.servers[source]
	r.requests = append(r.requests, fmt.Sprintf("%d ms, source %d: %s", r.now, source, payload))
	r.flying[id] = int(source)
	r.require(r.now >= server.quietUntil, "a request ignored Retry-After")
	if server.ledgersPerObject == 0 {
		here := 0
		for _, other := range r.flying {
			if other == int(source) {
				here++
			}
		}
		r.require(here <= r.concurrency, "too many requests are in flight")
	}
	var c call
	r.require(json.Unmarshal(payload, &c) == nil, "a request is not JSON")
	if r.script != nil {
		answer, delay, pace := r.script(r, &c, server.honest(r.network, r.now, &c))
		r.after(delay, func() { r.respond(id, server, &c, answer, pace) })
		return
	}
	latency := pick[int64](r.network, 1, 20, 20, 300, 300, 1500)
	r.after(r.network.Int64N(latency), func() {
		if _, wanted := r.flying[id]; wanted {
			r.respond(id, server, &c, server.answer(r.network, r.now, &c), latency)
		}
	})
}

// respond goes on after a cancellation, as a host that is slow to notice one does.
func (r *run) respond(id uint32, server *server, c *call, answer reply, latency int64) {
	if r.log != nil {
		r.log("%d ms: %+v -> %d %.60s…%s", r.now, c.Params, answer.status, answer.body, answer.body[max(len(answer.body)-190, 0):])
	}
	if answer.status != 0 {
		if seconds, err := strconv.Atoi(answer.retryAfter); err == nil {
			server.quietUntil = max(server.quietUntil, r.now+int64(seconds)*1000)
		}
		r.scan.ResponseHead(id, answer.status, []byte(answer.retryAfter))
	}
	var delay int64
	for body := answer.body; len(body) > 0; {
		chunk := body[:min(len(body), 1+r.network.IntN(2*len(answer.body)), 4096)]
		body, delay = body[len(chunk):], delay+r.network.Int64N(latency/4+1)
		r.after(delay, func() { r.scan.ResponseBody(id, []byte(chunk)) })
	}
	if answer.hangs {
		return
	}
	r.after(delay, func() {
		if _, wanted := r.flying[id]; wanted && answer.last != "" {
			if _, known := server.overlaps[answer.overlap]; !known && answer.overlap != "" {
				server.overlaps[answer.overlap] = true
			}
			server.overlaps[answer.last] = false
		}
		delete(r.flying, id)
		r.scan.ResponseEnd(id, answer.failure)
	})
}

func (r *run) RunJob(id uint32, data []byte) {
	r.jobs++
	r.require(r.jobs <= r.maxJobs, "too many jobs are running")
	parsed, _ := job.Parse(data)
	var hits []job.Hit
	for i, record := range parsed.Records {
		if recipient := 2 * int(record.R[0]); recipient >= parsed.First && recipient < parsed.End && !r.otherKeys {
			hits = append(hits, job.NewHit(i, recipient, record.R))
		}
	}
	r.after(r.jobTime(), func() {
		r.jobs--
		r.scan.JobDone(id, job.EncodeHits(hits))
	})
}

func (r *run) jobTime() int64 {
	if r.script != nil {
		return 1
	}
	// Waiting longer than the timeout for the CPU is no stall.
	return pick[int64](r.cpu, 0, 3, 400, r.cpu.Int64N(50)/49*100_000)
}

func (r *run) Deliver(kind uint32, data []byte) {
	text := string(data)
	if kind == kindMatch && r.slowConsumer {
		r.consumerAt = max(r.consumerAt, r.now) + pick[int64](r.consumer, 0, 0, 10, 300, 300, r.consumer.Int64N(40)/39*45_000)
	}
	r.after(max(r.consumerAt-r.now, 0), func() {
		r.take(kind, text)
		r.scan.Taken(1)
	})
}

func (r *run) take(kind uint32, text string) {
	var said report
	if kind != kindWarning && kind != kindDone {
		r.require(json.Unmarshal([]byte(text), &said) == nil, "a delivery is not JSON: "+text)
	}
	switch kind {
	case kindMatch:
		r.require(len(r.taken) == 0 || r.taken[len(r.taken)-1] < said.ID, "a match is repeated or out of order")
		r.taken = append(r.taken, said.ID)
		r.everTaken[said.ID] = true
	case kindCheckpoint:
		r.require(said.Ledger > r.saved.Ledger && said.FromLedger >= r.saved.FromLedger, "the checkpoint moved back")
		r.requireTaken(max(said.FromLedger, r.saved.Ledger+1), said.Ledger, "the checkpoint")
		r.checkpoint, r.saved = text, said
	case kindProgress:
		r.progress = said
	case kindDone, kindFailed:
		r.require(len(r.flying) == 0, "requests outlive the scan")
		r.ended = &said
	}
}

func stream(seed, n uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, n)) }
