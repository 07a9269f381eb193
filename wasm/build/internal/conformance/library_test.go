package conformance

import (
	"crypto/sha256"
	"crypto/sha512"
	"slices"

	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"
	"golang.org/x/crypto/curve25519"
)

// The protocol, written plainly with libraries.

func libraryPublicTag(r, viewing [32]byte) byte {
	return sha256.Sum256(slices.Concat([]byte("wraith:stellar:view-tag:v2:"), r[:], viewing[:]))[0]
}

func libraryLegacyTag(secret [32]byte) byte {
	return sha256.Sum256(append([]byte("wraith:tag:"), secret[:]...))[0]
}

func libraryOffset(secret [32]byte) [32]byte {
	return sha256.Sum256(append([]byte("wraith:scalar:"), secret[:]...))
}

func libraryScalar(seed [32]byte) [32]byte {
	digest := sha512.Sum512(seed[:])
	return clamp([32]byte(digest[:]))
}

func clamp(scalar [32]byte) [32]byte {
	scalar[0] &= 248
	scalar[31] = scalar[31]&127 | 64
	return scalar
}

// The libraries are slow in WebAssembly, and the tests ask the same questions for each ladder.
var secrets, sums = map[[2][32]byte][32]byte{}, map[[2][32]byte][32]byte{}

func librarySecret(scalar, peer [32]byte) [32]byte {
	secret, known := secrets[[2][32]byte{scalar, peer}]
	if !known {
		y, one := must(new(field.Element).SetBytes(peer[:])), new(field.Element).One()
		u := new(field.Element).Subtract(one, y)
		u.Multiply(u.Invert(u), y.Add(one, y))
		// The only error is for a result of zero.
		result, _ := curve25519.X25519(scalar[:], u.Bytes())
		copy(secret[:], result)
		secrets[[2][32]byte{scalar, peer}] = secret
	}
	return secret
}

func libraryAdd(origin, offset [32]byte) [32]byte {
	sum, known := sums[[2][32]byte{origin, offset}]
	if !known {
		scalar := must(new(edwards25519.Scalar).SetUniformBytes(append(offset[:], make([]byte, 32)...)))
		point := new(edwards25519.Point).ScalarBaseMult(scalar)
		sum = [32]byte(point.Add(point, must(new(edwards25519.Point).SetBytes(origin[:]))).Bytes())
		sums[[2][32]byte{origin, offset}] = sum
	}
	return sum
}

func libraryAccepts(r [32]byte) bool {
	point, err := new(edwards25519.Point).SetBytes(r[:])
	return err == nil && [32]byte(point.Bytes()) == r && point.MultByCofactor(point).Equal(edwards25519.NewIdentityPoint()) == 0
}

func (s source) point() [32]byte {
	for {
		if r := s.bytes(); libraryAccepts(r) {
			return r
		}
	}
}
