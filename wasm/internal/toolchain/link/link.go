// Package link puts generated functions into a module that Go has built.
package link

import (
	"errors"
	"regexp"

	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/emit"
)

// Kernel is a generated function that Go code calls through a stub of the same name in Package.
// Each of the stub's parameters, and its result if it has one, is a pointer or an int.
type Kernel struct {
	Package string
	*emit.Func
}

// Go's linker writes these characters as "_" in the name section.
var unusualCharacter = regexp.MustCompile(`[^\w.]`)

// Link makes each stub call its kernel, merges the data segments, and drops the custom
// sections and line numbers. A kernel that the program never calls has no stub in the file, and is left out.
func Link(file []byte, kernels []Kernel, keepNames bool) ([]byte, error) {
	m, err := parse(file)
	if err != nil {
		return nil, err
	}
	if len(m.names) == 0 {
		return nil, errors.New("the module has no name section to find the stubs in: build it without -ldflags=-s")
	}
	if err := m.mergeData(keepNames); err != nil {
		return nil, err
	}
	bodyOf := map[string]int{}
	for i := range m.bodies {
		bodyOf[m.names[m.imported+i]] = i
	}
	index := map[*emit.Func]int{}
	for _, kernel := range kernels {
		if stub, ok := bodyOf[unusualCharacter.ReplaceAllString(kernel.Package+"."+kernel.Name, "_")]; ok {
			m.add(kernel.Func, index)
			m.bodies[stub] = bridge(kernel.Func).Body(index)
		}
	}
	return m.encode(keepNames), nil
}

// Standalone returns a module that exports the kernels and a memory, so that tests can call them directly.
func Standalone(kernels []Kernel, memoryPages int) []byte {
	const function, memory, noMaximum = 0, 2, 0
	m := newModule()
	m.sections[memorySection] = number([]byte{1, noMaximum}, memoryPages)
	m.push(exportSection, append(sized(nil, []byte("memory")), memory, 0))
	index := map[*emit.Func]int{}
	for _, kernel := range kernels {
		m.add(kernel.Func, index)
		m.push(exportSection, number(append(sized(nil, []byte(kernel.Name)), function), index[kernel.Func]))
	}
	return m.encode(true)
}

// add appends f and all that it calls, each once. No existing function's index changes.
func (m *module) add(f *emit.Func, index map[*emit.Func]int) {
	if _, done := index[f]; done {
		return
	}
	for _, callee := range f.Callees() {
		m.add(callee, index)
	}
	index[f] = m.imported + m.push(functionSection, number(nil, m.push(typeSection, f.Type())))
	m.names[index[f]] = "generated." + f.Name
	m.bodies = append(m.bodies, f.Body(index))
}

// bridge follows Go's calling convention. Global 0 is the stack pointer, which
// points at the return address. Arguments and then results follow, 8 bytes each.
// The callee pops the return address, and returns 0 unless it is unwinding.
func bridge(kernel *emit.Func) *emit.Func {
	const globalGet, globalSet, signExtend, slot = 0x23, 0x24, 0xac, 8
	var resumePoint emit.Value
	f := emit.NewFunc(kernel.Name, &resumePoint)
	sp := emit.Op(emit.I32, globalGet).With(0)
	args := make([]emit.Value, kernel.Params)
	for i := range args {
		args[i] = emit.Load(emit.I32, sp, slot*(1+i))
	}
	if result := f.Call(kernel, args...); kernel.HasResult {
		f.Store(sp, slot*(1+len(args)), emit.Op(emit.I64, signExtend, result))
	}
	f.Do(emit.Op(emit.I32, globalSet, sp.Plus(slot)).With(0))
	f.Return(emit.Int(0))
	return f
}
