package multiples

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"
)

func reduced(scalar [32]byte) *edwards25519.Scalar {
	s, _ := new(edwards25519.Scalar).SetUniformBytes(append(scalar[:], make([]byte, 32)...))
	return s
}

func TestATableMultipliesAsTheLibraryDoes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	// These give digits of zero, of -1, of -16 and of 15.
	scalars := [][32]byte{{}, [32]byte(bytes.Repeat([]byte{0xff}, 32)), {16}, {15}}
	for range 50 {
		var scalar [32]byte
		_, _ = random.Read(scalar[:])
		scalars = append(scalars, scalar)
	}
	table := new(Table)
	for _, seed := range scalars[:8] {
		point := new(edwards25519.Point).ScalarBaseMult(reduced(seed))
		table.Set(point)
		for _, scalar := range scalars {
			var y, z field.Element
			table.Multiply(&y, &z, &scalar)
			want := new(edwards25519.Point).ScalarMult(reduced(scalar), point).Bytes()
			want[31] &= 0x7f
			if got := y.Multiply(&y, z.Invert(&z)).Bytes(); !bytes.Equal(got, want) {
				t.Fatalf("%x times %x has a y of %x, and not %x", scalar, point.Bytes(), got, want)
			}
		}
	}
}
