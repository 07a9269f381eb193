package kernels

import "github.com/stealthscan/stealthscan/wasm/build/internal/emit"

// singleSpan is the distance from the start of one lane's first limb to the end of its last.
const singleSpan = elementSize - 4

// newSingleField works on one element with 64-bit scalars, and multiplies by the schoolbook method.
func newSingleField() *field {
	return &field{name: "single", word: emit.I32, mul: singleMul(), square: singleSquare(), scale: singleScale()}
}

func singleLimbs(f *emit.Func, address value) func(i, factor int) value {
	return multiples(f, func(i int) value { return emit.Load32(emit.I64, address, i*limbStride) })
}

func singleMul() *emit.Func {
	var out, a, b value
	f := emit.NewFunc("singleMul", &out, &a, &b)
	checkBounds(f, singleSpan, out, a, b)
	x, y := singleLimbs(f, a), singleLimbs(f, b)
	var columns [limbs]value
	for column := range columns {
		var terms []value
		for i := range limbs {
			j := (column - i + limbs) % limbs
			two, nineteen := weight(i, j)
			terms = append(terms, x(i, two).Mul(y(j, nineteen)))
		}
		columns[column] = f.Let(sum(terms...))
	}
	storeSingle(f, out, columns)
	return f
}

func singleSquare() *emit.Func {
	var out, a value
	f := emit.NewFunc("singleSquare", &out, &a)
	checkBounds(f, singleSpan, out, a)
	x := singleLimbs(f, a)
	storeSingle(f, out, squareColumns(f, func(i, iTimes, j, jTimes int) value { return x(i, iTimes).Mul(x(j, jTimes)) }))
	return f
}

func singleScale() *emit.Func {
	const zeroExtend = 0xad
	var out, a, factor value
	f := emit.NewFunc("singleScale", &out, &a, &factor)
	checkBounds(f, singleSpan, out, a)
	x := singleLimbs(f, a)
	var columns [limbs]value
	for i := range columns {
		columns[i] = f.Let(x(i, 1).Mul(emit.Op(emit.I64, zeroExtend, factor)))
	}
	storeSingle(f, out, columns)
	return f
}

func storeSingle(f *emit.Func, out value, columns [limbs]value) {
	for step := range limbs + 1 {
		i := step % limbs
		carry(f, &columns, i)
		columns[i] = columns[i].And(emit.Const(emit.I64, limbMask(i)))
		if i > 1 {
			f.Store32(out, i*limbStride, columns[i])
		}
	}
	f.Store32(out, 0, columns[0])
	f.Store32(out, limbStride, columns[1])
}
