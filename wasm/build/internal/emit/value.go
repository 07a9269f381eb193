// Package emit writes WebAssembly functions. A Value is an expression, and a
// Func collects statements. An operator picks its instruction from its
// operand's Kind, so one generator can serve scalars and vectors.
package emit

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// Kind is a value's type, and for a vector also how it splits into lanes.
type Kind int

// The kinds.
const (
	I32 Kind = iota
	I64
	I8x16
	I32x4
	I64x2
)

// Size returns the bytes that a value takes in memory.
func (k Kind) Size() int { return [...]int{4, 8, 16, 16, 16}[k] }

func (k Kind) valueType() byte { return [...]byte{0x7f, 0x7e, 0x7b, 0x7b, 0x7b}[k] }

// Value is an expression. It is evaluated again at each use, unless Func.Let has stored it.
type Value struct {
	Kind Kind
	code []byte
}

// SIMD marks an opcode that follows the 0xfd prefix.
const SIMD = 0xfd00

// Op applies any instruction, for those that have no method here.
func Op(result Kind, opcode int, operands ...Value) Value {
	var code []byte
	for _, operand := range operands {
		code = append(code, operand.code...)
	}
	if opcode >= SIMD {
		return Value{result, unsigned(append(code, 0xfd), opcode-SIMD)}
	}
	return Value{result, append(code, byte(opcode))}
}

// With appends immediates to the last instruction.
func (v Value) With(immediates ...byte) Value {
	return Value{v.Kind, slices.Concat(v.code, immediates)}
}

// Append appends the expression's instructions to out.
func (v Value) Append(out []byte) []byte { return append(out, v.code...) }

// As views a vector as other lanes.
func (v Value) As(kind Kind) Value { return Value{kind, v.code} }

// Const returns a constant. A vector's lanes repeat the given values in turn.
func Const(kind Kind, lanes ...int64) Value {
	switch kind {
	case I32:
		return Value{I32, signed([]byte{0x41}, int64(int32(lanes[0])))}
	case I64:
		return Value{I64, signed([]byte{0x42}, lanes[0])}
	}
	laneSize := map[Kind]int{I8x16: 1, I32x4: 4, I64x2: 8}[kind]
	var bytes []byte
	for i := range 16 / laneSize {
		bytes = append(bytes, binary.LittleEndian.AppendUint64(nil, uint64(lanes[i%len(lanes)]))[:laneSize]...)
	}
	return Op(kind, SIMD+0x0c).With(bytes...)
}

// Int returns an I32 constant.
func Int(n int) Value { return Const(I32, int64(n)) }

// opcodes lists an operator's instruction for each Kind, or 0 where there is none.
type opcodes [5]int

func (o opcodes) of(kind Kind) int {
	if o[kind] == 0 {
		panic(fmt.Sprintf("emit: operator %#x does not apply to kind %d", o, kind))
	}
	return o[kind]
}

func (v Value) binary(o opcodes, w Value) Value {
	if v.Kind != w.Kind {
		panic(fmt.Sprintf("emit: operator %#x mixes kinds %d and %d", o, v.Kind, w.Kind))
	}
	return Op(v.Kind, o.of(v.Kind), v, w)
}

// Arithmetic wraps, and works lane by lane.

func (v Value) Add(w Value) Value { return v.binary(opcodes{0x6a, 0x7c, 0xfd6e, 0xfdae, 0xfdce}, w) }
func (v Value) Sub(w Value) Value { return v.binary(opcodes{0x6b, 0x7d, 0xfd71, 0xfdb1, 0xfdd1}, w) }
func (v Value) Mul(w Value) Value { return v.binary(opcodes{0x6c, 0x7e, 0, 0xfdb5, 0xfdd5}, w) }
func (v Value) And(w Value) Value { return v.binary(opcodes{0x71, 0x83, 0xfd4e, 0xfd4e, 0xfd4e}, w) }
func (v Value) Or(w Value) Value  { return v.binary(opcodes{0x72, 0x84, 0xfd50, 0xfd50, 0xfd50}, w) }
func (v Value) Xor(w Value) Value { return v.binary(opcodes{0x73, 0x85, 0xfd51, 0xfd51, 0xfd51}, w) }

