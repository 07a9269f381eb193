//go:build wasm && !kernels

package kernel

import (
	"filippo.io/edwards25519/field"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/sha2"
)

// Sum256 returns the SHA-256 digest of data.
func Sum256(data []byte) [32]byte { return sha2.Sum256(data) }

// x25519 sets each Secret from its Scalar and the u in w.x.
func (w *plainWorkspace) x25519(batch []Candidate) {
	for i := range batch {
		w.x[i], w.z[i] = ladder(&batch[i].Scalar, &w.x[i])
	}
	w.encodeSecrets(batch)
}

// ladder is the loop of RFC 7748, section 5, with its names.
func ladder(k *[32]byte, x1 *field.Element) (x2, z2 field.Element) {
	var x3, z3, a, aa, b, bb, e, da, cb field.Element
	x2.One()
	x3.Set(x1)
	z3.One()
	swap := 0
	for t := 254; t >= 0; t-- {
		bit := int(k[t/8] >> (t % 8) & 1)
		x2.Swap(&x3, swap^bit)
		z2.Swap(&z3, swap^bit)
		swap = bit

		aa.Square(a.Add(&x2, &z2))
		bb.Square(b.Subtract(&x2, &z2))
		e.Subtract(&aa, &bb)
		da.Multiply(da.Subtract(&x3, &z3), &a)
		cb.Multiply(cb.Add(&x3, &z3), &b)
		x3.Square(x3.Add(&da, &cb))
		z3.Multiply(x1, z3.Square(z3.Subtract(&da, &cb)))
		x2.Multiply(&aa, &bb)
		z2.Multiply(&e, z2.Add(&aa, z2.Mult32(&e, 121665)))
	}
	// A clamped scalar is even, so there is nothing to swap back.
	return x2, z2
}
