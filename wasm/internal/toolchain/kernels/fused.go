package kernels

import (
	"math"
	"slices"
	"unsafe"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/fused"
	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/emit"
	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/floatfield"
)

const fusedPairSize = int(unsafe.Sizeof(fused.Pair{}))

// Instructions on two doubles, which emit sees as an I64x2. The last is in relaxed SIMD.
var floatOpcodes = map[floatfield.Op]int{
	floatfield.Add: emit.SIMD + 0xf0, floatfield.Sub: emit.SIMD + 0xf1, floatfield.Mul: emit.SIMD + 0xf2, floatfield.MulAdd: emit.SIMD + 0x107,
}

func doubles(n float64) value { return emit.Const(emit.I64x2, int64(math.Float64bits(n))) }

// floatTranslator turns floatfield's routines into functions. Each takes its elements, and then the address of
// the mask, after which come the constants. V8 would build a constant in the code anew at each use.
type floatTranslator struct {
	funcs     map[*floatfield.Routine]*emit.Func
	constants []float64
}

func newFloatTranslator(field *floatfield.Field) *floatTranslator {
	t := &floatTranslator{funcs: map[*floatfield.Routine]*emit.Func{}}
	for _, routine := range field.Routines() {
		params := make([]*value, routine.Elements()+1)
		for i := range params {
			params[i] = new(value)
		}
		f := emit.NewFunc(routine.Name, params...)
		elements := make([]element, routine.Elements())
		for i := range elements {
			elements[i] = at(*params[i])
		}
		t.translate(f, routine, elements, *params[len(elements)])
		t.funcs[routine] = f
	}
	return t
}

func (t *floatTranslator) translate(f *emit.Func, routine *floatfield.Routine, elements []element, shared value) {
	values := make([]value, len(routine.Code))
	for i, in := range routine.Code {
		var args []value
		for _, arg := range in.Args {
			args = append(args, values[arg])
		}
		e := elements[in.Element]
		switch in.Op {
		case floatfield.Store:
			f.Store(e.base, e.offset+vectorSize*in.Limb, args[0])
			continue
		case floatfield.Load:
			values[i] = emit.Load(emit.I64x2, e.base, e.offset+vectorSize*in.Limb)
		case floatfield.Mask:
			values[i] = emit.Load(emit.I64x2, shared, 0)
		case floatfield.Constant:
			if !slices.Contains(t.constants, in.Number) {
				t.constants = append(t.constants, in.Number)
			}
			values[i] = emit.Load(emit.I64x2, shared, vectorSize*(1+slices.Index(t.constants, in.Number)))
		case floatfield.Choose:
			const bitSelect = emit.SIMD + 0x52
			values[i] = emit.Op(emit.I64x2, bitSelect, args[1], args[2], args[0])
		default:
			values[i] = emit.Op(emit.I64x2, floatOpcodes[in.Op], args...)
		}
		values[i] = f.Let(values[i])
	}
}

// storeConstants fills the memory after the mask.
func (t *floatTranslator) storeConstants(f *emit.Func, shared value) {
	for i, constant := range t.constants {
		f.Store(shared, vectorSize*(1+i), doubles(constant))
	}
}

// FusedSection returns a custom section that holds the side module. An engine
// without relaxed SIMD would reject the whole of any module with that code in it.
func FusedSection() []byte {
	field := floatfield.Proved()
	return emit.CustomSection("fused", emit.SideModule([]*emit.Func{fusedLadder(field, newFloatTranslator(field)), isFused()}))
}

// fusedLadder takes a fused.Ladders.
func fusedLadder(field *floatfield.Field, t *floatTranslator) *emit.Func {
	var layout fused.Ladders
	const xAt, zAt, scalarsAt, scratchAt = int(unsafe.Offsetof(layout.X)), int(unsafe.Offsetof(layout.Z)), int(unsafe.Offsetof(layout.Scalars)), int(unsafe.Offsetof(layout.Scratch))
	// There is one vector for the mask, and one that aligning may skip.
	if field.Ladder.Slots*fusedPairSize+vectorSize*(len(t.constants)+2) > int(unsafe.Sizeof(layout.Scratch)) {
		panic("kernels: fused.Ladders has too little scratch space")
	}
	var work value
	f := emit.NewFunc("ladder", &work)
	slots := f.Let(work.Plus(scratchAt + vectorSize - 1).And(emit.Int(-vectorSize)))
	slot := func(n int) element { return element{slots, n * fusedPairSize} }
	shared := f.Let(slot(field.Ladder.Slots).address())
	t.storeConstants(f, shared)

	move := func(to, from element) { f.Copy(to.address(), from.address(), emit.Int(fusedPairSize)) }
	f.Zero(slots, emit.Int(field.Ladder.State*fusedPairSize))
	move(slot(fused.X1), element{work, xAt})
	move(slot(fused.X3), element{work, xAt})
	f.Store(slots, slot(fused.X2).offset, doubles(1))
	f.Store(slots, slot(fused.Z3).offset, doubles(1))

	bit, lastMask := f.Let(emit.Int(255)), f.Let(emit.Const(emit.I32x4, 0))
	f.Loop(func() value {
		f.Advance(bit, -1)
		mask := f.Let(bitMask(emit.I32x4, work.Plus(scalarsAt), bit))
		swap := f.Let(mask.Xor(lastMask))
		f.Set(lastMask, mask)
		f.Store(shared, 0, emit.Shuffle(swap, swap, 0, 0, 1, 1))
		for _, call := range field.Ladder.Calls {
			var args []value
			for _, n := range call.Slots {
				args = append(args, slot(n).address())
			}
			f.Call(t.funcs[call.Routine], append(args, shared)...)
		}
		return bit
	})
	// A clamped scalar is even, so the result is in x2 and z2.
	move(element{work, xAt}, slot(fused.X2))
	move(element{work, zAt}, slot(fused.Z2))
	return f
}

// isFused takes any n from 1 to 2^20, so that no compiler works the answer out beforehand.
// With x = n + 2^-30, x·x - (x·x rounded) is 0 unless relaxed_madd rounds only once.
func isFused() *emit.Func {
	const convert, negate, notEqual, allTrue = emit.SIMD + 0xfe, emit.SIMD + 0xed, emit.SIMD + 0x48, emit.SIMD + 0xc3
	var n value
	f := emit.NewFunc("is_fused", &n)
	apply := func(opcode int, args ...value) value { return emit.Op(emit.I64x2, opcode, args...) }
	x := f.Let(apply(floatOpcodes[floatfield.Add], apply(convert, n.Splat()), doubles(0x1p-30)))
	rest := apply(floatOpcodes[floatfield.MulAdd], x, x, apply(negate, apply(floatOpcodes[floatfield.Mul], x, x)))
	f.Return(emit.Op(emit.I32, allTrue, apply(notEqual, rest, doubles(0))))
	return f
}
