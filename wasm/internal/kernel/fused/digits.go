package fused

import "encoding/binary"

// The shape of a table of a point's multiples. A scalar is written in signed
// digits: there is a row for each digit, and a column for each magnitude.
const (
	DigitBits = 5
	Rows      = 256/DigitBits + 1
	Columns   = 1<<(DigitBits-1) + 1
)

// The shape of Yao's method. A scalar is written in signed nibbles, and there is a bucket for each magnitude but zero.
const (
	NibbleBits = 4
	Nibbles    = 256 / NibbleBits
	Buckets    = 1 << (NibbleBits - 1)
)

// SignedDigits writes a scalar in one lane of digits, each from -16 to 15.
func SignedDigits[Lanes [2]int32 | [4]int32](digits *[Rows]Lanes, lane int, scalar *[32]byte) {
	var padded [34]byte
	copy(padded[:], scalar[:])
	var carry int32
	for i := range uint(Rows) {
		bit := i * DigitBits
		digit := int32(binary.LittleEndian.Uint16(padded[bit/8:]))>>(bit%8)&(1<<DigitBits-1) + carry
		carry = (digit + 1<<(DigitBits-1)) >> DigitBits
		digits[i][lane] = digit - carry<<DigitBits
	}
}
