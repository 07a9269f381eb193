// Package session joins the core's parts to a host: it builds them from the settings, passes
// each input to the part that it is for, and then lets a sink do all that has become possible.
package session

import (
	"cmp"
	"encoding/binary"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/matching"
	"github.com/stealthscan/stealthscan/wasm/internal/session/outbox"
	"github.com/stealthscan/stealthscan/wasm/internal/session/settings"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Host is the module's imports. docs/interface.md describes each.
type Host interface {
	Fetch(request, source, method uint32, payload []byte)
	Cancel(request uint32)
	SetTimer(ms uint32)
	RunJob(job uint32, data []byte)
	Deliver(kind uint32, data []byte)
	Now() int64
	Random(out []byte)
}

// Session is the parts that every sink needs. Once it is over, its inputs do nothing.
type Session struct {
	Clock    *clock.Clock
	Client   *fetch.Client
	Roster   *health.Roster
	Caller   *health.Caller
	Asker    *health.Asker
	Matching *matching.Pipeline
	Outbox   *outbox.Outbox
	// Broken is set if matching has failed, so that nothing more can be delivered.
	Broken *fault.Error

	host    Host
	step    func() (over bool)
	over    bool
	timerAt int64
}

// New builds the parts, for so many recipients. Nothing happens until Run.
func New(host Host, s *settings.Settings, recipients int, order span.Order, known *chain.Chain) *Session {
	var seed [8]byte
	host.Random(seed[:])
	pool := &event.Pool{}
	n := &Session{host: host, Clock: clock.New(binary.LittleEndian.Uint64(seed[:])), Roster: &health.Roster{Chain: known}, Outbox: outbox.New(host.Deliver)}
	n.Client = fetch.NewClient(host.Fetch, host.Cancel, n.Clock, s.Timeout)
	n.Matching = matching.New(matching.Config{
		Recipients: recipients, Tags: s.Tags, Jobs: s.Jobs, Sequential: s.Sequential, Order: order, Pool: pool, RunJob: host.RunJob,
	})
	asked := &s.Range
	env := &source.Env{
		Contracts: s.Contracts, Keep: keepFor(s), Pool: pool, Parts: n.Matching, Concurrency: s.Concurrency, Prefetch: s.Prefetch,
		NeedsNetwork: s.Checkpoints || s.Mode == settings.Index || known.Named != "" || known.Accept != nil || len(s.Sources) > 1,
		NeedsEnd:     asked.To == 0 || asked.FromTime != 0 || asked.Earliest || asked.Follow,
		Near:         cmp.Or(asked.Resumed.To, asked.Held.Extent().To, asked.From),
		Alone:        len(s.Sources) == 1,
	}
	for _, given := range s.Sources {
		n.Roster.Add(given.Kind.New(env), given.Label, n.Client)
	}
	n.Caller = &health.Caller{Roster: n.Roster, Client: n.Client, Clock: n.Clock, Secrets: &s.Secrets, Warn: n.Outbox.Warn}
	if !asked.Follow {
		n.Caller.LongestPause = s.Timeout
	}
	n.Asker = health.NewAsker(n.Caller)
	return n
}

func keepFor(s *settings.Settings) event.Keep {
	switch s.Mode {
	case settings.Fetch:
		return event.KeepAll
	case settings.Index:
		return event.KeepScannable
	}
	return event.KeepFor(s.Tags)
}

// Run calls step now, and after every input until it reports that the session is over.
func (s *Session) Run(step func() (over bool)) {
	s.step = step
	s.Tick()
}

// ResponseHead takes a response's HTTP status and Retry-After header.
func (s *Session) ResponseHead(request, status uint32, retryAfter []byte) {
	s.Input(func() { s.Client.Head(request, status, retryAfter) })
}

// ResponseBody takes the next chunk of a response.
func (s *Session) ResponseBody(request uint32, chunk []byte) {
	// Bounds are checked between slices, so that one huge chunk cannot pass them by much.
	const slice = 256 << 10
	s.Input(func() {
		for ; len(chunk) > 0; chunk = chunk[min(slice, len(chunk)):] {
			s.Client.Body(request, chunk[:min(slice, len(chunk))])
		}
	})
}

// ResponsePulse says that a request which the host reads for itself is alive, and has downloaded so many more bytes.
func (s *Session) ResponsePulse(request uint32, bytes int) {
	s.Input(func() { s.Client.Pulse(request, bytes) })
}

// ResponseEnd ends a response. The account is the host's own words for a failure.
func (s *Session) ResponseEnd(request uint32, failure wire.Failure, account string) {
	s.Input(func() { s.Client.End(request, failure, account) })
}

// JobDone takes a job's result.
func (s *Session) JobDone(job uint32, result []byte) {
	s.Input(func() { s.Broken = s.Matching.TakeResult(job, result) })
}

// Taken says that the caller has finished with more deliveries.
func (s *Session) Taken(count uint32) { s.Input(func() { s.Outbox.Take(int(count)) }) }

// Tick says that the timer has fired.
func (s *Session) Tick() { s.Input(func() { s.timerAt = 0 }) }

// Input applies a change, and then does all that it makes possible.
func (s *Session) Input(apply func()) {
	if s.over {
		return
	}
	s.Clock.Set(s.host.Now())
	apply()
	s.Client.Sweep()
	if s.over = s.step(); s.over {
		return
	}
	// Requests have gone out before jobs do, so that the network works while the CPU does.
	s.Matching.Deal()
	if at := s.Clock.WakeAt(); at != s.timerAt {
		s.timerAt = at
		s.host.SetTimer(uint32(at - s.Clock.Now()))
	}
}
