package simulation

import (
	"encoding/json"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/job"
	"github.com/stealthscan/stealthscan/wasm/internal/scan"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
)

type step struct {
	at int64
	do func()
}

// report has the fields that the tests read, of any kind of delivery.
type report struct {
	ID, EphemeralPubKey          string
	Unverified                   bool
	Ledger, FromLedger, ToLedger uint32
	CompleteLedger, Retries      uint32
	Code, Message                string
}

type request struct {
	at      int64
	source  uint32
	payload string
}

// response is a reply on its way.
type response struct {
	reply
	id       uint32
	server   *server
	headSent bool
	sent     int
}

func (p *response) left() int { return len(p.body) - p.sent }

// run is the host of one process, from its start to its end or its crash. It alone calls the core.
type run struct {
	*schedule
	scan  *session.Session
	steps []step // latest first
	timer int
	link  link

	flying     map[uint32]*server
	jobs       int
	consumerAt int64

	resumedAfter                    uint32 // the ledger of the checkpoint that it started from
	taken                           []report
	warnings                        []string // their codes
	firstMatchAt, firstCheckpointAt int64
	progress                        report
	ended                           *report // its Code is empty after success
}

// start starts a process from the last checkpoint.
func (s *schedule) start() *run {
	r := &run{schedule: s, link: s.link, flying: map[uint32]*server{}, resumedAfter: s.saved.Ledger}
	var sources []map[string]string
	overlaps := map[string]bool{} // shared, since one server's cursor may be sent to another
	for i, server := range s.servers {
		server.quietUntil = 0
		sources = append(sources, map[string]string{"kind": server.kind(), "label": server.kind() + strconv.Itoa(i)})
	}
	for _, node := range storesOf[*rpcNode](s) {
		node.overlaps = overlaps
	}
	s.settings["sources"], s.settings["checkpoint"] = sources, s.checkpoint
	settings, _ := json.Marshal(s.settings)
	started, err := scan.Start(r, settings, s.recipients)
	s.require(err == nil, "the scan did not start: %v", err)
	r.scan = started
	return r
}

func (r *run) after(delay int64, do func()) {
	at := r.now + delay
	i := sort.Search(len(r.steps), func(i int) bool { return r.steps[i].at <= at })
	r.steps = slices.Insert(r.steps, i, step{at, do})
}

// until runs steps until the scan ends or stop says so.
func (r *run) until(stop func() bool) *run {
	for count := 0; r.ended == nil && !stop(); count++ {
		r.require(len(r.steps) > 0 && count < 200_000, "the scan neither ends nor fails")
		next := r.steps[len(r.steps)-1]
		r.steps, r.now = r.steps[:len(r.steps)-1], next.at
		next.do()
	}
	return r
}

func (r *run) untilTime(ms int64) *run { return r.until(func() bool { return r.now >= ms }) }
func (r *run) untilEnd() *run          { return r.untilTime(never) }

func (r *run) Now() int64        { return 1000*r.epoch + r.now }
func (r *run) Random(out []byte) { copy(out, strconv.FormatUint(r.seed, 16)) }
func (r *run) Cancel(id uint32)  { delete(r.flying, id) }

func (r *run) wants(id uint32) bool { return r.flying[id] != nil }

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
	r.requests = append(r.requests, request{r.now, source, string(payload)})
	r.flying[id] = server
	r.judgeRequest(server)
	c, err := server.parse(payload)
	r.require(err == nil, "a request is malformed")
	if r.script != nil {
		answer, delay, jitter := r.script(r, c, server.answer(r.network, r.now, c))
		r.after(delay+server.workTime(c), func() { r.respond(id, server, c, answer, jitter) })
		return
	}
	latency := pick[int64](r.network, 1, 20, 20, 300, 300, 1500)
	r.after(r.network.Int64N(latency)+server.workTime(c), func() {
		if r.wants(id) {
			r.respond(id, server, c, server.answer(r.network, r.now, c), latency)
		}
	})
}

