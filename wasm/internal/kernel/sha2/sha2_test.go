package sha2

import (
	"crypto/sha256"
	"crypto/sha512"
	"math/rand/v2"
	"testing"
)

func TestSumsAgreeWithTheStandardLibrary(t *testing.T) {
	data := make([]byte, 600)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for length := range data {
		if message := data[:length]; Sum256(message) != sha256.Sum256(message) || Sum512(message) != sha512.Sum512(message) {
			t.Errorf("wrong digest of %d bytes", length)
		}
	}
}
