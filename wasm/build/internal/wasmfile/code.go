package wasmfile

import (
	"fmt"
	"strings"
)

// Instr is an instruction.
type Instr struct {
	Op Op
	// N is its index, depth, block type, constant or offset. A float constant is its bits.
	N int64
	// Depths are the targets of a br_table, with the default last.
	Depths []int
	// vector holds a vector instruction's bytes after the prefix. Only generated kernels have them.
	vector []byte
}

// I makes an instruction, with its N if it has one.
func I(op Op, n ...int64) Instr {
	if len(n) == 0 {
		return Instr{Op: op}
	}
	return Instr{Op: op, N: n[0]}
}

// VectorAccess says whether the instruction loads or stores a vector or a lane, and whether a vector lies above its address on the stack.
func (in Instr) VectorAccess() (isAccess, hasVectorOperand bool) {
	if in.Op != vectorPrefix {
		return false, false
	}
	const store, firstOfLane, lastOfLane = 0x0b, 0x54, 0x5b
	op := int(in.vector[0]) // The first byte of a longer opcode is above all of these.
	return isVectorAccess(op), op == store || firstOfLane <= op && op <= lastOfLane
}

func isVectorAccess(op int) bool { return op <= 0x0b || 0x54 <= op && op <= 0x5d }

// Code is a function's body.
type Code struct {
	Locals string  // value types, after the parameters
	Instrs []Instr // with the last End
}

// EmptyBlock is the type of a block that leaves no value.
const EmptyBlock = 0x40

const maxLocals = 50_000 // as in browsers

// Decode reads f's body.
func (f *Func) Decode() (Code, error) {
	var code Code
	ok := true
	r := reader{f.Body, &ok}
	for n := r.number(); n > 0 && ok; n-- {
		if count := r.number(); r.require(len(code.Locals)+count <= maxLocals) {
			code.Locals += strings.Repeat(string(r.bytes(1)), count)
		}
	}
	code.Instrs = make([]Instr, 0, len(f.Body)/2)
	for r.more() {
		in, known := r.instr()
		if !known {
			return Code{}, fmt.Errorf("%s has the unknown instruction %#x", f.Name, in.Op)
		}
		code.Instrs = append(code.Instrs, in)
	}
	if !ok {
		return Code{}, fmt.Errorf("%s: %w", f.Name, ErrMalformed)
	}
	return code, nil
}

func (r *reader) instr() (in Instr, known bool) {
	if in.Op = Op(r.byte()); in.Op == miscPrefix {
		in.Op = miscPrefix<<8 | Op(r.byte())
	}
	switch op := in.Op; {
	case op.hasIndex():
		in.N = int64(r.number())
	case op == I32Const, op == I64Const:
		in.N = r.signed()
	case op == F32Const, op == F64Const:
		for i, b := range r.bytes(op.floatSize()) {
			in.N |= int64(b) << (8 * i)
		}
	case op.IsLoad(), op.IsStore():
		r.number() // the alignment is a hint that engines ignore
		in.N = int64(r.number())
	case op == BrTable:
		for n := r.number() + 1; n > 0 && *r.ok; n-- {
			in.Depths = append(in.Depths, r.number())
		}
	case op == vectorPrefix:
		start := r.data
		r.skipVector()
		in.vector = start[:len(start)-len(r.data)]
	default:
		if _, known := op.Signature(); !known && !op.isBare() {
			return in, false
		}
	}
	r.expect(make([]byte, in.Op.reservedZeros())...)
	return in, true
}

func (r *reader) skipVector() {
	op := r.number()
	hasLane := 0x15 <= op && op <= 0x22 || 0x54 <= op && op <= 0x5b
	if isVectorAccess(op) {
		r.number()
		r.number()
	}
	if isConstOrShuffle := op == 0x0c || op == 0x0d; isConstOrShuffle {
		r.bytes(16)
	}
	if hasLane {
		r.byte()
	}
}

// Encode returns a function's body.
func (c Code) Encode() []byte {
	var locals vector
	for rest := c.Locals; rest != ""; {
		count := 1
		for count < len(rest) && rest[count] == rest[0] {
			count++
		}
		locals.add(number(nil, count), []byte{rest[0]})
		rest = rest[count:]
	}
	body := locals.encode()
	for _, in := range c.Instrs {
		body = in.appendTo(body)
	}
	return body
}

func (in Instr) appendTo(out []byte) []byte {
	if in.Op>>8 != 0 {
		out = append(out, miscPrefix)
	}
	out = append(out, byte(in.Op))
	switch op := in.Op; {
	case op.hasIndex():
		out = number(out, int(in.N))
	case op == I32Const, op == I64Const:
		out = signed(out, in.N)
	case op == F32Const, op == F64Const:
		for i := range op.floatSize() {
			out = append(out, byte(in.N>>(8*i)))
		}
	case op.IsLoad(), op.IsStore():
		out = number(append(out, 0), int(in.N)) // one alignment for all compresses best
	case op == BrTable:
		out = number(out, len(in.Depths)-1)
		for _, depth := range in.Depths {
			out = number(out, depth)
		}
	}
	return append(append(out, in.vector...), make([]byte, in.Op.reservedZeros())...)
}
