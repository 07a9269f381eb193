// Package stealth is the Wraith protocol for one payment at a time: a recipient
// calls DeriveKeys and publishes a MetaAddress, a sender calls Send, and the
// recipient spends with PrivateScalar and Sign. Package matcher finds payments in bulk.
package stealth

import (
	"filippo.io/edwards25519"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/sha2"
)

// Keys is a recipient's identity. The scalars are clamped and not reduced.
type Keys struct {
	SpendingSeed, SpendingScalar, SpendingPub [32]byte
	ViewingSeed, ViewingScalar, ViewingPub    [32]byte
}

// DeriveKeys derives an identity from a wallet's signature.
func DeriveKeys(signature *[64]byte) Keys {
	var keys Keys
	keys.SpendingSeed = kernel.Sum256(append([]byte("wraith:spending:"), signature[:]...))
	keys.SpendingScalar = SeedScalar(&keys.SpendingSeed)
	keys.SpendingPub = timesBase(&keys.SpendingScalar)
	keys.ViewingSeed = kernel.Sum256(append([]byte("wraith:viewing:"), signature[:]...))
	keys.ViewingScalar = SeedScalar(&keys.ViewingSeed)
	keys.ViewingPub = timesBase(&keys.ViewingScalar)
	return keys
}

// SeedScalar returns a seed's clamped scalar, as in RFC 8032, section 5.1.5.
func SeedScalar(seed *[32]byte) [32]byte {
	digest := sha2.Sum512(seed[:])
	digest[0] &= 248
	digest[31] = digest[31]&127 | 64
	return [32]byte(digest[:32])
}

// PublicKey returns a seed's ed25519 public key.
func PublicKey(seed *[32]byte) [32]byte {
	scalar := SeedScalar(seed)
	return timesBase(&scalar)
}

// Sign makes an ed25519 signature with a bare scalar, such as PrivateScalar's.
// publicKey must be that scalar's: as in ed25519 itself, signing one message
// under two public keys gives the scalar away.
func Sign(scalar, publicKey *[32]byte, message []byte) (signature [64]byte) {
	prefix := kernel.Sum256(scalar[:])
	nonce := hashToScalar(prefix[:], message)
	commitment := timesBase((*[32]byte)(nonce.Bytes()))
	copy(signature[:32], commitment[:])
	challenge := hashToScalar(append(commitment[:], publicKey[:]...), message)
	response := challenge.MultiplyAdd(challenge, reduce(scalar[:]), nonce)
	copy(signature[32:], response.Bytes())
	return signature
}

// Verify reports whether a signature is good. All that it touches is public.
func Verify(publicKey *[32]byte, message []byte, signature *[64]byte) bool {
	key, isPoint := kernel.DecodePoint(publicKey)
	if !isPoint {
		return false
	}
	commitment := [32]byte(signature[:32])
	challenge := hashToScalar(append(commitment[:], publicKey[:]...), message).Bytes()
	// The library's own multiplication would add kilobytes to the module.
	sum := edwards25519.NewIdentityPoint()
	key.Negate(key)
	for bit := 8*len(challenge) - 1; bit >= 0; bit-- {
		sum.Add(sum, sum)
		if challenge[bit/8]>>(bit%8)&1 == 1 {
			sum.Add(sum, key)
		}
	}
	return addOffset(sum, (*[32]byte)(signature[32:])) == commitment
}

// Owns reports whether a public key is the one of a scalar.
func Owns(scalar, publicKey *[32]byte) bool {
	return timesBase((*[32]byte)(reduce(scalar[:]).Bytes())) == *publicKey
}

// hashToScalar returns SHA-512(head ‖ message) modulo the group order.
func hashToScalar(head, message []byte) *edwards25519.Scalar {
	digest := sha2.Sum512(append(head[:len(head):len(head)], message...))
	return reduce(digest[:])
}

// reduce takes a little-endian number of up to 64 bytes modulo the group order.
func reduce(number []byte) *edwards25519.Scalar {
	var wide [64]byte
	copy(wide[:], number)
	scalar, _ := new(edwards25519.Scalar).SetUniformBytes(wide[:]) // only a wrong length fails
	return scalar
}

// timesBase returns the encoding of scalar·G.
func timesBase(scalar *[32]byte) [32]byte { return addOffset(edwards25519.NewIdentityPoint(), scalar) }

// addOffset returns the encoding of origin + offset·G.
func addOffset(origin *edwards25519.Point, offset *[32]byte) [32]byte {
	var work kernel.Workspace
	defer work.Wipe()
	batch := []kernel.Candidate{{Offset: *offset, Origin: new(kernel.Point)}}
	defer clear(batch)
	batch[0].Origin.Set(origin)
	work.AddOffsets(batch)
	return batch[0].Key
}
