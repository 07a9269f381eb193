// Package ssa holds a function as values that are each assigned once, simplifies it, and writes it back as compact code.
// It adds no branch and no table index, so code that takes a constant time still does.
package ssa

import (
	"slices"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Operations that WebAssembly lacks. LocalGet and LocalSet stand for variables until Func.Simplify removes those.
const (
	// Phi takes the argument that belongs to the block that control came from.
	Phi w.Op = 0x1000 + iota
	// Param is parameter N, not counting the stack pointer.
	Param
	// Frame is the I32 address N bytes into the function's frame. WideFrame is the same as an I64.
	Frame
	WideFrame
	// GoCall calls function N with the stack pointer and its arguments. TailCall gives it the caller's stack pointer.
	// CallIndirect passes the stack pointer too, and Call does not.
	GoCall
	TailCall
	// Result is result N of a GoCall, which it directly follows.
	Result
	// Trap calls function N, which never returns, if its argument is not zero.
	Trap
	same // has been replaced by its argument
)

// Value is an operation. Constants, parameters and addresses in the frame are in no block.
type Value struct {
	Op   w.Op
	N    int64 // as in an instruction
	Args []*Value
	Type string // or empty
	// Bits is how many low bits of a Param or a Result may be set.
	Bits int
	// Direct marks a load or a store that Go made from the stack pointer itself. No pointer leads to such a slot.
	Direct bool

	uses int
}

// Block is values that are computed in order.
type Block struct {
	Phis, Values []*Value
	Cond         *Value // picks the first of two in Next, unless it is zero
	Next, Prev   []*Block
}

// Func is a function that takes the stack pointer, and then Params.
type Func struct {
	Blocks  []*Block // in reverse postorder
	Params  []*Value
	Results string
	// Frame is the bytes that it takes from the stack. Its caller's frame starts there.
	Frame int64

	variables string
}

// Const returns a constant. That of a float is its bits.
func Const(valueType string, n int64) *Value {
	return &Value{Op: w.I32Const + w.Op(w.I32[0]-valueType[0]), N: n, Type: valueType}
}

// New returns a plain instruction's value.
func New(op w.Op, n int64, args ...*Value) *Value {
	signature, _ := op.Signature()
	return &Value{Op: op, N: n, Args: args, Type: signature.Results}
}

// Variable adds a variable, and returns its number.
func (f *Func) Variable(valueType string) int64 {
	f.variables += valueType
	return int64(len(f.variables) - 1)
}

// IsConst says whether v is a constant.
func (v *Value) IsConst() bool { return w.I32Const <= v.Op && v.Op <= w.F64Const }

// IsAddress says whether v is an address in the frame.
func (v *Value) IsAddress() bool { return v.Op == Frame || v.Op == WideFrame }

// Used says whether anything used v when the function was last simplified.
func (v *Value) Used() bool { return v.uses > 0 }

// Replace makes every use of v a use of other.
func (v *Value) Replace(other *Value) { *v = Value{Op: same, Args: []*Value{other}, Type: v.Type} }

func (v *Value) actual() *Value {
	for v.Op == same {
		v = v.Args[0]
	}
	return v
}

func (v *Value) reads() bool { return v.Op.IsLoad() || v.Op == w.GlobalGet || v.Op == w.MemorySize }

func (v *Value) hasEffect() bool {
	switch v.Op {
	case w.Call, w.CallIndirect, GoCall, TailCall, Trap, w.Return, w.Unreachable, w.GlobalSet, w.MemoryGrow, w.MemoryCopy, w.MemoryFill:
		return true
	}
	return v.Op.IsStore()
}

// Each visits the phis and the values of every block.
func (f *Func) Each(visit func(v *Value)) {
	for _, b := range f.Blocks {
		for _, v := range b.Phis {
			visit(v)
		}
		for _, v := range b.Values {
			visit(v)
		}
	}
}

// dropEdge removes a way on from b. With none left to choose from, b has no condition.
func (b *Block) dropEdge(way int) {
	to := b.Next[way]
	at := slices.Index(to.Prev, b)
	to.Prev = slices.Delete(to.Prev, at, at+1)
	for _, phi := range to.Phis {
		if phi.Op == Phi {
			phi.Args = slices.Delete(phi.Args, at, at+1)
		}
	}
	b.Next, b.Cond = slices.Delete(b.Next, way, way+1), nil
}

// Set is a set of small numbers.
type Set []uint64

// NewSet returns an empty set with room for the numbers below size.
func NewSet(size int) Set { return make(Set, (size+63)/64) }

// Has says whether n is in the set.
func (s Set) Has(n int) bool { return s[n/64]>>(n%64)&1 != 0 }

// Put adds n, or removes it.
func (s Set) Put(n int, in bool) {
	if s[n/64] &^= 1 << (n % 64); in {
		s[n/64] |= 1 << (n % 64)
	}
}

// Add adds all of other, and says whether any was new.
func (s Set) Add(other Set) (grew bool) {
	for i, word := range other {
		grew, s[i] = grew || word&^s[i] != 0, s[i]|word
	}
	return grew
}
