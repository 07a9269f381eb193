package ssa

import (
	"fmt"
	"slices"

	"github.com/stealthscan/stealthscan/wasm/build/internal/flow"
	"github.com/stealthscan/stealthscan/wasm/build/internal/plaincall"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Lift converts the graph of a function. frames is as from package plaincall.
func Lift(m *w.Module, frames map[*w.Func]int64, source *w.Func, g *flow.Graph) (*Func, error) {
	f := &Func{Frame: frames[source], variables: source.Params + g.Locals}
	blocks, lifted := g.Blocks(), map[*flow.Block]*Block{}
	for _, b := range blocks {
		lifted[b] = new(Block)
		f.Blocks = append(f.Blocks, lifted[b])
	}
	l := lifter{module: m, frames: frames, f: f, sp: &Value{Op: Frame, Type: w.I32}}
	for _, b := range blocks {
		l.block = lifted[b]
		code := b.Code
		if b == g.Entry {
			code = code[plaincall.PrologueSize:]
		}
		for _, in := range code {
			l.lift(in)
		}
		if len(b.Next) == 2 {
			l.block.Cond = l.pop(1)[0]
		}
		if l.confused || len(l.stack) > 0 {
			return nil, fmt.Errorf("ssa: %s has code that compiled Go does not. Keep the core from reaching it, or teach this pass", source.Name)
		}
		for _, next := range b.Next {
			l.block.Next, lifted[next].Prev = append(l.block.Next, lifted[next]), append(lifted[next].Prev, l.block)
		}
	}
	f.Simplify()
	return f, nil
}

type lifter struct {
	module   *w.Module
	frames   map[*w.Func]int64
	f        *Func
	sp       *Value
	block    *Block
	stack    []*Value
	confused bool
}

func (l *lifter) pop(count int) []*Value {
	for len(l.stack) < count {
		l.confused, l.stack = true, append(l.stack, l.sp)
	}
	rest := len(l.stack) - count
	args := slices.Clone(l.stack[rest:])
	l.stack = l.stack[:rest]
	return args
}

func (l *lifter) add(op w.Op, n int64, args []*Value, valueType string) *Value {
	v := &Value{Op: op, N: n, Args: args, Type: valueType}
	if !v.IsConst() {
		l.block.Values = append(l.block.Values, v)
	}
	if valueType != "" {
		l.stack = append(l.stack, v)
	}
	return v
}

func (l *lifter) lift(in w.Instr) {
	switch in.Op {
	case w.LocalGet:
		if in.N == plaincall.SP {
			l.stack = append(l.stack, l.sp)
		} else {
			l.add(in.Op, in.N, nil, l.f.variables[in.N:][:1])
		}
	case w.LocalSet, w.LocalTee:
		l.confused = l.confused || in.N == plaincall.SP
		if set := l.add(w.LocalSet, in.N, l.pop(1), ""); in.Op == w.LocalTee {
			l.stack = append(l.stack, set.Args[0])
		}
	case w.GlobalGet:
		l.add(in.Op, in.N, nil, l.module.Globals[in.N:][:1])
	case w.GlobalSet:
		l.add(in.Op, in.N, l.pop(1), "")
	case w.Drop:
		l.pop(1)
	case w.Select:
		args := l.pop(3)
		l.add(in.Op, 0, args, args[0].Type)
	case w.Return, w.Unreachable:
		l.add(in.Op, 0, nil, "")
	case w.CallIndirect:
		args := l.pop(2)
		l.confused = l.confused || args[0] != l.sp
		l.add(in.Op, in.N, args[1:], "")
	case w.Call:
		callee := l.module.Funcs[in.N]
		switch args := l.pop(len(callee.Params)); {
		case l.frames[callee] == 0:
			l.add(in.Op, in.N, args, callee.Results)
		case args[0] == l.sp:
			l.add(GoCall, in.N, nil, "")
		default:
			sum := args[0]
			l.confused = l.confused || sum.Op != w.I32Add || sum.Args[0] != l.sp || sum.Args[1].N != l.f.Frame
			l.add(TailCall, in.N, nil, "")
		}
	default:
		signature, known := in.Op.Signature()
		l.confused = l.confused || !known
		v := l.add(in.Op, in.N, l.pop(len(signature.Params)), signature.Results)
		v.Direct = (in.Op.IsLoad() || in.Op.IsStore()) && v.Args[0] == l.sp
	}
}

// removeVariables replaces each read of a variable by what was last assigned, as in Braun and others,
// "Simple and Efficient Construction of Static Single Assignment Form" (2013).
func (f *Func) removeVariables() {
	type place struct {
		block    *Block
		variable int64
	}
	atEnd, atStart := map[place]*Value{}, map[place]*Value{}
	var early []place
	var earlyReads []*Value
	for _, b := range f.Blocks {
		b.Values = slices.DeleteFunc(b.Values, func(v *Value) bool {
			switch p := (place{b, v.N}); {
			case v.Op == w.LocalSet:
				atEnd[p] = v.Args[0]
			case v.Op != w.LocalGet:
				return false
			case atEnd[p] != nil:
				v.Replace(atEnd[p])
			default:
				early, earlyReads = append(early, p), append(earlyReads, v)
			}
			return true
		})
	}
	var entering, leaving func(p place) *Value
	leaving = func(p place) *Value {
		if v := atEnd[p]; v != nil {
			return v
		}
		return entering(p)
	}
	entering = func(p place) *Value {
		if v := atStart[p]; v != nil {
			return v
		}
		valueType := f.variables[p.variable:][:1]
		switch len(p.block.Prev) {
		case 0:
			return Const(valueType, 0)
		case 1:
			atStart[p] = leaving(place{p.block.Prev[0], p.variable})
		default:
			phi := &Value{Op: Phi, Type: valueType}
			atStart[p], p.block.Phis = phi, append(p.block.Phis, phi)
			for _, prev := range p.block.Prev {
				phi.Args = append(phi.Args, leaving(place{prev, p.variable}))
			}
		}
		return atStart[p]
	}
	for i, v := range earlyReads {
		v.Replace(entering(early[i]))
	}
	f.variables = ""
}
