package xxh64

import (
	"math/rand/v2"
	"testing"

	"github.com/cespare/xxhash/v2"
)

func TestItAgreesWithTheLibrary(t *testing.T) {
	data := make([]byte, 5000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for size := 0; size < len(data); size += 1 + size/200 {
		if got, want := Sum(data[:size]), xxhash.Sum64(data[:size]); got != want {
			t.Fatalf("%d bytes give %x, want %x", size, got, want)
		}
	}
}
