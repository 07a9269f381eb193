package emit

import "slices"

// Func is a function whose parameters, and result if it has one, are I32.
type Func struct {
	Name      string
	Params    int
	HasResult bool

	locals []Kind
	code   []byte
	calls  []call
}

// A call's index goes into the code at offset, once the linker has chosen it.
type call struct {
	offset int
	callee *Func
}

// NewFunc starts a function, and sets each of params to a parameter. Parameters are variables.
func NewFunc(name string, params ...*Value) *Func {
	for i, param := range params {
		*param = local(I32, i)
	}
	return &Func{Name: name, Params: len(params)}
}

const localGet, localSet = 0x20, 0x21

func local(kind Kind, index int) Value { return Value{kind, unsigned([]byte{localGet}, index)} }

// Let evaluates v here, into a new variable.
func (f *Func) Let(v Value) Value {
	variable := local(v.Kind, f.Params+len(f.locals))
	f.locals = append(f.locals, v.Kind)
	f.Set(variable, v)
	return variable
}

// Set assigns to a variable.
func (f *Func) Set(variable, v Value) {
	isVariable := variable.code[0] == localGet && slices.IndexFunc(variable.code[1:], func(b byte) bool { return b < 0x80 }) == len(variable.code)-2
	if !isVariable || variable.Kind != v.Kind {
		panic("emit: " + f.Name + " assigns to an expression, or to a variable of another kind")
	}
	f.Do(Op(v.Kind, localSet, v).With(variable.code[1:]...))
}

// Do appends an instruction that leaves no value.
func (f *Func) Do(statement Value) { f.code = append(f.code, statement.code...) }

// Store writes v at address+offset, which need not be aligned.
func (f *Func) Store(address Value, offset int, v Value) {
	f.Do(Access(v.Kind, opcodes{0x36, 0x37, SIMD + 0x0b, SIMD + 0x0b, SIMD + 0x0b}.of(v.Kind), offset, address, v))
}

// Store32 writes the first 32 bits of v.
func (f *Func) Store32(address Value, offset int, v Value) {
	if v.Kind > I64 {
		v = Op(I32, SIMD+0x1b, v).With(0)
	}
	f.Do(Access(v.Kind, opcodes{0x36, 0x3e}.of(v.Kind), offset, address, v))
}

// Copy copies size bytes. The engine makes a call of this, so it is not for a hot loop.
func (f *Func) Copy(to, from, size Value) { f.Do(Op(I32, 0xfc, to, from, size).With(10, 0, 0)) }

// Zero clears size bytes, in the same way.
func (f *Func) Zero(address, size Value) { f.Do(Op(I32, 0xfc, address, Int(0), size).With(11, 0)) }

// Call calls callee. Its result, if it has one, goes into the variable returned.
func (f *Func) Call(callee *Func, args ...Value) Value {
	if len(args) != callee.Params {
		panic("emit: " + f.Name + " calls " + callee.Name + " with the wrong number of arguments")
	}
	f.Do(Op(I32, 0x10, args...))
	f.calls = append(f.calls, call{len(f.code), callee})
	if !callee.HasResult {
		return Value{}
	}
	return f.Let(Value{Kind: I32}) // the result is already on the stack
}

// Return leaves the function with a result. If any path does, the last statement must too.
func (f *Func) Return(result Value) {
	f.HasResult = true
	f.Do(Op(I32, 0x0f, result))
}

const emptyBlock, end = 0x40, 0x0b

// Loop runs body once, and again while the I32 that it returns is not zero.
func (f *Func) Loop(body func() (again Value)) {
	f.code = append(f.code, 0x03, emptyBlock)
	f.Do(Op(I32, 0x0d, body()).With(0, end))
}

// Repeat runs body count times, which must be at least once.
func (f *Func) Repeat(count Value, body func()) {
	left := f.Let(count)
	f.Loop(func() Value {
		body()
		f.Advance(left, -1)
		return left
	})
}

// Advance adds a constant to an I32 variable.
func (f *Func) Advance(variable Value, n int) { f.Set(variable, variable.Plus(n)) }

// If runs body when condition is not zero.
func (f *Func) If(condition Value, body func()) {
	f.Do(Op(I32, 0x04, condition).With(emptyBlock))
	body()
	f.code = append(f.code, end)
}

// Callees returns the functions that f calls, in order, with repeats.
func (f *Func) Callees() []*Func {
	callees := make([]*Func, len(f.calls))
	for i, c := range f.calls {
		callees[i] = c.callee
	}
	return callees
}

// Type returns the function's entry for a type section.
func (f *Func) Type() []byte {
	entry := append(unsigned([]byte{0x60}, f.Params), slices.Repeat([]byte{I32.valueType()}, f.Params)...)
	if f.HasResult {
		return append(entry, 1, I32.valueType())
	}
	return append(entry, 0)
}

// Body returns the function's locals and code, given the index of each function that it calls.
func (f *Func) Body(index map[*Func]int) []byte {
	body := unsigned(nil, len(f.locals))
	for _, kind := range f.locals {
		body = append(body, 1, kind.valueType())
	}
	done := 0
	for _, c := range f.calls {
		body = unsigned(append(body, f.code[done:c.offset]...), index[c.callee])
		done = c.offset
	}
	return append(append(body, f.code[done:]...), end)
}
