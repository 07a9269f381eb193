package plaincall

import (
	"math"
	"slices"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// A pattern is a run of instructions that Go's assembler writes (cmd/internal/obj/wasm).
type pattern []w.Instr

// anything matches any N.
const anything = math.MinInt64

// Go's locals and globals.
const goPlace, goSP, globalSP, globalG = 0, 1, 0, 2

var (
	reload = pattern{w.I(w.GlobalGet, globalSP), w.I(w.LocalSet, goSP)}
	end    = pattern{w.I(w.End)}
	leave  = pattern{w.I(w.Return)}

	stackGuard = pattern{w.I(w.LocalGet, goSP), w.I(w.GlobalGet, globalG), w.I(w.I32WrapI64), w.I(w.I32Load, 16)}
	ifBelow    = pattern{w.I(w.I32LeU), w.I(w.If, w.EmptyBlock)}
	smallCheck = slices.Concat(stackGuard, ifBelow)
	largeCheck = slices.Concat(stackGuard, pattern{w.I(w.I32Const, anything), w.I(w.I32Add)}, ifBelow)

	pushReturn   = append(moveSP(w.I32Sub, ReturnSlot), w.I(w.LocalGet, goSP), w.I(w.I64Const, anything), w.I(w.I64Store, 0))
	directCall   = append(pattern{w.I(w.I32Const, 0), w.I(w.Call, anything)}, reload...)
	indirectCall = append(pattern{
		w.I(w.I64Const, 16), w.I(w.I64ShrU), w.I(w.I32WrapI64), w.I(w.LocalSet, goPlace), w.I(w.I32Const, 0), w.I(w.LocalGet, goPlace), w.I(w.CallIndirect, 0),
	}, reload...)
	unwind     = pattern{w.I(w.BrIf, anything)}
	noUnwind   = pattern{w.I(w.If, w.EmptyBlock), w.I(w.Unreachable), w.I(w.End)}
	returnZero = pattern{w.I(w.I32Const, 0), w.I(w.Return)}
	unwindExit = pattern{w.I(w.Unreachable), w.I(w.End), w.I(w.I32Const, 1), w.I(w.End)}

	requireStart = pattern{w.I(w.GlobalGet, globalSP), w.I(w.I32Eqz), w.I(w.If, w.EmptyBlock), w.I(w.Call, anything), w.I(w.End)}
	startCall    = pattern{w.I(w.I32Const, 0), w.I(w.Call, anything), w.I(w.Drop)}
	exportCall   = pattern{
		w.I(w.GlobalGet, globalSP), w.I(w.I32Const, ReturnSlot), w.I(w.I32Sub), w.I(w.GlobalSet, globalSP),
		w.I(w.GlobalGet, globalSP), w.I(w.I64Const, anything), w.I(w.I64Store, 0), w.I(w.I32Const, 0), w.I(w.Call, anything),
		w.I(w.If, w.EmptyBlock), w.I(w.I64Const, anything), w.I(w.I64Const, 16), w.I(w.I64ShrU), w.I(w.I32WrapI64), w.I(w.Call, anything), w.I(w.End),
	}
)

func moveSP(op w.Op, by int64) pattern {
	return pattern{w.I(w.LocalGet, goSP), w.I(w.I32Const, by), w.I(op), w.I(w.LocalTee, goSP), w.I(w.GlobalSet, globalSP)}
}

func popFrame(size int64) pattern {
	if size == 0 {
		return nil
	}
	return moveSP(w.I32Add, size)
}

func (p pattern) starts(code []w.Instr) bool {
	return len(code) >= len(p) && slices.EqualFunc(p, code[:len(p)], func(want, got w.Instr) bool {
		return want.Op == got.Op && (want.N == got.N || want.N == anything)
	})
}

type cursor struct {
	rest []w.Instr
	// Of the last take: whether it matched, and what stood for each anything.
	taken bool
	found []int64
}

// take passes over the patterns, if they all come next.
func (c *cursor) take(patterns ...pattern) bool {
	rest := c.rest
	c.taken, c.found = false, c.found[:0]
	for _, p := range patterns {
		if !p.starts(rest) {
			return false
		}
		for i, want := range p {
			if want.N == anything {
				c.found = append(c.found, rest[i].N)
			}
		}
		rest = rest[len(p):]
	}
	c.rest, c.taken = rest, true
	return true
}

func (c *cursor) next() (in w.Instr) {
	in, c.rest = c.rest[0], c.rest[1:]
	return in
}
