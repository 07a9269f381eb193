package index

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
)

func TestASampleHasItsSizeAndCanReachEveryLedger(t *testing.T) {
	random, set := rand.New(rand.NewPCG(1, 0)), span.Set{{From: 5, To: 5}, {From: 10, To: 500}, {From: 900, To: 1410}}
	var reached span.Set
	for _, count := range slices.Repeat([]uint32{1, 99, 101, 350, 1002, 5000}, 20) {
		picked := sample(set, count, random.Uint32N)
		if picked.Len() != min(count, set.Len()) || len(picked.Minus(set)) > 0 || len(picked) > 103 {
			t.Fatalf("%d gives %v", count, picked)
		}
		if count <= 350 {
			reached = span.SetOf(slices.Concat(reached, picked)...)
		}
	}
	if !slices.Equal(reached, set) {
		t.Errorf("never picked: %v", set.Minus(reached))
	}
}
