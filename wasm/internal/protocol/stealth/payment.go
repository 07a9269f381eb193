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

// Tag returns the payment's public or legacy tag, and the scheme under which wallets look for that kind of tag.
func (p *Payment) Tag(legacy bool) (tag, scheme byte) {
	if legacy {
		return p.LegacyTag, 1
	}
	return p.PublicTag, 2
}

// Send derives a fresh account for a recipient. The seed must be random and used once.
func Send(to MetaAddress, ephemeralSeed *[32]byte) (Payment, error) {
	spending, err := to.spendingPoint()
	if err != nil {
		return Payment{}, err
	}
	r := PublicKey(ephemeralSeed)
	h, legacyTag := exchange(ephemeralSeed, &to.Viewing)
	return Payment{R: r, Key: addOffset(spending, &h), PublicTag: PublicTag(&r, &to.Viewing), LegacyTag: legacyTag}, nil
}

// Check derives h and the stealth key if tag is r's legacy or public tag. The caller
// must still compare the key with the announced one. ok is also false for an r that
// never matches, and for a spendingPub that is not a point.
func Check(r, viewingSeed, spendingPub *[32]byte, tag byte) (h, key [32]byte, ok bool) {
	viewing := PublicKey(viewingSeed)
	h, legacyTag := exchange(viewingSeed, r)
	tagFits := legacyTag == tag || PublicTag(r, &viewing) == tag
	if !tagFits || !CanExchange(r) {
		return [32]byte{}, [32]byte{}, false
	}
	key, ok = Key(spendingPub, &h)
	if !ok {
		return [32]byte{}, [32]byte{}, false
	}
	return h, key, true
}

// Key returns the stealth key K + h·G. ok is false for a spendingPub that is not a point.
func Key(spendingPub, h *[32]byte) (key [32]byte, ok bool) {
	spending, ok := kernel.DecodePoint(spendingPub)
	if !ok {
		return key, false
	}
	return addOffset(spending, h), true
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
	secret := SharedSecret(seed, peer)
	h, legacyTag = FromSecret(&secret)
	clear(secret[:])
	return h, legacyTag
}

// SharedSecret returns S. It means nothing unless CanExchange(peer).
func SharedSecret(seed, peer *[32]byte) [32]byte {
	var work kernel.Workspace
	batch := []kernel.Candidate{{Scalar: SeedScalar(seed), Peer: *peer}}
	work.SharedSecrets(batch)
	secret := batch[0].Secret
	clear(batch)
	work.Wipe()
	return secret
}

// FromSecret returns what the protocol derives from S.
func FromSecret(secret *[32]byte) (h [32]byte, legacyTag byte) {
	var work kernel.Workspace
	batch := []kernel.Candidate{{Secret: *secret}}
	work.LegacyTags(batch)
	work.Offsets(batch)
	h = [32]byte(reduce(batch[0].Offset[:]).Bytes())
	legacyTag = batch[0].LegacyTag
	clear(batch)
	work.Wipe()
	return h, legacyTag
}

// PublicTag returns the tag that anyone can compute from R and V.
func PublicTag(r, viewing *[32]byte) byte {
	input := append([]byte(kernel.PublicTagPrefix), r[:]...)
	input = append(input, viewing[:]...)
	return kernel.Sum256(input)[0]
}
