package kernel

import "encoding/binary"

// pair is two field elements in the generated kernels' layout: ten limbs of 26
// and 25 bits in turn, with a lane for each element.
type pair [10][2]uint32

const mask51 = 1<<51 - 1

// setLane reads a little-endian number, without its top bit. It need not be below p.
func (p *pair) setLane(lane int, bytes *[32]byte) {
	word := func(offset int) uint64 { return binary.LittleEndian.Uint64(bytes[offset:]) }
	for i, limb := range [5]uint64{word(0), word(6) >> 3, word(12) >> 6, word(19) >> 1, word(24) >> 12} {
		p[2*i][lane], p[2*i+1][lane] = uint32(limb&(1<<26-1)), uint32(limb&mask51>>26)
	}
}

// reduced returns a lane's value modulo p, as little-endian words. The lane may be as large as a difference.
func (p *pair) reduced(lane int) (w0, w1, w2, w3 uint64) {
	lane &= 1
	l0 := uint64(p[0][lane]) + uint64(p[1][lane])<<26
	l1 := uint64(p[2][lane]) + uint64(p[3][lane])<<26
	l2 := uint64(p[4][lane]) + uint64(p[5][lane])<<26
	l3 := uint64(p[6][lane]) + uint64(p[7][lane])<<26
	l4 := uint64(p[8][lane]) + uint64(p[9][lane])<<26

	// Folding the top bits leaves less than 2p. Adding 19 then carries out of bit 255 just if that is p or more.
	l0, l4 = l0+19*(l4>>51), l4&mask51
	l0 += 19 * ((l4 + (l3+(l2+(l1+(l0+19)>>51)>>51)>>51)>>51) >> 51)
	l1, l0 = l1+l0>>51, l0&mask51
	l2, l1 = l2+l1>>51, l1&mask51
	l3, l2 = l3+l2>>51, l2&mask51
	l4, l3 = (l4+l3>>51)&mask51, l3&mask51
	return l0 | l1<<51, l1>>13 | l2<<38, l2>>26 | l3<<25, l3>>39 | l4<<12
}

// encode writes a lane's canonical encoding.
func (p *pair) encode(lane int, out *[32]byte) {
	w0, w1, w2, w3 := p.reduced(lane)
	binary.LittleEndian.PutUint64(out[0:], w0)
	binary.LittleEndian.PutUint64(out[8:], w1)
	binary.LittleEndian.PutUint64(out[16:], w2)
	binary.LittleEndian.PutUint64(out[24:], w3)
}

// isZero returns 1 if a lane is 0 modulo p, and otherwise 0.
func (p *pair) isZero(lane int) uint32 {
	w0, w1, w2, w3 := p.reduced(lane)
	bits := w0 | w1 | w2 | w3
	return uint32((bits|-bits)>>63) ^ 1
}
