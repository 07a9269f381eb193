// Package multiples tabulates the multiples of a public point, so that multiplying it by a scalar needs no doubling.
package multiples

import (
	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/fused"
)

// Count is the number of entries in a table. The entry at row·Columns + column is column·32^row times the point.
const Count = fused.Rows * fused.Columns

// Entry is a point in the form that is cheapest to add.
type Entry struct {
	Plus  field.Element // (y+x)/2
	Minus field.Element // (y-x)/2
	Cross field.Element // d·x·y
}

// fourD is four times the curve's constant d, which is -121665/121666.
var fourD = func() *field.Element {
	one := new(field.Element).One()
	d := new(field.Element).Mult32(one, 121666)
	return d.Negate(d.Mult32(d.Invert(d), 4*121665))
}()

// Each calls put with every entry of a public point's table.
func Each(point *edwards25519.Point, put func(index int, entry *Entry)) {
	// x and y are scaled by the product of all z before them, so that one inversion serves the whole table.
	var x, y, z [Count]field.Element
	product := new(field.Element).One()
	step := new(edwards25519.Point).Set(point)
	for i := 0; i < Count; {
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
	var entry Entry
	for i := Count - 1; i >= 0; i-- {
		halfX := x[i].Multiply(&x[i], inverse)
		halfY := y[i].Multiply(&y[i], inverse)
		inverse.Multiply(inverse, &z[i])
		entry.Plus.Add(halfY, halfX)
		entry.Minus.Subtract(halfY, halfX)
		entry.Cross.Multiply(halfX, halfY)
		entry.Cross.Multiply(&entry.Cross, fourD)
		put(i, &entry)
	}
}