func (r *run) respond(id uint32, server *server, c *call, answer reply, jitter int64) {
	if r.log != nil {
		r.log("%d ms, source %d: %s%s%v %+v -> %d %d %.60q…%q", r.now, slices.Index(r.servers, server), c.Method, c.path, c.lake, c.Params,
			answer.status, answer.failure, answer.body, answer.body[max(len(answer.body)-190, 0):])
	}
	r.carry(&response{reply: answer, id: id, server: server}, jitter)
}

// receive hands the core the next bytes of a response, with its head before the first and its end after the last.
func (r *run) receive(p *response, size int) {
	if !p.headSent && p.status != 0 {
		if p.retryAfter != "" && r.wants(p.id) {
			seconds, _ := strconv.ParseInt(p.retryAfter, 10, 64)
			p.server.quietUntil = max(p.server.quietUntil, r.now+seconds*1000)
		}
		r.scan.ResponseHead(p.id, p.status, []byte(p.retryAfter))
	}
	chunk := p.body[p.sent:][:size]
	p.headSent, p.sent = true, p.sent+size
	if size > 0 {
		r.scan.ResponseBody(p.id, []byte(chunk))
	}
	if p.left() > 0 || p.hangs {
		return
	}
	if node, isRPC := p.server.store.(*rpcNode); isRPC && r.wants(p.id) {
		node.noteRead(&p.reply)
	}
	r.endResponse(p.id, p.failure)
}

func (r *run) endResponse(id uint32, failure wire.Failure) {
	delete(r.flying, id)
	r.scan.ResponseEnd(id, failure, "as the host puts it")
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
	if kind == wire.Match && r.slowConsumer {
		r.consumerAt = max(r.consumerAt, r.now) + pick[int64](r.consumer, 0, 0, 10, 300, 300, r.consumer.Int64N(40)/39*45_000)
	}
	r.after(max(r.consumerAt-r.now, 0), func() {
		r.take(kind, text)
		r.scan.Taken(1)
	})
}

func (r *run) take(kind uint32, text string) {
	if r.log != nil && kind != wire.Progress {
		r.log("%d ms, delivery of kind %d: %s", r.now, kind, text)
	}
	switch kind {
	case wire.Match:
		if len(r.taken) == 0 {
			r.firstMatchAt = r.now
		}
		r.takeMatch(r.decode(text))
	case wire.Checkpoint:
		if r.firstCheckpointAt == 0 {
			r.firstCheckpointAt = r.now
		}
		said := r.decode(text)
		r.judgeCheckpoint(said)
		r.checkpoint, r.saved = text, said
	case wire.Progress:
		// Most deliveries are these, and decoding them whole would take a fifth of a schedule's time.
		r.progress = report{
			FromLedger: numberAfter(text, `"fromLedger":`), ToLedger: numberAfter(text, `"toLedger":`),
			CompleteLedger: numberAfter(text, `"completeLedger":`), Retries: numberAfter(text, `"retries":`),
		}
	case wire.Warning:
		r.warnings = append(r.warnings, r.decode(text).Code)
	case wire.Done:
		r.ended = &report{}
	case wire.Failed:
		r.ended = new(r.decode(text))
		r.require(r.ended.Code != "", "a failure has no code")
	}
	r.require(r.ended == nil || len(r.flying) == 0, "requests outlive the scan")
}

func (r *run) decode(text string) (said report) {
	r.require(json.Unmarshal([]byte(text), &said) == nil, "a delivery is not JSON: %s", text)
	return said
}

func numberAfter(text, prefix string) (n uint32) {
	_, rest, _ := strings.Cut(text, prefix)
	for i := 0; i < len(rest) && rest[i]-'0' < 10; i++ {
		n = 10*n + uint32(rest[i]-'0')
	}
	return n
}
