package simulation

import (
	"encoding/json"
	"slices"
	"sort"
	"strconv"

	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/job"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
)

type step struct {
	at int64
	of *process // or nil, for what happens whoever is alive
	do func()
}

// agenda is the steps to come, latest first. Processes that run side by side share one.
type agenda struct{ steps []step }

func (a *agenda) insert(added step) {
	i := sort.Search(len(a.steps), func(i int) bool { return a.steps[i].at <= added.at })
	a.steps = slices.Insert(a.steps, i, added)
}

// runUntil moves the clock from step to step until stop says so.
func (s *schedule) runUntil(a *agenda, stop func() bool) {
	for count := 0; !stop(); count++ {
		if len(a.steps) == 0 || count == 200_000 {
			s.fail("the core neither ends nor fails")
		}
		next := a.steps[len(a.steps)-1]
		a.steps, s.now = a.steps[:len(a.steps)-1], next.at
		if next.of == nil || !next.of.gone {
			next.do()
		}
	}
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

// process is what the hosts of a scan and of an inbox have in common: a timer, requests and jobs.
type process struct {
	*schedule
	session *session.Session
	agenda  *agenda
	gone    bool
	timer   int
	link    link

	flying     map[uint32]*server
	quietUntil map[*server]int64 // by Retry-After
	overlaps   overlaps
	jobs       int
}

func (s *schedule) newProcess(a *agenda) *process {
	return &process{schedule: s, agenda: a, link: s.link, flying: map[uint32]*server{}, quietUntil: map[*server]int64{}, overlaps: overlaps{}}
}

func (s *schedule) settingsJSON() []byte {
	var sources []map[string]string
	for i, server := range s.servers {
		sources = append(sources, map[string]string{"kind": server.kind(), "label": server.kind() + strconv.Itoa(i)})
	}
	s.settings["sources"] = sources
	settings, _ := json.Marshal(s.settings)
	return settings
}

func (r *process) after(delay int64, do func()) { r.agenda.insert(step{r.now + delay, r, do}) }

func (r *process) Now() int64        { return 1000*r.epoch + r.now }
func (r *process) Random(out []byte) { copy(out, strconv.FormatUint(r.seed, 16)) }
func (r *process) Cancel(id uint32)  { delete(r.flying, id) }

func (r *process) wants(id uint32) bool { return r.flying[id] != nil }

func (r *process) SetTimer(ms uint32) {
	r.timer++
	timer := r.timer
	r.after(int64(ms), func() {
		if timer == r.timer {
			r.session.Tick()
		}
	})
}

func (r *process) Fetch(id, source, _ uint32, payload []byte) {
	server := r.servers[source]
	r.requests = append(r.requests, request{r.now, source, string(payload)})
	r.flying[id] = server
	r.judgeRequest(server)
	c, err := server.parse(payload)
	r.require(err == nil, "a request is malformed")
	c.overlaps = r.overlaps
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

func (r *process) respond(id uint32, server *server, c *call, answer reply, jitter int64) {
	if r.log != nil {
		r.log("%d ms, source %d: %s%s%v %+v -> %d %d %.60q…%q", r.now, slices.Index(r.servers, server), c.Method, c.path, c.lake, c.Params,
			answer.status, answer.failure, answer.body, answer.body[max(len(answer.body)-190, 0):])
	}
	r.carry(&response{reply: answer, id: id, server: server}, jitter)
}

// receive hands the core the next bytes of a response, with its head before the first and its end after the last.
func (r *process) receive(p *response, size int) {
	if !p.headSent && p.status != 0 {
		if p.retryAfter != "" && r.wants(p.id) {
			seconds, _ := strconv.ParseInt(p.retryAfter, 10, 64)
			r.quietUntil[p.server] = max(r.quietUntil[p.server], r.now+seconds*1000)
		}
		r.session.ResponseHead(p.id, p.status, []byte(p.retryAfter))
	}
	chunk := p.body[p.sent:][:size]
	p.headSent, p.sent = true, p.sent+size
	if size > 0 {
		r.session.ResponseBody(p.id, []byte(chunk))
	}
	if p.left() > 0 || p.hangs {
		return
	}
	if r.wants(p.id) {
		r.overlaps.noteRead(&p.reply)
	}
	r.endResponse(p.id, p.failure)
}

func (r *process) endResponse(id uint32, failure wire.Failure) {
	delete(r.flying, id)
	r.session.ResponseEnd(id, failure, "as the host puts it")
}

// finishJob takes some time over a job. payee gives the number of the recipient that a key pays, or -1.
func (r *process) finishJob(id uint32, asked job.Job, payee func(key *[32]byte) int) {
	r.jobs++
	r.require(r.jobs <= r.maxJobs, "too many jobs are running")
	var hits []job.Hit
	for i := range asked.Records {
		key := &asked.Records[i].R
		if recipient := payee(key); recipient >= asked.First && recipient < asked.End && !r.otherKeys {
			hits = append(hits, job.NewHit(i, recipient, *key))
		}
	}
	r.after(r.jobTime(), func() {
		r.jobs--
		r.session.JobDone(id, job.EncodeHits(hits))
	})
}

func (r *process) jobTime() int64 {
	if r.script != nil {
		return 1
	}
	// Waiting longer than the timeout for the CPU is no stall.
	return pick[int64](r.cpu, 0, 3, 400, r.cpu.Int64N(50)/49*100_000)
}
