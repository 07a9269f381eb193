package stealth

import (
	"errors"

	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
)

var errEphemeralKey = errors.New("the ephemeral public key is not a canonical curve point, or has small order, so no payment can use it")

// Payment is what a sender announces. Key is the stealth account's public key.
type Payment struct {
	R, Key               [32]byte
	PublicTag, LegacyTag byte
}

// Send derives a fresh account for a recipient. The seed must be random and used once.
func Send(to MetaAddress, ephemeralSeed *[32]byte) (Payment, error) {
	spending, err := to.spendingPoint()
	if err != nil {
		return Payment{}, err
	}
	r := PublicKey(ephemeralSeed)
	h, legacyTag := exchange(ephemeralSeed, &to.Viewing)
	return Payment{R: r, Key: addOffset(spending, &h), PublicTag: publicTag(&r, &to.Viewing), LegacyTag: legacyTag}, nil
}

// Check derives h and the stealth key if tag is r's public tag. The caller must
// still compare the key with the announced one. ok is also false for an r that
// never matches, and for a spendingPub that is not a point.
func Check(r, viewingSeed, spendingPub *[32]byte, tag byte) (h, key [32]byte, ok bool) {
	viewing := PublicKey(viewingSeed)
	if publicTag(r, &viewing) != tag || !CanExchange(r) {
		return h, key, false
	}
	spending, ok := kernel.DecodePoint(spendingPub)
	if !ok {
		return h, key, false
	}
	h, _ = exchange(viewingSeed, r)
	return h, addOffset(spending, &h), true
}

// PrivateScalar returns the scalar that controls the account announced with r.
func PrivateScalar(spendingScalar, viewingSeed, r *[32]byte) ([32]byte, error) {
	if !CanExchange(r) {
		return [32]byte{}, errEphemeralKey
	}
	h, _ := exchange(viewingSeed, r)
	sum := reduce(spendingScalar[:])
	return [32]byte(sum.Add(sum, reduce(h[:])).Bytes()), nil
}

// CanExchange reports whether a public key is the canonical encoding of a curve
// point that does not have small order. A point with a torsion component passes.
func CanExchange(publicKey *[32]byte) bool {
	point, ok := kernel.DecodePoint(publicKey)
	return ok && !hasSmallOrder(point)
}

func hasSmallOrder(point *edwards25519.Point) bool {
	// Of the multiples of 8, only the identity has x = 0.
	x, _, _, _ := new(edwards25519.Point).MultByCofactor(point).ExtendedCoordinates()
	return x.Equal(new(field.Element)) == 1
}

// exchange returns what the protocol derives from the secret that seed shares with peer.
func exchange(seed, peer *[32]byte) (h [32]byte, legacyTag byte) {
	var work kernel.Workspace
	defer work.Wipe()
	batch := []kernel.Candidate{{Scalar: SeedScalar(seed), Peer: *peer}}
	defer clear(batch)
	work.SharedSecrets(batch)
	work.LegacyTags(batch)
	work.Offsets(batch)
	return [32]byte(reduce(batch[0].Offset[:]).Bytes()), batch[0].LegacyTag
}

func publicTag(r, viewing *[32]byte) byte {
	return kernel.Sum256(append(append([]byte(kernel.PublicTagPrefix), r[:]...), viewing[:]...))[0]
}
