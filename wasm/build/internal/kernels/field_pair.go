package kernels

import "github.com/stealthscan/stealthscan/wasm/build/internal/emit"

// A pair of elements is five vectors. Vector i holds limb 2i of both in its low half, and limb 2i+1 in its high half.
const pairVectors = limbs / 2

func newPairField() *field {
	return &field{name: "pair", word: emit.I32x4, mul: pairMul(), square: pairSquare(), scale: pairScale()}
}

// oddLimbs returns the high half of vector i, moved to the low half by the load.
func oddLimbs(address value, i int) value { return emit.LoadPair(address, vectorSize*i+limbStride) }

// pairMul is one level of Karatsuba. With t = 2^51, an element is E(t) + 2^26·O(t), and a product is
//
//	EE + 2t·OO + 2^26·((E+O)(E+O) - EE - OO)
//
// which takes three 5×5 products modulo t^5 - 19: 75 multiplications in place of 100.
//
// The operands of all three do not fit in registers together. So the third goes
// first and waits in out, which therefore must not be an input.
func pairMul() *emit.Func {
	var out, a, b value
	f := emit.NewFunc("pairMul", &out, &a, &b)
	fence := fences(f, out)

	xSum := multiples(f, func(i int) value { return vectorAt(a, i).Add(oddLimbs(a, i)) })
	ySum := multiples(f, func(i int) value { return vectorAt(b, i).Add(oddLimbs(b, i)) })
	for i := pairVectors - 1; i >= 0; i-- {
		f.Store(out, vectorSize*i, productColumn(value.MulLow, xSum, ySum, i))
	}
	fence()

	x := multiples(f, func(i int) value { return vectorAt(a, i) })
	y := multiples(f, func(i int) value { return vectorAt(b, i) })
	var even, odd [pairVectors]value
	for i := range pairVectors {
		even[i], odd[i] = f.Let(productColumn(value.MulLow, x, y, i)), f.Let(productColumn(value.MulHigh, x, y, i))
	}
	var columns [limbs]value
	for i := range pairVectors {
		below := odd[(i+pairVectors-1)%pairVectors]
		if i == 0 {
			below = f.Let(times19(below))
		}
		columns[2*i] = sum(even[i], below, below)
		columns[2*i+1] = vectorAt(out, i).As(emit.I64x2).Sub(even[i]).Sub(odd[i])
	}
	storePair(f, out, columns, fence)
	return f
}

// productColumn returns one coefficient of x(t)·y(t) modulo t^5 - 19.
func productColumn(mul func(v, w value) value, x, y func(i, factor int) value, column int) value {
	var terms []value
	for i := range pairVectors {
		if i <= column {
			terms = append(terms, mul(x(i, 1), y(column-i, 1)))
		} else {
			terms = append(terms, mul(x(i, 1), y(column-i+pairVectors, 19)))
		}
	}
	return sum(terms...)
}

// pairSquare is schoolbook. Karatsuba would save little, and its 19·(E+O) overflows when the input is a difference.
func pairSquare() *emit.Func {
	var out, a value
	f := emit.NewFunc("pairSquare", &out, &a)
	x := multiples(f, func(i int) value { return vectorAt(a, i) })
	odd := multiples(f, func(i int) value { return oddLimbs(a, i) })
	low := func(limb, factor int) value {
		if limb%2 == 1 {
			return odd(limb/2, factor)
		}
		return x(limb/2, factor)
	}
	columns := squareColumns(f, func(i, iTimes, j, jTimes int) value {
		if i%2 == 1 && j%2 == 1 {
			return x(i/2, iTimes).MulHigh(x(j/2, jTimes))
		}
		return low(i, iTimes).MulLow(low(j, jTimes))
	})
	storePair(f, out, columns, fences(f, out))
	return f
}

// pairScale carries from every limb at once, which is enough after so small a factor.
func pairScale() *emit.Func {
	var out, a, factor value
	f := emit.NewFunc("pairScale", &out, &a, &factor)
	factor, mask := f.Let(factor.Splat()), f.Let(vectorMask())
	x := multiples(f, func(i int) value { return vectorAt(a, i) })
	oddExcess := func(i int) value { return x(i, 1).MulHigh(factor).Shr(limbBits(1)) }
	for i := range pairVectors {
		below := oddExcess((i + pairVectors - 1) % pairVectors)
		if i == 0 {
			below = times19(f.Let(below))
		}
		excess := pack(below, x(i, 1).MulLow(factor).Shr(limbBits(0)))
		f.Store(out, vectorSize*i, x(i, 1).Mul(factor).And(mask).Add(excess))
	}
	return f
}

// storePair carries once round the 64-bit columns, and stores each vector as soon as it is done.
// It starts at column 8, whose products need the fewest multiples of 19.
func storePair(f *emit.Func, out value, columns [limbs]value, fence func()) {
	const first = 8
	mask := f.Let(vectorMask())
	masked := func(i int) value { return pack(columns[i], columns[i+1]).And(mask) }

	columns[first] = f.Let(columns[first])
	carry(f, &columns, first)
	carry(f, &columns, first+1)
	for i := 0; i < first; i += 2 {
		carry(f, &columns, i)
		if i+2 == first {
			columns[first] = columns[first].Shl(64 - limbBits(first)).Shr(64 - limbBits(first))
		}
		carry(f, &columns, i+1)
		f.Store(out, i*limbStride, masked(i))
		if i+2 < first {
			fence()
		}
	}
	lastCarry := pack(emit.Const(emit.I64x2, 0), columns[first].Shr(limbBits(first)))
	f.Store(out, first*limbStride, masked(first).Add(lastCarry))
}

// pack makes a vector from the low 32 bits of two columns.
func pack(even, odd value) value { return emit.Shuffle(even, odd, 0, 2, 4, 6).As(emit.I32x4) }

func vectorMask() value {
	return emit.Const(emit.I32x4, limbMask(0), limbMask(0), limbMask(1), limbMask(1))
}

// fences returns a function that ends the basic block, with a branch that is never
// taken: nothing lives at addresses 1, 2, 3 and so on.
// Within a block V8 interleaves all the work and runs out of registers. Across
// blocks it does each piece only where a store needs it.
func fences(f *emit.Func, address value) func() {
	const unreachable = 0x00
	count := 0
	return func() {
		count++ // V8 would remove a test that it has seen before
		f.If(address.Equal(emit.Int(count)), func() { f.Do(emit.Op(emit.I32, unreachable)) })
	}
}
