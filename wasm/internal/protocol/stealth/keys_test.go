package stealth

import (
	"crypto/ed25519"
	"math/rand/v2"
	"testing"
)

func TestVerifyAgreesWithTheLibrary(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for i := range 128 {
		var seed [32]byte
		_, _ = random.Read(seed[:])
		scalar, key, message := SeedScalar(&seed), PublicKey(&seed), seed[:i%33]
		signature := Sign(&scalar, &key, message)
		if i%2 == 1 {
			signature[i/2] ^= 1
		}
		if got := Verify(&key, message, &signature); got != ed25519.Verify(key[:], message, signature[:]) || got != (i%2 == 0) {
			t.Errorf("signature %d is good: %v", i, got)
		}
	}
}
