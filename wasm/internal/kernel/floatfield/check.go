package floatfield

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/fused"
)

// The proof covers the description. These are for testing its translations.

// Sample returns an element whose limbs are, by style, all largest, all least, a mix of those and zero, close to those, or anywhere.
func (k Kind) Sample(random *rand.Rand, style int) (e fused.Element) {
	for limb := range e {
		most := int64(math.Ldexp(k.Largest(limb), -fused.Start(limb)))
		near := (most - random.Int64N(1<<24)) * (2*random.Int64N(2) - 1)
		units := []int64{most, -most, most * (random.Int64N(3) - 1), near, random.Int64N(2*most) - most}[style%5]
		e[limb] = math.Ldexp(float64(units), fused.Start(limb))
	}
	return e
}

// Check reports whether some outputs are of their kinds, and are what the routine claims for these inputs.
func (r *Routine) Check(outputs, inputs []fused.Element, mask bool) error {
	values := func(elements []fused.Element) []polynomial {
		sums := make([]polynomial, len(elements))
		for i, e := range elements {
			for _, limb := range e {
				sums[i] = sums[i].plus(number(limb))
			}
		}
		return sums
	}
	for i, claimed := range r.claim(values(inputs), mask) {
		ok := values(outputs)[i].minus(claimed).vanishes()
		for k, limb := range outputs[i] {
			ok = ok && math.Abs(limb) <= r.Outputs[i].Largest(k) && math.Mod(limb, math.Ldexp(1, fused.Start(k))) == 0
		}
		if !ok {
			return fmt.Errorf("%s of %x gave %x as output %d", r.Name, inputs, outputs[i], i)
		}
	}
	return nil
}
