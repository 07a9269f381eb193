package book

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestPlacesAreASortedSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var got places
		want := map[string]bool{}
		for range 60 {
			place := strconv.Itoa(random.IntN(50))
			if got.add(place) == want[place] {
				t.Fatalf("%s is misjudged among %v", place, want)
			}
			want[place] = true
			sorted := slices.Sorted(maps.Keys(want))
			if got.last() != sorted[len(sorted)-1] || random.IntN(10) == 0 && !slices.Equal(got.inOrder(), sorted) {
				t.Fatalf("got %+v, want %v", got, sorted)
			}
		}
	}
}

func BenchmarkAnnounceNewestFirst(b *testing.B) {
	for b.Loop() {
		var account Account
		for ledger := uint32(100_000); ledger > 0; ledger-- {
			account.Announce("G", announcement(ledger, false, false))
		}
		describe(account.Payments[0])
	}
}
