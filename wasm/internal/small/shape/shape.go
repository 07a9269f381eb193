// Package shape checks that a text has the same shape as one seen before, and
// decodes the base64 in it, in one pass. A server writes thousands of events that
// differ only in their values, so this takes the place of parsing nearly all of them.
package shape

import "bytes"

// Slack is how many bytes Fit may read past the text, and write past what it decodes.
const Slack = 16

// A block is 16 base64 digits, which make 12 bytes. The generated kernel relies on its layout.
type block struct {
	// skip is 0xff for each digit that is padding or lies past the base64, and otherwise 0.
	skip [16]byte
	// The decoded bytes must equal want wherever mask is 0xff. Elsewhere both are 0.
	mask, want [16]byte
	// at is the offset of the digits in the text.
	at uint32
	_  [12]byte
}

const blockDigits, blockBytes = 16, 12

// Shape is a text of fixed length in which each byte has a range. No byte may be a backslash.
type Shape struct {
	// low and high are as long as the text. They are each byte's least and greatest value.
	low, high []byte
	// blocks are the base64 to decode. Block i fills blockBytes bytes, from i × blockBytes.
	blocks []block
}

// Reset makes the shape accept only sample, which must be ASCII and at least 16 bytes long.
func (s *Shape) Reset(sample []byte) {
	s.low = append(s.low[:0], sample...)
	s.high = append(s.high[:0], sample...)
	s.blocks = s.blocks[:0]
}

// Len returns the length of the text.
func (s *Shape) Len() int { return len(s.low) }

// DecodedLen returns how many bytes Fit decodes.
func (s *Shape) DecodedLen() int { return blockBytes * len(s.blocks) }

// Allow lets size bytes from at be anything from low to high, which must be ASCII.
func (s *Shape) Allow(at, size int, low, high byte) {
	for i := at; i < at+size; i++ {
		s.low[i] = low
		s.high[i] = high
	}
}

// Decode has Fit decode the sample's base64 digits at this place, and returns where their bytes
// go. Those bytes must be the sample's, given as decoded, until Free says otherwise.
func (s *Shape) Decode(at int, digits, decoded []byte) (decodedAt int) {
	if padding := bytes.IndexByte(digits, '='); padding >= 0 {
		digits = digits[:padding]
	}
	decodedAt = s.DecodedLen()
	s.Allow(at, len(digits), '+', 'z') // decoding refuses what lies between these and is no digit
	for done := 0; done < len(digits); done += blockDigits {
		b := block{at: uint32(at + done)}
		for i := len(digits) - done; i < blockDigits; i++ {
			b.skip[i] = 0xff
		}
		fixed := copy(b.want[:blockBytes], decoded[done/blockDigits*blockBytes:])
		for i := range fixed {
			b.mask[i] = 0xff
		}
		s.blocks = append(s.blocks, b)
	}
	return decodedAt
}

// Free lets size decoded bytes from decodedAt be anything.
func (s *Shape) Free(decodedAt, size int) {
	for i := decodedAt; i < decodedAt+size; i++ {
		b := &s.blocks[i/blockBytes]
		b.mask[i%blockBytes] = 0
		b.want[i%blockBytes] = 0
	}
}

// Fit reports whether data starts with a text of this shape, and if so fills decoded.
// It reports false unless both have Slack to spare. The shape must decode something.
func (s *Shape) Fit(data, decoded []byte) bool { return s.fit(data, decoded) }

func (s *Shape) hasSlack(data, decoded []byte) bool {
	return len(data) >= len(s.low)+Slack && len(decoded) >= s.DecodedLen()+Slack
}
