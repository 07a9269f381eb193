package devnet

import (
	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"
)

// pointSeries yields distinct points of the prime subgroup, as real ephemeral keys are.
// Half of all random strings are off the curve, and a scanner that rejects
// those early would look twice as fast as it is.
type pointSeries struct {
	current, step *edwards25519.Point
	ready         [][32]byte
}

func newPointSeries(startSeed, stepSeed [32]byte) *pointSeries {
	return &pointSeries{current: point(publicKey(startSeed[:])), step: point(publicKey(stepSeed[:]))}
}

func (s *pointSeries) next() [32]byte {
	if len(s.ready) == 0 {
		s.refill()
	}
	encoded := s.ready[0]
	s.ready = s.ready[1:]
	return encoded
}

// refill encodes a batch of points with one inversion, where Point.Bytes takes one each.
func (s *pointSeries) refill() {
	const batch = 128
	var x, y, z, productBefore [batch]field.Element
	product := new(field.Element).One()
	for i := range batch {
		X, Y, Z, _ := s.current.Add(s.current, s.step).ExtendedCoordinates()
		x[i], y[i], z[i], productBefore[i] = *X, *Y, *Z, *product
		product.Multiply(product, Z)
	}
	inverse := product.Invert(product)
	s.ready = make([][32]byte, batch)
	for i := batch - 1; i >= 0; i-- {
		var zInverse field.Element
		zInverse.Multiply(inverse, &productBefore[i])
		inverse.Multiply(inverse, &z[i])
		s.ready[i] = [32]byte(y[i].Multiply(&y[i], &zInverse).Bytes())
		s.ready[i][31] |= byte(x[i].Multiply(&x[i], &zInverse).IsNegative() << 7)
	}
}
