package source

import (
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
)

func TestTroubleOfAStatus(t *testing.T) {
	for _, c := range []struct {
		statuses []uint32
		cure     Cure
		load     fetch.Load
		advice   string
	}{
		{[]uint32{0, 200}, None, fetch.Unrelated, ""},
		{[]uint32{429}, Retry, fetch.RateLimited, ""},
		{[]uint32{503}, Retry, fetch.Overloaded, ""},
		{[]uint32{408, 504, 524}, Narrow, fetch.TooSlow, ""},
		{[]uint32{204, 206, 425, 500, 502}, Retry, fetch.Unrelated, ""},
		{[]uint32{301, 308}, Refuse, fetch.Unrelated, "leads to"},
		{[]uint32{401, 403}, Refuse, fetch.Unrelated, "API key"},
		{[]uint32{413}, Refuse, fetch.Unrelated, "size limit"},
		{[]uint32{400, 404, 405, 501}, Refuse, fetch.Unrelated, "Check the URL"},
	} {
		for _, status := range c.statuses {
			if got := TroubleOf(fetch.Ending{Status: status, Cut: fetch.Unwanted}); got.Cure != c.cure || got.Load != c.load || !strings.Contains(got.Advice, c.advice) {
				t.Errorf("HTTP %d: got %+v, want %+v", status, got, c)
			}
		}
	}
}

func TestTroubleOfAnEnding(t *testing.T) {
	for name, c := range map[string]struct {
		end  fetch.Ending
		cure Cure
		load fetch.Load
	}{
		"withdrawn":                  {fetch.Ending{Cut: fetch.Withdrawn, Status: 500}, Again, fetch.Unrelated},
		"one short silence":          {fetch.Ending{Cut: fetch.Silent, Quiet: 3000}, Retry, fetch.TooSlow},
		"a second silence":           {fetch.Ending{Cut: fetch.Silent, Quiet: 3000, HungBefore: true}, Narrow, fetch.TooSlow},
		"a long silence":             {fetch.Ending{Cut: fetch.Silent, Quiet: 10000}, Narrow, fetch.TooSlow},
		"a trickle":                  {fetch.Ending{Cut: fetch.Trickling, Status: 200}, Retry, fetch.TooSlow},
		"broken after a long flow":   {fetch.Ending{Failure: wire.Broken, Status: 200, Took: 10000}, Narrow, fetch.Unrelated},
		"broken after a long wait":   {fetch.Ending{Failure: wire.Broken, Took: 19000, Latency: 5000, Quiet: 5000}, Retry, fetch.Unrelated},
		"a browser's opaque failure": {fetch.Ending{Failure: wire.Opaque}, Retry, fetch.Overloaded},
		"untrusted":                  {fetch.Ending{Failure: wire.Untrusted}, Refuse, fetch.Unrelated},
		"absent":                     {fetch.Ending{Failure: wire.Absent}, Absent, fetch.Unrelated},
		"denied":                     {fetch.Ending{Failure: wire.Denied}, Refuse, fetch.Unrelated},
		"damaged":                    {fetch.Ending{Failure: wire.Damaged}, Damaged, fetch.Unrelated},
	} {
		if c.end.Failure != wire.None {
			c.end.Account = "s3cret"
		}
		// Only Account is masked later, so the host's words must stay there.
		if got := TroubleOf(c.end); got.Cure != c.cure || got.Load != c.load || got.Account != c.end.Account || strings.Contains(got.Cause, "s3cret") {
			t.Errorf("%s: got %+v, want cure %d and load %d", name, got, c.cure, c.load)
		}
	}
}

func TestADenialMeansAbsenceOnlyFromAReadableSource(t *testing.T) {
	for end, want := range map[fetch.Ending][2]Cure{
		{Status: 404}:          {Absent, Absent},
		{Status: 403}:          {Refuse, Absent},
		{Failure: wire.Denied}: {Refuse, Absent},
		{Status: 401}:          {Refuse, Refuse},
	} {
		if got := [2]Cure{FileTroubleOf(end, false).Cure, FileTroubleOf(end, true).Cure}; got != want {
			t.Errorf("%+v: got %v, want %v", end, got, want)
		}
	}
}

func TestBodyStopsAtItsBound(t *testing.T) {
	body := &Body{Most: 4, Expected: 3}
	if !body.Head(200) || body.Head(206) || body.Size() != 3 {
		t.Errorf("it must read only a 200, and expect 3 bytes, not %d", body.Size())
	}
	for _, step := range []struct {
		chunk, held string
		fits        bool
	}{{"ab", "ab", true}, {"cd", "abcd", true}, {"e", "abcd", false}} {
		if news, more := body.Write([]byte(step.chunk)); news != step.fits || more != step.fits || body.Overflowed == step.fits || string(body.Bytes) != step.held {
			t.Errorf("%+v: got %t, %t and %+v", step, news, more, body)
		}
	}
}
