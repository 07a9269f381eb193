// Package plaincall replaces Go's calling convention, which is made for switching goroutines, with plain calls.
//
// In Go's, a function takes a point to resume at, returns whether it is unwinding, and finds the stack pointer in a
// global. Afterwards it takes its caller's stack pointer and returns nothing. Every frame keeps its layout.
package plaincall

import (
	"fmt"
	"slices"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Signature is that of a rewritten function.
var Signature = w.Signature{Params: w.I32}

var goSignature = w.Signature{Params: w.I32, Results: w.I32}

// The first two locals of a rewritten function. Go has them the other way round.
const (
	// SP is the stack pointer. A function starts by subtracting its frame and ReturnSlot.
	SP = 0
	// Place is where to go on in the function.
	Place = 1
)

// ReturnSlot is the gap between a frame and its arguments, where Go kept the return address.
const ReturnSlot = 8

// PrologueSize is how many instructions a rewritten function takes to make its frame.
const PrologueSize = 4

// Rewrite converts every function of a module that has no dead code. It returns those that Go compiled,
// with the bytes of stack that each takes. They have no stack checks until Guard adds some.
func Rewrite(m *w.Module) (frames map[*w.Func]int64, _ error) {
	p := pass{module: m, frames: map[*w.Func]int64{}, plainType: int64(len(m.Types))}
	m.Types = append(m.Types, Signature)
	codes := make([]w.Code, len(m.Funcs))
	for i, f := range m.Funcs {
		if f.Import != nil {
			continue
		}
		var err error
		if codes[i], err = f.Decode(); err != nil {
			return nil, err
		}
		if f.Signature == goSignature && reload.starts(codes[i].Instrs) {
			p.frames[f] = ReturnSlot
		}
	}
	for i, f := range m.Funcs {
		if f.Import != nil {
			continue
		}
		rewrite := p.helper
		if unneeded[f.Name] {
			delete(p.frames, f)
			f.Body = w.Code{Instrs: []w.Instr{w.I(w.Unreachable), w.I(w.End)}}.Encode()
			continue
		} else if p.isGo(int64(i)) {
			rewrite, f.Signature = p.function, Signature
		} else if slices.ContainsFunc(m.Exports, func(e w.Export) bool { return e.Func == f }) {
			rewrite = p.export
		}
		var err error
		if codes[i].Instrs, err = rewrite(f, codes[i].Instrs); err != nil {
			return nil, fmt.Errorf("plaincall: %s %w", f.Name, err)
		}
		f.Body = codes[i].Encode()
	}
	return p.frames, nil
}

// unneeded are called only by the code that this pass removes.
var unneeded = map[string]bool{"runtime.morestack": true, "runtime.morestack_noctxt": true, "runtime.notInitialized": true, "wasm_pc_f_loop_export": true}

type pass struct {
	module    *w.Module
	frames    map[*w.Func]int64
	plainType int64
}

func (p *pass) isGo(index int64) bool { return p.frames[p.module.Funcs[index]] != 0 }

func unknown(what string) error {
	return fmt.Errorf("%s in a way that compiled Go does not. Keep the core from reaching it, or teach this pass", what)
}

// function rewrites one that follows Go's convention.
func (p *pass) function(f *w.Func, code []w.Instr) ([]w.Instr, error) {
	code = code[len(reload):]
	if tail := len(code) - len(unwindExit); tail > 0 && code[0].Op == w.Block && unwindExit.starts(code[tail:]) {
		code = append(code[1:tail:tail], w.I(w.Unreachable), w.I(w.End))
	}
	sp := w.I(w.LocalGet, SP)
	out := []w.Instr{sp, w.I(w.I32Const), w.I(w.I32Sub), w.I(w.LocalSet, SP)}
	var frame int64
	for c := (cursor{rest: code}); len(c.rest) > 0; {
		switch {
		case c.take(smallCheck, pushReturn, directCall, unwind, end), c.take(largeCheck, pushReturn, directCall, unwind, end):
		case c.take(pushReturn, directCall, unwind), c.take(pushReturn, directCall, noUnwind):
			if !p.isGo(c.found[1]) {
				return nil, unknown("calls " + p.module.Funcs[c.found[1]].Name)
			}
			out = append(out, sp, w.I(w.Call, c.found[1]))
		case c.take(pushReturn, indirectCall, unwind):
			out = append(out, w.I(w.I64Const, 16), w.I(w.I64ShrU), w.I(w.I32WrapI64), w.I(w.LocalSet, Place), sp, w.I(w.LocalGet, Place), w.I(w.CallIndirect, p.plainType))
		case frame == 0 && c.take(moveSP(w.I32Sub, anything)):
			frame = c.found[0]
		case c.take(popFrame(frame), moveSP(w.I32Add, ReturnSlot), returnZero):
			out = append(out, w.I(w.Return))
		case c.take(popFrame(frame), directCall, leave) && p.isGo(c.found[0]):
			out = append(out, sp, w.I(w.I32Const, frame+ReturnSlot), w.I(w.I32Add), w.I(w.Call, c.found[0]), w.I(w.Return))
		case c.taken:
			return nil, unknown("leaves")
		case c.take(pattern{w.I(w.Call, anything)}, reload) && !p.isGo(c.found[0]):
			out = append(out, w.I(w.Call, c.found[0]))
		case c.taken:
			return nil, unknown("makes a call")
		default:
			in := c.next()
			if usesConvention(in) || in.Op == w.Return || (in.Op == w.LocalSet || in.Op == w.LocalTee) && in.N == goSP {
				return nil, unknown("uses the stack")
			}
			if w.LocalGet <= in.Op && in.Op <= w.LocalTee && in.N <= goSP {
				in.N = goSP - in.N
			}
			out = append(out, in)
		}
	}
	p.frames[f] += frame
	out[1].N = p.frames[f]
	return out, nil
}

func usesConvention(in w.Instr) bool {
	return in.Op == w.Call || in.Op == w.CallIndirect || (in.Op == w.GlobalGet || in.Op == w.GlobalSet) && in.N == globalSP
}

// export rewrites the wrapper that moves a host's arguments to the stack. Only wrappers still use the global.
func (p *pass) export(_ *w.Func, code []w.Instr) (out []w.Instr, _ error) {
	sp := w.I(w.GlobalGet, globalSP)
	for c := (cursor{rest: code}); len(c.rest) > 0; {
		switch {
		case c.take(requireStart):
			out = append(out, sp, w.I(w.I32Eqz), w.I(w.If, w.EmptyBlock), w.I(w.Unreachable), w.I(w.End))
		case c.take(exportCall):
			out = append(out, sp, w.I(w.Call, c.found[1]))
		case c.take(startCall):
			out = append(out, sp, w.I(w.Call, c.found[0]))
		default:
			in := c.next()
			if in.Op == w.Call || in.Op == w.CallIndirect {
				return nil, unknown("makes a call")
			}
			out = append(out, in)
		}
	}
	return out, nil
}

// helper checks a function that has a convention of its own, such as a kernel. It must keep out of Go's.
func (p *pass) helper(_ *w.Func, code []w.Instr) ([]w.Instr, error) {
	for _, in := range code {
		if usesConvention(in) && (in.Op != w.Call || p.isGo(in.N)) {
			return nil, unknown("uses the stack")
		}
	}
	return code, nil
}