// Comparisons give 1 or 0 for an I32, and a mask in each lane of a vector. Less is unsigned.

func (v Value) Equal(w Value) Value { return v.binary(opcodes{0x46, 0, 0xfd23, 0xfd37, 0xfdd6}, w) }
func (v Value) Less(w Value) Value  { return v.binary(opcodes{0x49, 0, 0xfd26, 0xfd3a, 0}, w) }

// Plus adds a constant to an I32, such as an address.
func (v Value) Plus(n int) Value { return v.Add(Int(n)) }

// ShlBy shifts left by an I32, modulo the width of a lane. An I64 takes an I64.
func (v Value) ShlBy(count Value) Value {
	return Op(v.Kind, opcodes{0x74, 0x86, 0xfd6b, 0xfdab, 0xfdcb}.of(v.Kind), v, count)
}

// Shl shifts left.
func (v Value) Shl(n int) Value { return v.ShlBy(v.count(n)) }

// Shr shifts right, filling with zeros.
func (v Value) Shr(n int) Value {
	return Op(v.Kind, opcodes{0x76, 0x88, 0xfd6d, 0xfdad, 0xfdcd}.of(v.Kind), v, v.count(n))
}

// Sar shifts right, filling with the sign.
func (v Value) Sar(n int) Value {
	return Op(v.Kind, opcodes{0x75, 0x87, 0xfd6c, 0xfdac, 0xfdcc}.of(v.Kind), v, v.count(n))
}

// Rotr rotates a scalar right. Vectors have no such instruction.
func (v Value) Rotr(n int) Value { return v.binary(opcodes{0x78, 0x8a}, v.count(n)) }

func (v Value) count(n int) Value {
	if v.Kind == I64 {
		return Const(I64, int64(n))
	}
	return Int(n)
}

// Splat copies an I32 to four lanes.
func (v Value) Splat() Value { return Op(I32x4, SIMD+0x11, v) }

// MulLow multiplies lanes 0 and 1 of two I32x4, unsigned, into an I64x2.
func (v Value) MulLow(w Value) Value { return Op(I64x2, SIMD+0xde, v, w) }

// MulHigh is MulLow for lanes 2 and 3.
func (v Value) MulHigh(w Value) Value { return Op(I64x2, SIMD+0xdf, v, w) }

// Shuffle picks lanes from v and w, numbered on from v's first. The count of lanes gives their size.
func Shuffle(v, w Value, lanes ...int) Value {
	size := 16 / len(lanes)
	var bytes []byte
	for _, lane := range lanes {
		for i := range size {
			bytes = append(bytes, byte(lane*size+i))
		}
	}
	return Op(v.Kind, SIMD+0x0d, v, w).With(bytes...)
}

// Choose gives yes if condition is not zero. An engine may branch on it, so it is not for secrets.
func Choose(condition, yes, no Value) Value { return Op(yes.Kind, 0x1b, yes, no, condition) }

// Load reads at address+offset, which need not be aligned.
func Load(kind Kind, address Value, offset int) Value {
	return Access(kind, opcodes{0x28, 0x29, SIMD, SIMD, SIMD}.of(kind), offset, address)
}

// Load32 reads 32 bits: into an I32, an I64 (unsigned), or every lane of an I32x4.
func Load32(kind Kind, address Value, offset int) Value {
	return Access(kind, opcodes{0x28, 0x35, 0, SIMD + 0x09}.of(kind), offset, address)
}

// LoadPair reads two 32-bit lanes into both halves of an I32x4.
func LoadPair(address Value, offset int) Value { return Access(I32x4, SIMD+0x0a, offset, address) }

// Access applies any memory instruction.
func Access(result Kind, opcode, offset int, operands ...Value) Value {
	const noAlignment = 0
	return Op(result, opcode, operands...).With(unsigned([]byte{noAlignment}, offset)...)
}

// unsigned and signed append LEB128 numbers.

func unsigned(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func signed(out []byte, n int64) []byte {
	for ; n < -64 || n > 63; n >>= 7 {
		out = append(out, byte(n)|0x80)
	}
	return append(out, byte(n)&0x7f)
}
