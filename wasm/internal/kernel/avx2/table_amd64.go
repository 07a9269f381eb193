//go:build !purego

package avx2

import (
	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/fused"
)

// Table holds column·32^row times a point, as (y+x)/2, (y-x)/2 and d·x·y.
type Table [fused.Rows * fused.Columns][3]fused.Element

// fourD is four times the curve's constant d, which is -121665/121666.
var fourD = func() *field.Element {
	one := new(field.Element).One()
	d := new(field.Element).Mult32(one, 121666)
	return d.Negate(d.Mult32(d.Invert(d), 4*121665))
}()

// Set fills the table for a public point.
func (t *Table) Set(point *edwards25519.Point) {
	// x and y are scaled by the product of all z before them, so that one inversion serves the whole table.
	var x, y, z [len(t)]field.Element
	product, step := new(field.Element).One(), new(edwards25519.Point).Set(point)
	for i := 0; i < len(t); {
		multiple := edwards25519.NewIdentityPoint()
		for column := range fused.Columns {
			if column > 0 {
				multiple.Add(multiple, step)
			}
			ownX, ownY, ownZ, _ := multiple.ExtendedCoordinates()
			x[i].Multiply(ownX, product)
			y[i].Multiply(ownY, product)
			product.Multiply(product, z[i].Add(ownZ, ownZ))
			i++
		}
		step.Add(multiple, multiple) // the last column is half the radix
	}

	inverse := product.Invert(product)
	for i := len(t) - 1; i >= 0; i-- {
		var plus, minus, cross field.Element
		halfX, halfY := x[i].Multiply(&x[i], inverse), y[i].Multiply(&y[i], inverse)
		inverse.Multiply(inverse, &z[i])
		cross.Multiply(cross.Multiply(halfX, halfY), fourD)
		t[i] = [3]fused.Element{element(plus.Add(halfY, halfX)), element(minus.Subtract(halfY, halfX)), element(&cross)}
	}
}
