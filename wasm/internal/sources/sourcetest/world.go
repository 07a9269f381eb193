package sourcetest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

const (
	// Timeout is a world's timeout, in milliseconds.
	Timeout = 30_000
	// Epoch is the Unix time at which a world begins.
	Epoch = 2_000_000_000
)

// These are common troubles.
var (
	Busy    = source.Trouble{Cure: source.Retry, Cause: "busy"}
	Refusal = source.Trouble{Cure: source.Refuse, Cause: "go away"}
)

// World is the host of some sources, with a clock that moves only in Wait. It logs calls and warnings.
type World struct {
	*health.Caller
	Asker *health.Asker
	// Step, if it is set, runs the code under test after every input.
	Step func()

	t      testing.TB
	log    []string
	flying []flight
}

type flight struct {
	id   uint32
	name string
	to   *Source
}

// NewWorld returns a world in which each source has been asked to introduce itself.
func NewWorld(t testing.TB, sources ...*Source) *World {
	w := &World{t: t, Caller: &health.Caller{Roster: &health.Roster{Chain: &chain.Chain{}}, Clock: clock.New(1), Secrets: &mask.Secrets{}}}
	w.Warn = func(warning *fault.Warning) { w.Log(warning.Code + ": " + warning.Message) }
	w.Client = fetch.NewClient(func(id, endpoint, _ uint32, payload []byte) {
		w.flying = append(w.flying, flight{id, string(payload), sources[endpoint]})
		w.Log(string(payload))
	}, func(id uint32) {
		w.Log("cancel " + w.land(slices.IndexFunc(w.flying, func(f flight) bool { return f.id == id })).name)
	}, w.Clock, Timeout)
	for _, s := range sources {
		w.Roster.Add(s, s.Name, w.Client)
	}
	w.Clock.Set(Epoch * 1000)
	w.Asker = health.NewAsker(w.Caller)
	w.Tick()
	return w
}

// Tick lets everything that is due happen.
func (w *World) Tick() {
	w.Client.Sweep()
	if w.Step != nil {
		w.Step()
	}
	w.Asker.Step()
}

func (w *World) land(at int) flight {
	landed := w.flying[at]
	w.flying = slices.Delete(w.flying, at, at+1)
	return landed
}

func (w *World) find(call string) int {
	w.t.Helper()
	at := slices.IndexFunc(w.flying, func(f flight) bool { return f.name == call })
	if at < 0 {
		w.t.Fatalf("%q is not in flight. The log holds %q", call, w.log)
	}
	return at
}

// ID returns the request number of a call in flight.
func (w *World) ID(call string) uint32 {
	w.t.Helper()
	return w.flying[w.find(call)].id
}

// Reply ends a call as its source sees fit.
func (w *World) Reply(call string) {
	w.t.Helper()
	w.Client.End(w.land(w.find(call)).id, wire.None, "")
	w.Tick()
}

// ReplyWith ends a call with an outcome of the test's own.
func (w *World) ReplyWith(call string, outcome source.Outcome) {
	w.t.Helper()
	w.flying[w.find(call)].to.scripted = &outcome
	w.Reply(call)
}

// Serve replies to the calls in turn, until only those to silent sources are left.
func (w *World) Serve() {
	w.t.Helper()
	for range 1000 {
		at := slices.IndexFunc(w.flying, func(f flight) bool { return !f.to.Silent })
		if at < 0 {
			return
		}
		w.Reply(w.flying[at].name)
	}
	w.t.Fatalf("the calls never end: %q", w.log[len(w.log)-5:])
}

// Wait serves calls while some milliseconds pass.
func (w *World) Wait(ms int64) {
	w.t.Helper()
	const step = 50
	for w.Serve(); ms > 0; ms -= step {
		w.Clock.Set(w.Clock.Wall() + min(ms, step))
		w.Tick()
		w.Serve()
	}
}

// Log adds a line to the log.
func (w *World) Log(line string) { w.log = append(w.log, line) }

// TakeLog empties the log, and returns the lines that held some text.
func (w *World) TakeLog(holding string) []string {
	lines := slices.DeleteFunc(w.log, func(line string) bool { return !strings.Contains(line, holding) })
	w.log = nil
	return lines
}

// Expect empties the log, which must have been these lines.
func (w *World) Expect(want ...string) {
	w.t.Helper()
	w.ExpectOnly("", want...)
}

// ExpectOnly is Expect for the lines that hold some text.
func (w *World) ExpectOnly(holding string, want ...string) {
	w.t.Helper()
	if got := w.TakeLog(holding); !slices.Equal(got, want) {
		w.t.Fatalf("got:\n\t%s\nwant:\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}
