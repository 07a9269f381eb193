package ssa

import (
	"math"
	"slices"

	"github.com/stealthscan/stealthscan/wasm/build/internal/flow"
	"github.com/stealthscan/stealthscan/wasm/build/internal/plaincall"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Signature returns the function's, with the stack pointer.
func (f *Func) Signature() w.Signature {
	s := w.Signature{Params: w.I32, Results: f.Results}
	for _, param := range f.Params {
		s.Params += param.Type
	}
	return s
}

// Lower writes a simplified function as code, and spends it. resultsOf gives the results of the function of that index.
func (f *Func) Lower(resultsOf func(callee int64) string) *flow.Graph {
	l := lowerer{f: f, resultsOf: resultsOf, locals: map[*Value]int64{}, types: f.Signature().Params}
	for i, param := range f.Params {
		l.locals[param] = int64(1 + i)
	}
	// A phi has a second local, which each block before it sets. So no order among them matters, and most merge later.
	lowered := map[*Block]*flow.Block{}
	for _, b := range f.Blocks {
		lowered[b] = new(flow.Block)
		for _, phi := range b.Phis {
			arriving := l.newLocal(phi.Type)
			lowered[b].Code = append(lowered[b].Code, w.I(w.LocalGet, arriving), w.I(w.LocalSet, l.local(phi)))
			for i, prev := range b.Prev {
				prev.Values = append(prev.Values, &Value{Op: w.LocalSet, N: arriving, Args: phi.Args[i:][:1]})
			}
		}
	}
	for _, b := range f.Blocks {
		out := lowered[b]
		for _, in := range l.block(b) {
			if in.Op == Trap {
				out.Next = []*flow.Block{{Code: []w.Instr{sp, w.I(w.Call, in.N), w.I(w.Unreachable)}}, {}}
				out = out.Next[1]
			} else {
				out.Code = append(out.Code, in)
			}
		}
		for _, next := range b.Next {
			out.Next = append(out.Next, lowered[next])
		}
	}
	g := &flow.Graph{Entry: lowered[f.Blocks[0]]}
	if f.Frame != 0 {
		g.Entry.Code = append([]w.Instr{sp, w.I(w.I32Const, f.Frame), w.I(w.I32Sub), w.I(w.LocalSet, plaincall.SP)}, g.Entry.Code...)
	}
	shareLocals(g, l.types, 1+len(f.Params))
	g.Tidy()
	return g
}

var sp = w.I(w.LocalGet, plaincall.SP)

// lowerer writes a block backwards. So it can compute a value right where it is first used, and leave it on the operand stack.
type lowerer struct {
	f         *Func
	resultsOf func(int64) string
	locals    map[*Value]int64
	types     string

	unplaced []*Value
	pending  []*Value // the operands, to the left, of the values that are being placed
	reversed []w.Instr
}

func (l *lowerer) newLocal(valueType string) int64 {
	l.types += valueType
	return int64(len(l.types) - 1)
}

func (l *lowerer) local(v *Value) int64 {
	if _, has := l.locals[v]; !has {
		l.locals[v] = l.newLocal(v.Type)
	}
	return l.locals[v]
}

func (l *lowerer) prepend(code ...w.Instr) {
	for _, in := range slices.Backward(code) {
		l.reversed = append(l.reversed, in)
	}
}

func (l *lowerer) block(b *Block) []w.Instr {
	l.unplaced, l.reversed = b.Values, nil
	results := map[*Value][]*Value{}
	l.unplaced = slices.DeleteFunc(l.unplaced, func(v *Value) bool {
		if v.Op != Result {
			return false
		}
		// A call with one result stands for it.
		if call := v.Args[0]; len(l.resultsOf(call.N)) == 1 {
			call.Type, call.uses = v.Type, v.uses
			l.locals[call] = l.local(v)
		} else {
			results[call] = append(results[call], v)
		}
		return true
	})
	if b.Cond != nil {
		l.operand(b.Cond)
	}
	for len(l.unplaced) > 0 {
		v := l.unplaced[len(l.unplaced)-1]
		l.unplaced = l.unplaced[:len(l.unplaced)-1]
		switch {
		case v.Type != "" && v.Used():
			l.prepend(w.I(w.LocalSet, l.local(v)))
		case v.Type != "":
			l.prepend(w.I(w.Drop))
		case v.Op == GoCall:
			l.takeResults(len(l.resultsOf(v.N)), results[v])
		}
		l.place(v)
	}
	slices.Reverse(l.reversed)
	return l.reversed
}

func (l *lowerer) takeResults(count int, used []*Value) {
	for n := range int64(count) {
		if i := slices.IndexFunc(used, func(v *Value) bool { return v.N == n }); i >= 0 {
			l.prepend(w.I(w.LocalSet, l.local(used[i])))
		} else {
			l.prepend(w.I(w.Drop))
		}
	}
}

func (l *lowerer) place(v *Value) {
	args := v.Args
	switch {
	case v.Op == GoCall:
		l.prepend(w.I(w.Call, v.N))
	case v.Op == TailCall:
		l.prepend(append(address(l.f.Frame), w.I(w.Call, v.N))...)
	case v.Op == w.I64And && args[1].is(math.MaxUint32):
		l.prepend(w.I(w.I32WrapI64), w.I(w.I64ExtendI32U))
		args = args[:1]
	default:
		l.prepend(w.I(v.Op, v.N))
	}
	l.pending = append(l.pending, args...)
	for _, arg := range slices.Backward(args) {
		l.pending = l.pending[:len(l.pending)-1]
		l.operand(arg)
	}
	if v.Op == GoCall || v.Op == w.CallIndirect {
		l.prepend(sp)
	}
}

func address(offset int64) []w.Instr {
	if offset == 0 {
		return []w.Instr{sp}
	}
	return []w.Instr{sp, w.I(w.I32Const, offset), w.I(w.I32Add)}
}

func (l *lowerer) operand(v *Value) {
	switch {
	case v.IsConst():
		l.prepend(w.I(v.Op, v.N))
	case v.Op == Frame:
		l.prepend(address(v.N)...)
	case v.Op == WideFrame:
		l.prepend(append(address(v.N), w.I(w.I64ExtendI32U))...)
	case l.pull(v):
		if v.uses > 1 {
			l.prepend(w.I(w.LocalTee, l.local(v)))
		}
		l.place(l.computing(v))
	default:
		l.prepend(w.I(w.LocalGet, l.local(v)))
	}
}

func (l *lowerer) computing(v *Value) *Value {
	if v.Op == Result && len(l.resultsOf(v.Args[0].N)) == 1 {
		return v.Args[0]
	}
	return v
}

// pull takes v from the unplaced values, if it can be computed after all the others.
func (l *lowerer) pull(v *Value) bool {
	if slices.Contains(l.pending, v) {
		return false
	}
	moved := l.computing(v)
	for i, other := range slices.Backward(l.unplaced) {
		if other == moved {
			l.unplaced = slices.Delete(l.unplaced, i, i+1)
			return true
		}
		writes := other.hasEffect() && other.Op != Trap
		if slices.Contains(other.Args, v) || moved.reads() && writes || moved.hasEffect() && (other.hasEffect() || other.reads()) {
			return false
		}
	}
	return false
}
