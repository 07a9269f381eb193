package span

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

// bitmap is a set of the 64 ledgers from base on.
type bitmap uint64

func bitmapOf(base uint32, spans ...Span) (b bitmap) {
	for _, s := range spans {
		for i := range uint32(64) {
			if s.From <= base+i && base+i <= s.To {
				b |= 1 << i
			}
		}
	}
	return b
}

func (b bitmap) len() uint32 { return uint32(bits.OnesCount64(uint64(b))) }

// set returns the one Set that may stand for the bitmap.
func (b bitmap) set(base uint32) (set Set) {
	for i := range uint32(64) {
		switch {
		case b>>i&1 == 0:
		case i > 0 && b>>(i-1)&1 == 1:
			set[len(set)-1].To++
		default:
			set = append(set, Span{base + i, base + i})
		}
	}
	return set
}

// randomSpan is empty about one time in six.
func randomSpan(r *rand.Rand, base uint32) Span {
	from := base + r.Uint32N(64)
	return Span{from, min(from+r.Uint32N(12)-min(2, from), base+63)}
}

// The first and the last ledgers are where the arithmetic could wrap.
var bases = []uint32{1, eventid.MaxLedger - 63}

func TestSetAgreesWithABitmap(t *testing.T) {
	for seed := range uint64(200) {
		r, base := rand.New(rand.NewPCG(seed, 0)), bases[seed%2]
		var set Set
		var want bitmap
		for range 50 {
			s, earlier, copied := randomSpan(r, base), set, slices.Clone(set)
			lacked := bitmapOf(base, s) &^ want
			if got := set.Lacks(s); !slices.Equal(got, lacked.set(base)) || set.Covers(s) != (lacked == 0) {
				t.Fatalf("seed %d: of %v, %v lacks %v, want %v", seed, s, set, got, lacked.set(base))
			}
			if r.IntN(2) == 0 {
				set, want = set.With(s), want|bitmapOf(base, s)
			} else {
				set, want = set.Without(s), want&^bitmapOf(base, s)
			}
			if !slices.Equal(set, want.set(base)) || set.Len() != want.len() {
				t.Fatalf("seed %d: %v and %v give %v, want %v", seed, copied, s, set, want.set(base))
			}
			if !slices.Equal(earlier, copied) {
				t.Fatalf("seed %d: the receiver %v became %v", seed, copied, earlier)
			}
			var extent Span
			if want != 0 {
				extent = Span{base + uint32(bits.TrailingZeros64(uint64(want))), base + uint32(bits.Len64(uint64(want))) - 1}
			}
			if set.Extent() != extent {
				t.Fatalf("seed %d: the extent of %v is %v", seed, set, set.Extent())
			}
		}
	}
}

func TestSpanAgreesWithABitmap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for i := range 5000 {
		base := bases[i%2]
		s, other := randomSpan(r, base), randomSpan(r, base)
		own, others := bitmapOf(base, s), bitmapOf(base, other)
		if at := r.Uint32N(64); s.Len() != own.len() || s.Empty() != (own == 0) || s.Has(base+at) != (own>>at&1 == 1) {
			t.Fatalf("%v: Len %d, Empty %t, Has(%d) %t", s, s.Len(), s.Empty(), base+at, s.Has(base+at))
		}
		if both := s.Within(other); bitmapOf(base, both) != own&others {
			t.Fatalf("%v within %v is %v", s, other, both)
		}
		below := others&-others - 1
		if before, after := s.Around(other); others != 0 && (bitmapOf(base, before) != own&below || bitmapOf(base, after) != own&^below&^others) {
			t.Fatalf("%v around %v is %v and %v", s, other, before, after)
		}
	}
}

func TestOrderWalksASpanFromEitherEnd(t *testing.T) {
	for order, want := range map[Order][]Span{
		OldestFirst: {{1, 4}, {5, 8}, {9, 10}},
		NewestFirst: {{7, 10}, {3, 6}, {1, 2}},
	} {
		rest := Span{1, 10}
		for i, piece := range want {
			if got := order.Take(rest, 4); got != piece || order.First(rest) != order.First(piece) {
				t.Fatalf("order %d takes %v of %v, want %v", order, got, rest, piece)
			}
			if i > 0 && order.Rank(want[i-1]) >= order.Rank(piece) {
				t.Errorf("order %d ranks %v before %v", order, piece, want[i-1])
			}
			rest = order.Rest(rest, piece)
		}
		if !rest.Empty() {
			t.Errorf("order %d leaves %v", order, rest)
		}
	}
}

func TestTheZeroSpanIsEmpty(t *testing.T) {
	set, zero := Set{{3, 5}}, Span{}
	if !zero.Empty() || zero.Len() != 0 || !set.Covers(zero) || !slices.Equal(set.With(zero), set) || !slices.Equal(set.Without(zero), set) {
		t.Error("the zero span counts as a ledger")
	}
}

func TestString(t *testing.T) {
	for s, want := range map[Span]string{{7, 7}: "ledger 7", {7, 9}: "ledgers 7 to 9"} {
		if s.String() != want {
			t.Errorf("got %q, want %q", s, want)
		}
	}
}

// Quadratic work would take minutes here.
func TestLargeSets(t *testing.T) {
	const count = 200_000
	var odd, even Set
	for i := range uint32(count) {
		odd, even = append(odd, Span{2*i + 1, 2*i + 1}), append(even, Span{2*i + 2, 2*i + 2})
	}
	all := odd.Plus(even)
	if !slices.Equal(all, Set{{1, 2 * count}}) || !slices.Equal(all.Minus(odd), even) || !slices.Equal(odd.Minus(even), odd) {
		t.Errorf("the sum has %d spans", len(all))
	}
}
