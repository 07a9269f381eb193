package ssa

import (
	"math"
	"math/bits"
	"slices"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// rewrite applies one rule to v, and says whether any fitted.
func (v *Value) rewrite() bool {
	if len(v.Args) == 0 {
		return false
	}
	if simpler := v.equal(); simpler != nil {
		v.Replace(simpler)
		return true
	}
	x := v.Args[0]
	if v.Op.IsLoad() || v.Op.IsStore() {
		if x.Op == Frame && x.N != 0 && v.N+x.N >= 0 {
			v.N, v.Args[0] = v.N+x.N, &Value{Op: Frame, Type: w.I32}
			return true
		}
		if v.Op.IsStore() && v.Args[1].keepsLow(8*int(v.Op.AccessSize())) {
			v.Args[1] = v.Args[1].Args[0]
			return true
		}
		return false
	}
	opposite, isComparison := x.Op.Opposite()
	switch {
	case v.Op == w.I32WrapI64 && x.keepsLow(32), w.I64Extend8S <= v.Op && v.Op <= w.I64Extend32S && x.keepsLow(8<<(v.Op-w.I64Extend8S)):
		v.Args[0] = x.Args[0]
	case v.Op == w.I64Eqz && x.Op == w.I64ExtendI32U:
		v.Op, v.Args[0] = w.I32Eqz, x.Args[0]
	case v.Op == w.I32Eqz && isComparison:
		v.Op, v.Args = opposite, []*Value{x.Args[0], x.Args[1]}
	case v.Op == Trap && x.Op == w.I32Eqz && x.Args[0].Op == w.I32Eqz:
		v.Args[0] = x.Args[0].Args[0]
	case v.Op == w.I64Eq && v.Args[1].is(0):
		v.Op, v.Args = w.I64Eqz, v.Args[:1]
	case v.Op == w.I64Add && x.Op == w.I64Add && v.Args[1].IsConst() && x.Args[1].IsConst():
		v.Args = []*Value{x.Args[0], Const(w.I64, v.Args[1].N+x.Args[1].N)}
	case commutes(v.Op) && x.IsConst() && !v.Args[1].IsConst():
		v.Args[0], v.Args[1] = v.Args[1], x
	default:
		return false
	}
	return true
}

func commutes(op w.Op) bool {
	return op == w.I64Add || op == w.I64Mul || op == w.I64And || op == w.I64Or || op == w.I64Xor || op == w.I64Eq || op == w.I64Ne
}

func (v *Value) is(n int64) bool { return v.IsConst() && v.N == n }

// keepsLow says whether v's lowest bits are those of its first argument, which is an I64 too.
func (v *Value) keepsLow(count int) bool {
	if w.I64Extend8S <= v.Op && v.Op <= w.I64Extend32S {
		return count <= 8<<(v.Op-w.I64Extend8S)
	}
	return v.Op == w.I64And && v.Args[1].IsConst() && count <= bits.TrailingZeros64(^uint64(v.Args[1].N))
}

// equal returns a value that needs no computing and is always the same as v, or nil.
func (v *Value) equal() *Value {
	x, y := v.Args[0], v.Args[len(v.Args)-1]
	if x.IsConst() && y.IsConst() {
		if n, known := fold(v.Op, x.N, y.N); known {
			return Const(v.Type, n)
		}
	}
	switch v.Op {
	case Phi:
		return v.onlyArg()
	case w.I32WrapI64:
		if x.Op == WideFrame {
			return &Value{Op: Frame, N: x.N, Type: w.I32}
		}
		if x.Op == w.I64ExtendI32U || x.Op == w.I64ExtendI32S {
			return x.Args[0]
		}
	case w.I64ExtendI32U:
		if x.Op == Frame {
			return &Value{Op: WideFrame, N: x.N, Type: w.I64}
		}
	case w.I64Eqz:
		if x.Op == WideFrame {
			return Const(w.I32, 0)
		}
	case w.I64Add, w.I64Sub, w.I64Or, w.I64Xor, w.I64Shl, w.I64ShrU:
		if y.is(0) {
			return x
		}
		if v.Op == w.I64Add && x.Op == WideFrame && y.IsConst() && y.N > 0 {
			return &Value{Op: WideFrame, N: x.N + y.N, Type: w.I64}
		}
	case w.I64And:
		if v.keepsLow(x.width(widthDepth)) {
			return x
		}
	case w.I64Extend8S, w.I64Extend16S, w.I64Extend32S:
		if x.Op == v.Op || x.width(widthDepth) < 8<<(v.Op-w.I64Extend8S) {
			return x
		}
	}
	return nil
}

// onlyArg returns the one value that a phi can be, or nil. Phis that only pass a value round a loop are that value.
func (v *Value) onlyArg() *Value {
	for _, throughPhis := range []bool{false, true} {
		if only := v.onlySource(throughPhis); only != nil {
			return only
		}
	}
	return nil
}

func (v *Value) onlySource(throughPhis bool) (only *Value) {
	phis := []*Value{v}
	for i := 0; i < len(phis); i++ {
		for _, arg := range phis[i].Args {
			switch arg = arg.actual(); {
			case arg == only || slices.Contains(phis, arg):
			case throughPhis && arg.Op == Phi:
				phis = append(phis, arg)
			case only == nil:
				only = arg
			case !arg.IsConst() && !arg.IsAddress() || arg.Op != only.Op || arg.N != only.N:
				return nil
			}
		}
	}
	return only
}

func fold(op w.Op, x, y int64) (_ int64, known bool) {
	truth := func(holds bool) (int64, bool) {
		if holds {
			return 1, true
		}
		return 0, true
	}
	switch op {
	case w.I32WrapI64:
		return int64(int32(x)), true
	case w.I64ExtendI32U:
		return x & math.MaxUint32, true
	case w.I64Extend32S:
		return int64(int32(x)), true
	case w.I64Add:
		return x + y, true
	case w.I64Sub:
		return x - y, true
	case w.I64Mul:
		return x * y, true
	case w.I64And:
		return x & y, true
	case w.I64ShrU:
		return int64(uint64(x) >> (y & 63)), true
	case w.I32Eqz, w.I64Eqz:
		return truth(x == 0)
	case w.I64Eq, w.I64Ne:
		return truth((x == y) == (op == w.I64Eq))
	case w.I64LtS, w.I64GeS:
		return truth((x < y) == (op == w.I64LtS))
	case w.I64LtU, w.I64GeU:
		return truth((uint64(x) < uint64(y)) == (op == w.I64LtU))
	}
	return 0, false
}

const widthDepth = 5

// width returns how many low bits of an I64 may be set. It looks no further than depth.
func (v *Value) width(depth int) int {
	v = v.actual()
	switch v.Op {
	case w.I64Const:
		return bits.Len64(uint64(v.N))
	case Param, Result:
		return v.Bits
	case w.I64Load8U, w.I64Load16U, w.I64Load32U:
		return 8 * int(v.Op.AccessSize())
	case w.I64ExtendI32U:
		if x := v.Args[0].actual(); w.I32Eqz <= x.Op && x.Op <= w.F64Ge {
			return 1
		}
		return 32
	}
	if depth == 0 {
		return 64
	}
	switch v.Op {
	case w.I64And:
		return min(v.Args[0].width(depth-1), v.Args[1].width(depth-1))
	case w.I64ShrU:
		if by := v.Args[1]; by.IsConst() {
			return max(0, v.Args[0].width(depth-1)-int(by.N&63))
		}
	case Phi, w.I64Or, w.I64Xor:
		widest := 0
		for _, arg := range v.Args {
			if arg != v && widest < 64 {
				widest = max(widest, arg.width(depth-1))
			}
		}
		return widest
	}
	return 64
}
