//go:build !(wasm && kernels)

package shape

import (
	"encoding/binary"

	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// fit checks each byte's range, and then decodes the blocks, eight bytes at a time.
func (s *Shape) fit(data, decoded []byte) bool {
	if !s.hasSlack(data, decoded) {
		return false
	}
	low := s.low
	high := s.high[:len(low)]
	sample := data[:len(low)]
	last := len(low) - 8
	// The last word may overlap the one before it, so that no bytes are left over.
	fits := within(word(sample[last:]), word(low[last:]), word(high[last:]))
	for at := 0; at < last; at += 8 {
		fits &= within(word(sample[at:at+8]), word(low[at:at+8]), word(high[at:at+8]))
	}
	if fits&highs != highs {
		return false
	}
	var wrong uint64
	for i := range s.blocks {
		b := &s.blocks[i]
		digits := (*[blockDigits]byte)(data[b.at:])
		out := (*[16]byte)(decoded[i*blockBytes:])
		first, invalidFirst := text.DecodeBase64Word(orZeroDigit(word(digits[:]), word(b.skip[:])))
		second, invalidSecond := text.DecodeBase64Word(orZeroDigit(word(digits[8:]), word(b.skip[8:])))
		head := first | second<<48
		tail := second >> 16
		binary.LittleEndian.PutUint64(out[:], head)
		binary.LittleEndian.PutUint64(out[8:], tail)
		wrong |= invalidFirst | invalidSecond
		wrong |= head&word(b.mask[:]) ^ word(b.want[:])
		wrong |= tail&word(b.mask[8:]) ^ word(b.want[8:])
	}
	return wrong == 0
}

// Copy32 copies 32 bytes.
func Copy32(to, from *[32]byte) { *to = *from }

// orZeroDigit replaces each skipped digit with A, which is zero in base64.
func orZeroDigit(digits, skip uint64) uint64 { return digits&^skip | ones*'A'&skip }

const ones, highs = 0x0101010101010101, 0x8080808080808080

func word(data []byte) uint64 { return binary.LittleEndian.Uint64(data) }

// within sets the top bit of each byte that is ASCII, is in its range, and is no backslash. The other bits mean nothing.
func within(data, low, high uint64) uint64 {
	// Each subtraction starts with the top bit set, and keeps it unless it has to borrow.
	notBelow := (data | highs) - low
	notAbove := (high | highs) - data
	notBackslash := ((data ^ ones*'\\') | highs) - ones
	return notBelow & notAbove & notBackslash &^ data
}
