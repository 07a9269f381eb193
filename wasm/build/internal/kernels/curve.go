package kernels

import (
	"github.com/stealthscan/stealthscan/wasm/build/internal/emit"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/fused"
)

// ladder is the loop of RFC 7748, section 5, with its names.
//
// It never swaps the two points. Their sum comes out the same in either order,
// so the scalar only has to pick which of them is doubled.
func (k *field) ladder() *emit.Func {
	const a24 = 121665
	var xOut, zOut, scalar, scratch value
	f := emit.NewFunc(k.name+"Ladder", &xOut, &zOut, &scalar, &scratch)
	var x2, z2, x3, z3, a, b, c, d, aa, bb, da, cb, e element
	allocate(scratch, &x2, &z2, &x3, &z3, &a, &b, &c, &d, &aa, &bb, &da, &cb, &e)
	x1 := at(xOut)
	k.setSmall(f, x2, 1)
	k.setSmall(f, z2, 0)
	k.copy(f, x3, x1)
	k.setSmall(f, z3, 1)

	t, lastBit := f.Let(emit.Int(255)), f.Let(emit.Const(k.word, 0))
	f.Loop(func() value {
		checkBounds(f, e.offset+elementSize, scratch)
		f.Advance(t, -1)
		bit := f.Let(bitMask(k.word, scalar, t))
		swap := f.Let(bit.Xor(lastBit))
		f.Set(lastBit, bit)

		k.addSub(f, a, b, x2, z2)
		k.addSub(f, c, d, x3, z3)
		k.eachWord(func(i int) {
			k.store(f, aa, i, pick(swap, k.load(c, i), f.Let(k.load(a, i))))
			k.store(f, bb, i, pick(swap, k.load(d, i), f.Let(k.load(b, i))))
		})
		// Neighbouring calls are independent, so the processor overlaps one's carries with the next.
		k.squareOf(f, aa, aa)
		k.squareOf(f, bb, bb)
		k.multiply(f, da, d, a)
		k.multiply(f, cb, b, c)
		k.sub(f, e, aa, bb)
		k.times(f, a, e, a24) // a and b are free from here on
		k.multiply(f, x2, aa, bb)
		k.addSub(f, x3, b, da, cb)
		k.add(f, a, a, aa)
		k.squareOf(f, b, b)
		k.multiply(f, z2, e, a)
		k.multiply(f, z3, b, x1)
		k.squareOf(f, x3, x3)
		return t
	})
	// A clamped scalar is even, so the result is in x2 and z2.
	k.copy(f, at(xOut), x2)
	k.copy(f, at(zOut), z2)
	return f
}

// bitMask spreads bit t of each scalar over its lanes. Scalars are laid out like elements, as [8][2]uint32.
func bitMask(kind emit.Kind, scalar, t value) value {
	address := scalar.Add(t.Shr(5).Mul(emit.Int(limbStride)))
	word := emit.Load(emit.I32, address, 0)
	if kind == emit.I32x4 {
		word = emit.LoadPair(address, 0)
	}
	return word.ShlBy(emit.Int(31).Sub(t)).Sar(31)
}

// addition names the elements of a point, of an entry that is added to it, and of the values in between.
type addition struct {
	x, y, z, t              element
	plus, minus, cross      element
	a, b, c, d, e, ff, g, h element
}

func newAddition(point, scratch value) *addition {
	s := &addition{}
	allocate(point, &s.x, &s.y, &s.z, &s.t)
	allocate(scratch, &s.plus, &s.minus, &s.cross, &s.a, &s.b, &s.c, &s.d, &s.e, &s.ff, &s.g, &s.h)
	return s
}

// addEntry is the addition of Hisil, Wong, Carter and Dawson (2008), section 3.1, given its D.
func (k *field) addEntry(f *emit.Func, s *addition, d element) {
	k.addSub(f, s.y, s.x, s.y, s.x)
	k.multiply(f, s.c, s.t, s.cross)
	k.multiply(f, s.a, s.x, s.minus)
	k.multiply(f, s.b, s.y, s.plus)
	k.addSub(f, s.g, s.ff, d, s.c)
	k.times(f, s.ff, s.ff, 1) // E·F would otherwise multiply two differences
	k.addSub(f, s.h, s.e, s.b, s.a)
	k.multiply(f, s.y, s.g, s.h)
	k.multiply(f, s.x, s.e, s.ff)
	k.multiply(f, s.t, s.e, s.h)
	k.multiply(f, s.z, s.g, s.ff)
}

// setEntry sets the addition's entry, and negates the lanes where the mask is set. Negating a point negates x.
func (k *field) setEntry(f *emit.Func, s *addition, plus, minus, cross element, negative value) {
	k.eachWord(func(i int) {
		p, m, c := f.Let(k.load(plus, i)), f.Let(k.load(minus, i)), f.Let(k.load(cross, i))
		k.store(f, s.plus, i, pick(negative, m, p))
		k.store(f, s.minus, i, pick(negative, p, m))
		k.store(f, s.cross, i, pick(negative, k.constant(i, twoP).Sub(c), c))
	})
}

func magnitudeAndSign(f *emit.Func, digit value) (magnitude, negative value) {
	negative = f.Let(digit.Sar(31))
	return f.Let(digit.Xor(negative).Sub(negative)), negative
}

// addBase adds digit·32^row·G to a point for each row of a table. The table's
// entries are (y+x, y-x, 2dxy) halved, so that D is the point's own Z.
func (k *field) addBase() *emit.Func {
	var point, digits, row, scratch value
	f := emit.NewFunc(k.name+"AddBase", &point, &digits, &row, &scratch)
	sum := newAddition(point, scratch)
	f.Repeat(emit.Int(fused.Rows), func() {
		k.lookUp(f, sum, row, f.Let(emit.LoadPair(digits, 0)))
		k.addEntry(f, sum, sum.z)
		f.Advance(digits, limbStride)
		f.Advance(row, fused.Columns*entrySize)
	})
	return f
}

const entrySize = 3 * elementSize

// lookUp copies each lane's entry for a signed digit. The digit is secret, so it reads the whole row.
func (k *field) lookUp(f *emit.Func, s *addition, row, digit value) {
	magnitude, negative := magnitudeAndSign(f, digit)
	for coordinate, out := range []element{s.plus, s.minus, s.cross} {
		var found [limbs]value
		zero := emit.Const(k.word, 0)
		k.eachWord(func(i int) { found[i] = f.Let(zero) })
		entry, column, minusOne := f.Let(row.Plus(coordinate*elementSize)), f.Let(zero), f.Let(emit.Const(k.word, -1))
		f.Repeat(emit.Int(fused.Columns), func() {
			wanted := f.Let(column.Equal(magnitude))
			k.eachWord(func(i int) { f.Set(found[i], found[i].Or(k.load(at(entry), i).And(wanted))) })
			f.Set(column, column.Sub(minusOne))
			f.Advance(entry, entrySize)
		})
		k.eachWord(func(i int) { k.store(f, out, i, found[i]) })
	}
	k.setEntry(f, s, s.plus, s.minus, s.cross, negative)
}
