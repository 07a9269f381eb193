package table

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestItAgreesWithAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	anyKey := func() string { return strconv.Itoa(r.IntN(5000))[1:] } // the empty key is among them
	var got Table[int]
	want := map[string]int{}
	for range 10_000 {
		if key := anyKey(); got.Get(key) != want[key] {
			t.Fatalf("%q has %d, want %d", key, got.Get(key), want[key])
		}
		key := anyKey()
		*got.At(key)++
		want[key]++
	}
}
