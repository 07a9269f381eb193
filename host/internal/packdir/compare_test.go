package packdir

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCompare(t *testing.T) {
	a, b := Row{Ledger: 5, Transaction: 1, Tag: 1}, Row{Ledger: 5, Transaction: 2, Tag: 2}
	searchedA, searchedB := Row{Ledger: 5, Tag: 1, Unverified: true}, Row{Ledger: 5, Tag: 2, Unverified: true}
	retagged, moved, later := Row{Ledger: 5, Transaction: 1, Tag: 9}, Row{Ledger: 5, Transaction: 9, Tag: 1}, Row{Ledger: 6, Transaction: 1, Tag: 1}
	for name, c := range map[string]struct {
		ours, theirs []Row
		want         []Difference
	}{
		"the same":               {[]Row{a, b, later}, []Row{a, b, later}, nil},
		"left out":               {[]Row{a, later}, []Row{a, b, later}, []Difference{{5, 1, 0, false}}},
		"repeated":               {[]Row{a, a}, []Row{a}, []Difference{{5, 0, 1, false}}},
		"another tag":            {[]Row{retagged}, []Row{a}, []Difference{{5, 1, 1, false}}},
		"another id":             {[]Row{moved}, []Row{a}, []Difference{{5, 1, 1, false}}},
		"another ledger":         {[]Row{later}, []Row{a}, []Difference{{5, 1, 0, false}, {6, 0, 1, false}}},
		"ours were searched":     {[]Row{searchedA, searchedA, searchedB}, []Row{a}, nil},
		"theirs were searched":   {[]Row{a}, []Row{searchedA, searchedA}, nil},
		"a search hides nothing": {[]Row{searchedA}, []Row{a, b}, []Difference{{5, 1, 0, false}}},
		"only a search has it":   {[]Row{a}, []Row{searchedA, searchedB}, []Difference{{5, 1, 0, true}}},
	} {
		if got := Compare(c.ours, c.theirs); !slices.Equal(got, c.want) {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestRangesAgreeWithABitmap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	setOf := func(bits uint32) Ranges {
		var ledgers []Range
		for _, i := range random.Perm(32) {
			if bits>>i&1 != 0 {
				ledgers = append(ledgers, Range{uint32(i + 1), uint32(i + 1)})
			}
		}
		return SetOf(ledgers...)
	}
	for range 1000 {
		a, b := random.Uint32()|random.Uint32(), random.Uint32()
		if !slices.Equal(setOf(a).Minus(setOf(b)), setOf(a&^b)) || !slices.Equal(setOf(a).Within(setOf(b)), setOf(a&b)) ||
			!slices.Equal(SetOf(slices.Concat(setOf(a), setOf(b))...), setOf(a|b)) {
			t.Fatalf("%v and %v", setOf(a), setOf(b))
		}
	}
}
