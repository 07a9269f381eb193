package list

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAgainstSlices(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var got, want []int
	for range 200 {
		sorted := slices.Clone(got)
		if Sort(sorted, func(a, b *int) bool { return *a < *b }); !slices.Equal(sorted, slices.Sorted(slices.Values(want))) {
			t.Fatalf("%v sorted to %v", got, sorted)
		}
		at, value := r.IntN(len(got)+1), r.IntN(100)
		if got, want = Insert(got, at, value), slices.Insert(want, at, value); !slices.Equal(got, want) {
			t.Fatalf("got %v, not %v", got, want)
		}
	}
}
