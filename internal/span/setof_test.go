package span

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSetsBuiltInAnyOrderAgreeWithABitmap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	fromBits := func(bits uint32) Set {
		spans := []Span{{}, {From: 9, To: 3}}
		for _, i := range random.Perm(32) {
			if bits>>i&1 != 0 {
				spans = append(spans, Of(uint32(i+1)))
			}
		}
		return SetOf(spans...)
	}
	for range 1000 {
		aBits := random.Uint32() | random.Uint32()
		bBits := random.Uint32()
		a := fromBits(aBits)
		b := fromBits(bBits)
		for name, c := range map[string]struct {
			got  Set
			want uint32
		}{
			"Minus":  {a.Minus(b), aBits &^ bBits},
			"Within": {a.Within(b), aBits & bBits},
			"Plus":   {a.Plus(b), aBits | bBits},
			"SetOf":  {SetOf(slices.Concat(a, b)...), aBits | bBits},
		} {
			if !slices.Equal(c.got, fromBits(c.want)) {
				t.Fatalf("%s of %v and %v is %v", name, a, b, c.got)
			}
		}
	}
}
