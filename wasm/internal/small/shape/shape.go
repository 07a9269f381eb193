// Package shape checks that a text has the same shape as one seen before, and
// decodes the base64 in it, in one pass. A server writes thousands of events that
// differ only in their values, so this takes the place of parsing nearly all of them.
package shape

import "bytes"

// Slack is how many bytes Fit may read past the text, and write past what it decodes.
const Slack = 16

// A block is 16 base64 digits, which make 12 bytes. The generated kernel relies on its layout.
type block struct {
	skip       [16]byte // 0xff for what is padding or lies past the digits
	mask, want [16]byte // what the decoded bytes must be
	at         uint32
	_          [12]byte
}

const blockDigits, blockBytes = 16, 12

// Shape is a text of fixed length in which each byte has a range. No byte may be a backslash.
type Shape struct {
	low, high []byte
	blocks    []block
}

// Reset makes the shape accept only sample, which must be ASCII and at least 16 bytes long.
func (s *Shape) Reset(sample []byte) {
	s.low, s.high, s.blocks = append(s.low[:0], sample...), append(s.high[:0], sample...), s.blocks[:0]
}

// Len returns the length of the text.
func (s *Shape) Len() int { return len(s.low) }

// DecodedLen returns how many bytes Fit decodes.
func (s *Shape) DecodedLen() int { return blockBytes * len(s.blocks) }

// Allow lets size bytes from at be anything from low to high, which must be ASCII.
func (s *Shape) Allow(at, size int, low, high byte) {
	for i := at; i < at+size; i++ {
		s.low[i], s.high[i] = low, high
	}
}

// Decode has Fit decode the sample's base64 digits at this place, and returns where their bytes
// go. Those bytes must be the sample's, given as decoded, until Free says otherwise.
func (s *Shape) Decode(at int, digits, decoded []byte) (decodedAt int) {
	if padding := bytes.IndexByte(digits, '='); padding >= 0 {
		digits = digits[:padding]
	}
	decodedAt = s.DecodedLen()
	s.Allow(at, len(digits), '+', 'z')
	for done := 0; done < len(digits); done += blockDigits {
		b := block{at: uint32(at + done)}
		for i := len(digits) - done; i < blockDigits; i++ {
			b.skip[i] = 0xff
		}
		for i := range copy(b.want[:blockBytes], decoded[done/blockDigits*blockBytes:]) {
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
		b.mask[i%blockBytes], b.want[i%blockBytes] = 0, 0
	}
}

// Fit reports whether data starts with a text of this shape, and if so fills decoded.
// It reports false unless both have Slack to spare. The shape must decode something.
func (s *Shape) Fit(data, decoded []byte) bool { return s.fit(data, decoded) }

func (s *Shape) hasSlack(data, decoded []byte) bool {
	return len(data) >= len(s.low)+Slack && len(decoded) >= s.DecodedLen()+Slack
}
