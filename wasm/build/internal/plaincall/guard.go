package plaincall

import (
	"fmt"
	"slices"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Guard makes the module call overflow, which must not return, before its stack grows down past bottom.
// Only a function that is called indirectly, or that closes a cycle, has to check. It leaves room for the deepest run of those that do not.
func Guard(m *w.Module, frames map[*w.Func]int64, bottom, top int64, overflow *w.Func) error {
	g := graph{frames: frames, callees: map[*w.Func][]*w.Func{}, checks: map[*w.Func]bool{}, open: map[*w.Func]bool{}, needs: map[*w.Func]int64{}}
	for _, f := range m.Funcs {
		if _, rewritten := frames[f]; !rewritten {
			continue
		}
		code, err := f.Decode()
		if err != nil {
			return err
		}
		for _, in := range code.Instrs {
			if in.Op == w.Call {
				g.callees[f] = append(g.callees[f], m.Funcs[in.N])
			}
		}
	}
	for _, f := range m.Table {
		g.checks[f] = true
	}
	deepest := overflow
	for _, f := range m.Funcs {
		if g.need(f) > g.need(deepest) {
			deepest = f
		}
	}
	slack := g.need(deepest)
	if slack > (top-bottom)/2 {
		return fmt.Errorf("plaincall: %s and what it calls take %d bytes of a stack of %d. Move their large variables to the heap", deepest.Name, slack, top-bottom)
	}
	check := []w.Instr{
		w.I(w.LocalGet, SP), w.I(w.I32Const, bottom+slack), w.I(w.I32LtS), w.I(w.If, w.EmptyBlock),
		w.I(w.I32Const, top), w.I(w.Call, int64(slices.Index(m.Funcs, overflow))), w.I(w.End),
	}
	for _, f := range m.Funcs {
		if _, rewritten := frames[f]; rewritten && g.checks[f] {
			code, _ := f.Decode()
			code.Instrs = slices.Insert(code.Instrs, 0, check...)
			f.Body = code.Encode()
		}
	}
	return nil
}

type graph struct {
	frames       map[*w.Func]int64
	callees      map[*w.Func][]*w.Func
	checks, open map[*w.Func]bool
	needs        map[*w.Func]int64
}

// need returns the stack that a call of f takes before it next checks. It notes the functions that close a cycle.
func (g *graph) need(f *w.Func) int64 {
	if need, known := g.needs[f]; known {
		return need
	}
	g.open[f] = true
	var below int64
	for _, callee := range g.callees[f] {
		if g.open[callee] {
			g.checks[callee] = true
		} else if need := g.need(callee); !g.checks[callee] {
			below = max(below, need)
		}
	}
	g.open[f], g.needs[f] = false, g.frames[f]+below
	return g.needs[f]
}
