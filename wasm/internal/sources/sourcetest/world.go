package sourcetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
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

// World is the host of an owner of sources, and its sink. Its clock moves only in Wait. It logs calls, pages and discarded parts.
type World struct {
	*sources.Owner
	Client  *fetch.Client
	Clock   *clock.Clock
	Secrets mask.Secrets
	// Demand goes to every Step.
	Demand sources.Demand
	// Ask, if it is set, runs before every Step, as a sink's questions about dates do.
	Ask func()

	t      testing.TB
	log    []string
	flying []flight
}

type flight struct {
	id   uint32
	name string
	to   *Source
}

// NewWorld returns a world in which each source has been asked to introduce itself. It completes the config.
func NewWorld(t testing.TB, config sources.Config, list ...*Source) *World {
	w := newWorld(t, config, list)
	w.Tick()
	return w
}

// NewResumedWorld is NewWorld for a bounded scan that knows of an earlier run.
func NewResumedWorld(t testing.TB, stored chain.Stored, list ...*Source) *World {
	w := newWorld(t, sources.Config{}, list)
	if err := w.Recall(stored); err != nil {
		t.Fatal(err)
	}
	w.Tick()
	return w
}

func newWorld(t testing.TB, config sources.Config, list []*Source) *World {
	w := &World{t: t, Clock: clock.New(1)}
	send := func(id, endpoint, _ uint32, payload []byte) {
		w.flying = append(w.flying, flight{id, string(payload), list[endpoint]})
		w.Log(string(payload))
	}
	abort := func(id uint32) {
		w.Log("cancel " + w.land(slices.IndexFunc(w.flying, func(f flight) bool { return f.id == id })).name)
	}
	w.Client = fetch.NewClient(send, abort, w.Clock, Timeout)
	for _, s := range list {
		config.Sources = append(config.Sources, sources.Listed{Source: s, Label: s.Name})
	}
	config.Client = w.Client
	config.Clock = w.Clock
	config.Secrets = &w.Secrets
	config.Parts = w
	config.Timeout = Timeout
	w.Clock.Set(Epoch * 1000)
	w.Owner = sources.New(config)
	return w
}

// Changed implements event.Parts.
func (w *World) Changed(*event.Part) {}

// Discard implements event.Parts.
func (w *World) Discard(part *event.Part) { w.Log("discard " + Format(part.Ledgers)) }

// Want submits some ledgers of the first contract, in place of all that was wanted.
func (w *World) Want(ledgers ...span.Span) {
	var set span.Set
	for _, each := range ledgers {
		set = set.With(each)
	}
	w.Submit(plan.Want{Ledgers: set, Contracts: 1})
	w.Tick()
}

// Tick lets everything that is due happen.
func (w *World) Tick() {
	w.Client.Sweep()
	for busy := true; busy; {
		w.takePages()
		if w.Ask != nil {
			w.Ask()
		}
		w.Step(w.Demand)
		busy = w.takePages()
	}
}

func (w *World) takePages() (took bool) {
	for _, page := range w.TakePages() {
		if page.Skipped > 0 {
			w.Log(fmt.Sprint("skipped ", page.Skipped))
		}
		w.Log("proved " + Format(page.Ledgers))
		took = true
	}
	return took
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

// Idle lets some milliseconds pass, and serves no call.
func (w *World) Idle(ms int64) {
	const step = 50
	for ; ms > 0; ms -= step {
		w.Clock.Set(w.Clock.Wall() + min(ms, step))
		w.Tick()
	}
}

// Await idles until a call is in flight.
func (w *World) Await(call string) {
	w.t.Helper()
	const patience, step = 20_000, 10
	for waited := 0; waited < patience && !slices.ContainsFunc(w.flying, func(f flight) bool { return f.name == call }); waited += step {
		w.Idle(step)
	}
	w.find(call)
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
