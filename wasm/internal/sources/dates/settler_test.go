package dates_test

import (
	"fmt"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/sourcetest"
)

var node, files, archive, ledgers, at = sourcetest.Node, sourcetest.Files, sourcetest.Archive, sourcetest.Span, sourcetest.EvenClock

// verdict is what came of a request, and what that took.
type verdict struct {
	*dates.Range
	err    *fault.Error
	probes int
	waited int64
}

func settle(t *testing.T, request dates.Request, list ...*sourcetest.Source) (v verdict) {
	t.Helper()
	w := sourcetest.NewResumedWorld(t, chain.Stored{Reached: request.Resumed.To}, list...)
	settler := dates.NewSettler(request, w.Dates)
	w.Ask = func() {
		v.Range, v.err = settler.Settle()
		// A scan gives up on a rejection.
		if outage := w.Dates.TakeOutage(); v.Range == nil && v.err == nil && outage.Rejected {
			v.err = outage.Cause
		}
		if v.Range != nil || v.err != nil {
			v.waited, w.Ask = w.Clock.Now(), nil
		}
	}
	for w.Tick(); w.Ask != nil && w.Clock.Now() < sourcetest.Timeout; {
		w.Wait(250)
	}
	v.probes = len(w.TakeLog(" time "))
	return v
}

func (v verdict) String() string {
	switch {
	case v.err != nil:
		return v.err.Code
	case v.Range == nil:
		return "waiting"
	case v.KeepFrom != 0:
		return fmt.Sprint(sourcetest.Format(v.Ledgers), ", keep from ", v.KeepFrom)
	}
	return sourcetest.Format(v.Ledgers)
}

func TestRanges(t *testing.T) {
	stored := span.Set{ledgers(100, 150)}
	for name, c := range map[string]struct {
		request dates.Request
		want    string
	}{
		"no bounds":                   {dates.Request{}, "100-200, keep from 200"},
		"both bounds":                 {dates.Request{From: 120, To: 130}, "120-130"},
		"an end past the tip":         {dates.Request{From: 120, To: 300}, "120-300"},
		"following to an end past it": {dates.Request{From: 120, To: 300, Follow: true}, "120-200"},
		"an end before the sources":   {dates.Request{To: 50}, "50-50, keep from 50"},
		"a start past the tip":        {dates.Request{From: 300}, fault.MissingLedgers},
		"following from past the tip": {dates.Request{From: 300, Follow: true}, "300-299"},
		"a cursor past the tip":       {dates.Request{From: 300, MayBeEmpty: true}, "300-299"},

		"a checkpoint":                 {dates.Request{Resumed: ledgers(50, 150)}, "151-200"},
		"a checkpoint with its start":  {dates.Request{Resumed: ledgers(50, 150), From: 50}, "151-200"},
		"a checkpoint with its date":   {dates.Request{Resumed: ledgers(50, 150), FromTime: at(50), ResumedTime: at(50)}, "151-200"},
		"a start before a checkpoint":  {dates.Request{Resumed: ledgers(50, 150), From: 49}, fault.InvalidCheckpoint},
		"a hole after a checkpoint":    {dates.Request{Resumed: ledgers(50, 150), From: 152}, fault.InvalidCheckpoint},
		"a node behind a checkpoint":   {dates.Request{Resumed: ledgers(50, 208)}, "209-208"},
		"a node far behind":            {dates.Request{Resumed: ledgers(50, 209)}, "waiting"},
		"stored ledgers":               {dates.Request{Held: stored}, "151-200"},
		"stored ledgers, and earliest": {dates.Request{Held: stored, Earliest: true}, "100-200, keep from 100"},
		"an end below what is stored":  {dates.Request{Held: stored, To: 50}, fault.InvalidArgument},

		"a date just past the tip":     {dates.Request{FromTime: at(200) + 600}, "201-200"},
		"a date far past the tip":      {dates.Request{FromTime: at(200) + 601}, fault.MissingLedgers},
		"a date before the window":     {dates.Request{FromTime: at(100) - 1}, fault.NotRetained},
		"the oldest ledger's own date": {dates.Request{FromTime: at(100)}, "100-200"},
		"an end date yet to come":      {dates.Request{From: 120, ToTime: at(500)}, "120-200"},
		"an end date before the start": {dates.Request{From: 190, ToTime: at(110)}, fault.InvalidArgument},
	} {
		if got := settle(t, c.request, node("node", 100, 200)); got.String() != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestSeveralSources(t *testing.T) {
	silent := func(s *sourcetest.Source) *sourcetest.Source { s.Silent = true; return s }
	refusing := func(s *sourcetest.Source) *sourcetest.Source { s.Trouble = sourcetest.Refusal; return s }
	type sources = []*sourcetest.Source
	for name, c := range map[string]struct {
		request dates.Request
		sources sources
		want    string
		waited  int64
	}{
		"files reach further back":         {dates.Request{}, sources{node("a", 100, 200), files("b", 10, 150)}, "10-200, keep from 10", 0},
		"an archive, which is probed":      {dates.Request{Earliest: true}, sources{node("a", 100, 200), archive("b", 7, 150)}, "7-200, keep from 7", 0},
		"a silent spare gets a short wait": {dates.Request{From: 120}, sources{node("a", 100, 200), silent(node("b", 100, 200))}, "120-200", 2000},
		"a start makes files optional":     {dates.Request{From: 120}, sources{node("a", 100, 200), refusing(files("b", 10, 150))}, "120-200", 0},
		"no start, and files that refuse":  {dates.Request{}, sources{node("a", 100, 200), refusing(files("b", 10, 150))}, fault.Refused, 1800},
		"no start, and silent files":       {dates.Request{}, sources{node("a", 100, 200), silent(files("b", 10, 150))}, "waiting", 0},
		"no start, and a mirror":           {dates.Request{}, sources{files("a", 10, 150), refusing(files("b", 10, 150))}, "10-150, keep from 10", 0},
		"only the freshest gives the end":  {dates.Request{From: 20}, sources{refusing(node("a", 100, 200)), files("b", 10, 150)}, fault.Refused, 1800},
		"old files do not reach a date":    {dates.Request{From: 20, ToTime: at(151)}, sources{files("a", 10, 150)}, fault.MissingLedgers, 0},
		"empty files":                      {dates.Request{}, sources{files("a", 0, 0)}, fault.MissingLedgers, 0},
		"what is stored needs no source": {
			dates.Request{FromTime: at(20), ToTime: at(30), Held: span.Set{ledgers(1, 50)}, Times: []event.Mark{{Ledger: 10, Time: at(10)}, {Ledger: 40, Time: at(40)}}},
			sources{silent(node("a", 100, 200))}, "11-39", 0,
		},
	} {
		if got := settle(t, c.request, c.sources...); got.String() != c.want || got.waited != c.waited {
			t.Errorf("%s: %s after %d ms, want %s after %d", name, got, got.waited, c.want, c.waited)
		}
	}
}
