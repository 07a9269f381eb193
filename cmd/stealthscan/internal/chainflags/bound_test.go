package chainflags

import (
	"testing"
	"time"
)

func TestBounds(t *testing.T) {
	at := func(text string) time.Time {
		parsed, err := time.Parse(time.DateTime, text)
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	for text, want := range map[string]Bound{
		" 1,000,100":                {Ledger: 1000100},
		"2026-03-31":                {0, at("2026-03-30 10:00:00"), at("2026-04-01 11:59:59")},
		"2026-3-31 09:30":           {0, at("2026-03-30 19:30:00"), at("2026-03-31 21:30:59")},
		"2026-03-31t09:30:05+02:00": {0, at("2026-03-31 07:30:05"), at("2026-03-31 07:30:05")},
	} {
		var got Bound
		if err := got.Set(text); err != nil || got.Ledger != want.Ledger || !got.Earliest.Equal(want.Earliest) || !got.Latest.Equal(want.Latest) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "-1", "1,5", "4294967297", "2026-02-30", "0001-01-01", "yesterday"} {
		if new(Bound).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzBound(f *testing.F) {
	f.Add("1_000")
	f.Add("2026-03-31T09:30Z")
	f.Fuzz(func(t *testing.T, text string) {
		var b Bound
		if b.Set(text) == nil && (b.Ledger != 0) == (b.Earliest.Unix() > 0 && !b.Latest.Before(b.Earliest)) {
			t.Errorf("got %v", b)
		}
	})
}
