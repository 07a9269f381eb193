// Package link puts generated functions into a module that Go has built.
package link

import (
	"regexp"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/build/internal/emit"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Kernel is a generated function that Go code calls through a stub of the same name in Package.
// Each of the stub's parameters, and its result if it has one, is a pointer or an int.
type Kernel struct {
	Package string
	*emit.Func
}

// Go's linker writes these characters as "_" in the name section.
var unusualCharacter = regexp.MustCompile(`[^\w.]`)

// Link makes each stub call its kernel. A kernel that the program never calls has no stub, and is left out.
func Link(m *w.Module, kernels []Kernel) {
	index := map[*emit.Func]int{}
	for _, kernel := range kernels {
		if stub := m.Func(unusualCharacter.ReplaceAllString(kernel.Package+"."+kernel.Name, "_")); stub != nil {
			add(m, kernel.Func, index)
			stub.Body = bridge(kernel.Func, index[kernel.Func]).Encode()
		}
	}
}

// Standalone returns a module that exports the kernels and a memory, so that tests can call them directly.
func Standalone(kernels []Kernel, memoryPages int) []byte {
	m, index := &w.Module{MemoryPages: memoryPages}, map[*emit.Func]int{}
	for _, kernel := range kernels {
		add(m, kernel.Func, index)
		m.Exports = append(m.Exports, w.Export{Name: kernel.Name, Func: m.Funcs[index[kernel.Func]]})
	}
	return m.Encode(true)
}

// add appends f and all that it calls, each once. No existing function's index changes.
func add(m *w.Module, f *emit.Func, index map[*emit.Func]int) {
	if _, done := index[f]; done {
		return
	}
	for _, callee := range f.Callees() {
		add(m, callee, index)
	}
	added := &w.Func{Name: "generated." + f.Name, Body: f.Body(index)}
	if added.Params = strings.Repeat(w.I32, f.Params); f.HasResult {
		added.Results = w.I32
	}
	index[f], m.Funcs = len(m.Funcs), append(m.Funcs, added)
}

// bridge is written as Go's assembler would write it, so that later passes take it for any other function.
// Global 0 is the stack pointer, which points at the return address. Arguments and then results follow,
// 8 bytes each. The callee pops the return address, and returns 0 unless it is unwinding.
func bridge(kernel *emit.Func, index int) w.Code {
	const slot = 8
	sp := w.I(w.LocalGet, 1)
	code := []w.Instr{w.I(w.GlobalGet, 0), w.I(w.LocalSet, 1)}
	if kernel.HasResult {
		code = append(code, sp)
	}
	for i := range int64(kernel.Params) {
		code = append(code, sp, w.I(w.I64Load, slot*(1+i)), w.I(w.I32WrapI64))
	}
	code = append(code, w.I(w.Call, int64(index)), w.I(w.GlobalGet, 0), w.I(w.LocalSet, 1))
	if kernel.HasResult {
		code = append(code, w.I(w.I64ExtendI32S), w.I(w.I64Store, slot*int64(1+kernel.Params)))
	}
	return w.Code{Locals: w.I32, Instrs: append(code,
		sp, w.I(w.I32Const, slot), w.I(w.I32Add), w.I(w.LocalTee, 1), w.I(w.GlobalSet, 0), w.I(w.I32Const, 0), w.I(w.Return), w.I(w.End))}
}
