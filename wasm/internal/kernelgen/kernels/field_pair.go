package kernels

import "github.com/stealthscan/stealthscan/wasm/internal/kernelgen/emit"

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
func pairMul() *emit.Func {
	var out, a, b value
	f := emit.NewFunc("pairMul", &out, &a, &b)
	x := multiples(f, func(i int) value { return vectorAt(a, i) })
	y := multiples(f, func(i int) value { return vectorAt(b, i) })
	xSum := multiples(f, func(i int) value { return x(i, 1).Add(oddLimbs(a, i)) })
	ySum := multiples(f, func(i int) value { return y(i, 1).Add(oddLimbs(b, i)) })
	convolve := func(mul func(v, w value) value, x, y func(i, factor int) value) (columns [pairVectors]value) {
		for column := range columns {
			var terms []value
			for i := range pairVectors {
				if i <= column {
					terms = append(terms, mul(x(i, 1), y(column-i, 1)))
				} else {
					terms = append(terms, mul(x(i, 1), y(column-i+pairVectors, 19)))
				}
			}
			columns[column] = f.Let(sum(terms...))
		}
		return columns
	}
	even, odd, both := convolve(value.MulLow, x, y), convolve(value.MulHigh, x, y), convolve(value.MulLow, xSum, ySum)

	var columns [limbs]value
	for i := range pairVectors {
		below := odd[(i+pairVectors-1)%pairVectors]
		if i == 0 {
			below = f.Let(times19(below))
		}
		columns[2*i] = f.Let(sum(even[i], below, below))
		columns[2*i+1] = f.Let(both[i].Sub(even[i]).Sub(odd[i]))
	}
	storePair(f, out, columns)
	return f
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
	storePair(f, out, squareColumns(f, func(i, iTimes, j, jTimes int) value {
		if i%2 == 1 && j%2 == 1 {
			return x(i/2, iTimes).MulHigh(x(j/2, jTimes))
		}
		return low(i, iTimes).MulLow(low(j, jTimes))
	}))
	return f
}

func pairScale() *emit.Func {
	var out, a, factor value
	f := emit.NewFunc("pairScale", &out, &a, &factor)
	factor = f.Let(factor.Splat())
	var columns [limbs]value
	for i := range pairVectors {
		x := f.Let(vectorAt(a, i))
		columns[2*i], columns[2*i+1] = f.Let(x.MulLow(factor)), f.Let(x.MulHigh(factor))
	}
	storePair(f, out, columns)
	return f
}

func storePair(f *emit.Func, out value, columns [limbs]value) {
	// Two chains run side by side, as in ref10.
	needsMask := carry(f, &columns, 0, 4, 1, 5, 2, 6, 3, 7, 4, 8, 9, 0)
	mask := func(i int) int64 {
		if needsMask[i] {
			return limbMask(i)
		}
		return -1
	}
	for i := 0; i < limbs; i += 2 {
		packed := emit.Shuffle(columns[i], columns[i+1], 0, 2, 4, 6).As(emit.I32x4)
		f.Store(out, i*limbStride, packed.And(emit.Const(emit.I32x4, mask(i), mask(i), mask(i+1), mask(i+1))))
	}
}
