package dates_test

import (
	"math"
	"math/rand/v2"
	"sort"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/sourcetest"
)

// unevenClock wanders between 4 and 7 s a ledger, and halts for a week after ledger 2,000,000.
func unevenClock(ledger uint32) int64 {
	seconds := 1.4e9 + 5.5*float64(ledger) + 400_000*math.Sin(float64(ledger)/300_000)
	if ledger > 2_000_000 {
		seconds += 7 * 86400
	}
	return int64(seconds)
}

func uneven(s *sourcetest.Source, gap span.Span) *sourcetest.Source {
	s.CloseTime, s.Ledgers = unevenClock, s.Ledgers.Without(gap)
	return s
}

// firstFrom is the plain search for the first ledger that closed at or after a time.
func firstFrom(time int64) uint32 {
	return uint32(sort.Search(1<<27, func(ledger int) bool { return unevenClock(uint32(ledger)) >= time }))
}

// datesIn returns the times at both ends of some ledgers, and at and between random ones.
func datesIn(held span.Span) []int64 {
	random := rand.New(rand.NewPCG(1, 2))
	first, last := unevenClock(held.From), unevenClock(held.To)
	times := []int64{first, first + 1, last - 1}
	for range 40 {
		times = append(times, first+random.Int64N(last-first), unevenClock(held.From+random.Uint32N(held.Len()-1)))
	}
	return times
}

func TestAnExactSourceAgreesWithAPlainSearch(t *testing.T) {
	for _, c := range []struct{ held, gap span.Span }{
		{held: ledgers(2, 63_092_991)},
		{held: ledgers(2, 3_000_063)},
		{held: ledgers(1_900_000, 2_100_000)},
		{held: ledgers(2, 40)},
		{held: ledgers(1000, 9999), gap: ledgers(2000, 7999)},
		{held: ledgers(2, 63_092_991), gap: ledgers(1_000_000, 30_000_000)},
	} {
		times, probes, most := datesIn(c.held), 0, 0
		for _, date := range times {
			// A date in a gap takes in all of the gap, so that the planner finds it missing.
			from, to := firstFrom(date), firstFrom(date+1)-1
			if c.gap.Has(from - 1) {
				from = c.gap.From
			}
			if c.gap.Has(to + 1) {
				to = c.gap.To
			}
			for want, request := range map[span.Span]dates.Request{ledgers(from, c.held.To): {FromTime: date}, ledgers(1, to): {From: 1, ToTime: date}} {
				got := settle(t, request, uneven(archive("archive", c.held.From, c.held.To), c.gap))
				if got.Range == nil || got.Ledgers != want {
					t.Fatalf("%v, %+v: %s, want %v: %v", c, request, got, want, got.err)
				}
				probes, most = probes+got.probes, max(most, got.probes)
			}
		}
		if mean := probes / (2 * len(times)); mean > 24 || most > 40 {
			t.Errorf("%v: %d probes a date, and %d for the hardest", c, mean, most)
		}
	}
}

func TestAnExactSourceAtItsEdges(t *testing.T) {
	gappy := func() *sourcetest.Source { return uneven(archive("archive", 1000, 9999), ledgers(2000, 7999)) }
	for _, c := range []struct {
		source  *sourcetest.Source
		request dates.Request
		want    string
	}{
		{uneven(archive("archive", 2, 9999), span.Span{}), dates.Request{FromTime: 1}, "1-9999"}, // before the network
		{gappy(), dates.Request{FromTime: unevenClock(1000) - 1}, fault.MissingLedgers},
		{gappy(), dates.Request{FromTime: unevenClock(1001), ToTime: unevenClock(1998)}, "1001-1998"},
		{gappy(), dates.Request{FromTime: unevenClock(1999)}, "1999-9999"},
		{gappy(), dates.Request{FromTime: unevenClock(8001)}, "8001-9999"},
		{gappy(), dates.Request{FromTime: unevenClock(9999)}, "9999-9999"},
		{gappy(), dates.Request{FromTime: unevenClock(9999) + 1}, "10000-9999"},
		{gappy(), dates.Request{FromTime: 1 << 36}, fault.MissingLedgers},
		{gappy(), dates.Request{FromTime: unevenClock(9000) + 1, ToTime: unevenClock(9000) + 2}, "9001-9000"},
	} {
		if got := settle(t, c.request, c.source); got.String() != c.want {
			t.Errorf("%+v: %s, want %s", c.request, got, c.want)
		}
	}
}

func TestASparseSourceRoundsOutward(t *testing.T) {
	held := ledgers(1_940_000, 2_060_959)
	for _, every := range []uint32{1, 100, 7001, 1 << 30} {
		var worst uint32
		for _, date := range datesIn(held) {
			sparse := uneven(node("node", held.From, held.To), span.Span{})
			sparse.TimedEvery = every
			got := settle(t, dates.Request{FromTime: date, ToTime: date}, sparse)
			from, to := firstFrom(date), firstFrom(date+1)-1
			if got.Range == nil || got.Ledgers.From > from || got.Ledgers.To < to || got.probes > 64 {
				t.Fatalf("an event every %d, at %d: %s in %d probes, which must take in %d-%d", every, date, got, got.probes, from, to)
			}
			worst = max(worst, from-got.Ledgers.From, got.Ledgers.To-to)
		}
		if worst > 2*every+16 {
			t.Errorf("an event every %d: %d ledgers too many", every, worst)
		}
	}
}

func TestCheapLedgersAreNotWorthAProbe(t *testing.T) {
	got := settle(t, dates.Request{FromTime: at(500), ToTime: at(600)}, files("files", 100, 1000), archive("archive", 2, 1000))
	if got.String() != "101-999" || got.probes != 0 {
		t.Errorf("%s in %d probes", got, got.probes)
	}
}

func TestAnIndexGetsCloseTimesNearItsEnds(t *testing.T) {
	if got := settle(t, dates.Request{From: 120, To: 180, TimeEnds: true}, node("node", 100, 200)); got.String() != "120-180" || got.probes != 2 {
		t.Errorf("%s in %d probes", got, got.probes)
	}
}
