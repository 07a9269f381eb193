package wasmfile

// Op is an opcode. One of two bytes has its prefix in the high byte.
type Op uint16

// The opcodes that the toolchain names. Signature knows the other numeric ones.
const (
	Unreachable  Op = 0x00
	Nop          Op = 0x01
	Block        Op = 0x02
	Loop         Op = 0x03
	If           Op = 0x04
	Else         Op = 0x05
	End          Op = 0x0b
	Br           Op = 0x0c
	BrIf         Op = 0x0d
	BrTable      Op = 0x0e
	Return       Op = 0x0f
	Call         Op = 0x10
	CallIndirect Op = 0x11
	Drop         Op = 0x1a
	Select       Op = 0x1b
	LocalGet     Op = 0x20
	LocalSet     Op = 0x21
	LocalTee     Op = 0x22
	GlobalGet    Op = 0x23
	GlobalSet    Op = 0x24

	I32Load    Op = 0x28
	I64Load    Op = 0x29
	F32Load    Op = 0x2a
	F64Load    Op = 0x2b
	I32Load8S  Op = 0x2c
	I32Load16S Op = 0x2e
	I64Load8S  Op = 0x30
	I64Load8U  Op = 0x31
	I64Load16S Op = 0x32
	I64Load16U Op = 0x33
	I64Load32S Op = 0x34
	I64Load32U Op = 0x35
	I32Store   Op = 0x36
	I64Store   Op = 0x37
	F32Store   Op = 0x38
	F64Store   Op = 0x39
	I64Store8  Op = 0x3c
	I64Store16 Op = 0x3d
	I64Store32 Op = 0x3e
	MemorySize Op = 0x3f
	MemoryGrow Op = 0x40
	MemoryCopy Op = 0xfc0a
	MemoryFill Op = 0xfc0b

	I32Const Op = 0x41
	I64Const Op = 0x42
	F32Const Op = 0x43
	F64Const Op = 0x44

	I32Eqz Op = 0x45
	I32Eq  Op = 0x46
	I32LtS Op = 0x48
	I32LeU Op = 0x4d
	I64Eqz Op = 0x50
	I64Eq  Op = 0x51
	I64Ne  Op = 0x52
	I64LtS Op = 0x53
	I64LtU Op = 0x54
	I64GeS Op = 0x59
	I64GeU Op = 0x5a
	F64Ge  Op = 0x66

	I32Add  Op = 0x6a
	I32Sub  Op = 0x6b
	I64Add  Op = 0x7c
	I64Sub  Op = 0x7d
	I64Mul  Op = 0x7e
	I64And  Op = 0x83
	I64Or   Op = 0x84
	I64Xor  Op = 0x85
	I64Shl  Op = 0x86
	I64ShrU Op = 0x88

	I32WrapI64    Op = 0xa7
	I64ExtendI32S Op = 0xac
	I64ExtendI32U Op = 0xad
	I64Extend8S   Op = 0xc2
	I64Extend16S  Op = 0xc3
	I64Extend32S  Op = 0xc4
)

const miscPrefix, vectorPrefix = 0xfc, 0xfd

// IsLoad says whether op reads a scalar from memory.
func (op Op) IsLoad() bool { return I32Load <= op && op <= I64Load32U }

// IsStore says whether op writes a scalar to memory.
func (op Op) IsStore() bool { return I32Store <= op && op <= I64Store32 }

// AccessSize returns how many bytes a load or a store touches.
func (op Op) AccessSize() int64 {
	return int64("48481122112244484812124"[op-I32Load] - '0')
}

// Signature returns the operands and the result of op, unless they depend on its context.
func (op Op) Signature() (_ Signature, known bool) {
	for _, row := range signatures {
		if row.first <= op && op <= row.last {
			return Signature{row.params, row.results}, true
		}
	}
	return Signature{}, false
}

var signatures = []struct {
	first, last     Op
	params, results string
}{
	{0x28, 0x28, I32, I32}, {0x29, 0x29, I32, I64}, {0x2a, 0x2a, I32, F32}, {0x2b, 0x2b, I32, F64}, {0x2c, 0x2f, I32, I32}, {0x30, 0x35, I32, I64},
	{0x36, 0x36, I32 + I32, ""}, {0x37, 0x37, I32 + I64, ""}, {0x38, 0x38, I32 + F32, ""}, {0x39, 0x39, I32 + F64, ""},
	{0x3a, 0x3b, I32 + I32, ""}, {0x3c, 0x3e, I32 + I64, ""}, {0x3f, 0x3f, "", I32}, {0x40, 0x40, I32, I32}, {0xfc0a, 0xfc0b, I32 + I32 + I32, ""},
	// Constants and comparisons
	{0x41, 0x41, "", I32}, {0x42, 0x42, "", I64}, {0x43, 0x43, "", F32}, {0x44, 0x44, "", F64},
	{0x45, 0x45, I32, I32}, {0x46, 0x4f, I32 + I32, I32}, {0x50, 0x50, I64, I32}, {0x51, 0x5a, I64 + I64, I32}, {0x5b, 0x60, F32 + F32, I32}, {0x61, 0x66, F64 + F64, I32},
	// Arithmetic
	{0x67, 0x69, I32, I32}, {0x6a, 0x78, I32 + I32, I32}, {0x79, 0x7b, I64, I64}, {0x7c, 0x8a, I64 + I64, I64},
	{0x8b, 0x91, F32, F32}, {0x92, 0x98, F32 + F32, F32}, {0x99, 0x9f, F64, F64}, {0xa0, 0xa6, F64 + F64, F64},
	// Conversions, without those that trap, which Go does not use
	{0xa7, 0xa7, I64, I32}, {0xac, 0xad, I32, I64}, {0xb2, 0xb3, I32, F32}, {0xb4, 0xb5, I64, F32}, {0xb6, 0xb6, F64, F32},
	{0xb7, 0xb8, I32, F64}, {0xb9, 0xba, I64, F64}, {0xbb, 0xbb, F32, F64},
	{0xbc, 0xbc, F32, I32}, {0xbd, 0xbd, F64, I64}, {0xbe, 0xbe, I32, F32}, {0xbf, 0xbf, I64, F64}, {0xc0, 0xc1, I32, I32}, {0xc2, 0xc4, I64, I64},
	{0xfc00, 0xfc01, F32, I32}, {0xfc02, 0xfc03, F64, I32}, {0xfc04, 0xfc05, F32, I64}, {0xfc06, 0xfc07, F64, I64},
}

func (op Op) hasIndex() bool {
	return Block <= op && op <= If || op == Br || op == BrIf || op == Call || op == CallIndirect || LocalGet <= op && op <= GlobalSet
}

func (op Op) isBare() bool {
	return op <= Nop || op == Else || op == End || op == Return || op == Drop || op == Select
}

func (op Op) floatSize() int { return 4 << (op - F32Const) }

// reservedZeros counts the indices of the one memory or table that end an instruction.
func (op Op) reservedZeros() int {
	switch op {
	case CallIndirect, MemorySize, MemoryGrow, MemoryFill:
		return 1
	case MemoryCopy:
		return 2
	}
	return 0
}

// Opposite returns the comparison of integers that holds when op does not.
func (op Op) Opposite() (_ Op, known bool) {
	// From eq on they are eq, ne, lt, gt, le and ge, the last four each signed and then unsigned.
	opposites := [...]Op{1, 0, 8, 9, 6, 7, 4, 5, 2, 3}
	for _, eq := range []Op{I32Eq, I64Eq} {
		if eq <= op && op < eq+Op(len(opposites)) {
			return eq + opposites[op-eq], true
		}
	}
	return 0, false
}
