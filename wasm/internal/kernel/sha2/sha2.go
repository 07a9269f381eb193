// Package sha2 is SHA-256 and SHA-512 (FIPS 180-4) for the module, where the
// standard library's would add 150 KB. It exposes the steps of SHA-256 that
// the kernels compute ahead of time.
package sha2

import (
	"encoding/binary"
	"math/bits"
)

// Sum256 returns the SHA-256 digest of data.
func Sum256(data []byte) [32]byte {
	var tail [128]byte
	state := Initial256()
	whole := len(data) &^ 63
	compress256(&state, data[:whole])
	compress256(&state, Pad(tail[:], data[whole:], len(data)))
	return Digest256(&state)
}

// Digest256 encodes the last state.
func Digest256(state *[8]uint32) (digest [32]byte) {
	for i, word := range state {
		binary.BigEndian.PutUint32(digest[4*i:], word)
	}
	return digest
}

// Pad returns the last blocks of a message of total bytes that ends with rest.
// It builds them in buffer, which holds two blocks of zeros.
func Pad(buffer, rest []byte, total int) []byte {
	blockSize := len(buffer) / 2
	buffer[copy(buffer, rest)] = 0x80
	if lengthSize := blockSize / 8; len(rest) < blockSize-lengthSize {
		buffer = buffer[:blockSize]
	}
	binary.BigEndian.PutUint64(buffer[len(buffer)-8:], uint64(total)*8)
	return buffer
}

// Schedule256 expands a block into each round's word, with the round's constant added.
func Schedule256(w *[64]uint32, block []byte) {
	for i := range 16 {
		w[i] = binary.BigEndian.Uint32(block[4*i:])
	}
	for i := 16; i < 64; i++ {
		x, y := w[i-15], w[i-2]
		w[i] = w[i-16] + (rotr32(x, 7) ^ rotr32(x, 18) ^ x>>3) + w[i-7] + (rotr32(y, 17) ^ rotr32(y, 19) ^ y>>10)
	}
	for i := range w {
		w[i] += RoundConstant256(i)
	}
}

// Rounds256 returns the working variables after one round for each word of schedule.
func Rounds256(state *[8]uint32, schedule []uint32) [8]uint32 {
	a, b, c, d, e, f, g, h := state[0], state[1], state[2], state[3], state[4], state[5], state[6], state[7]
	for _, word := range schedule {
		t1 := h + (rotr32(e, 6) ^ rotr32(e, 11) ^ rotr32(e, 25)) + (g ^ e&(f^g)) + word
		t2 := (rotr32(a, 2) ^ rotr32(a, 13) ^ rotr32(a, 22)) + (b ^ (a^b)&(b^c))
		a, b, c, d, e, f, g, h = t1+t2, a, b, c, d+t1, e, f, g
	}
	return [8]uint32{a, b, c, d, e, f, g, h}
}

func compress256(state *[8]uint32, blocks []byte) {
	var schedule [64]uint32
	for ; len(blocks) > 0; blocks = blocks[64:] {
		Schedule256(&schedule, blocks)
		for i, word := range Rounds256(state, schedule[:]) {
			state[i] += word
		}
	}
}

// Sum512 returns the SHA-512 digest of data.
func Sum512(data []byte) (digest [64]byte) {
	var tail [256]byte
	state := initial512
	whole := len(data) &^ 127
	compress512(&state, data[:whole])
	compress512(&state, Pad(tail[:], data[whole:], len(data)))
	for i, word := range state {
		binary.BigEndian.PutUint64(digest[8*i:], word)
	}
	return digest
}

func compress512(state *[8]uint64, blocks []byte) {
	var w [80]uint64
	for ; len(blocks) > 0; blocks = blocks[128:] {
		for i := range 16 {
			w[i] = binary.BigEndian.Uint64(blocks[8*i:])
		}
		for i := 16; i < 80; i++ {
			x, y := w[i-15], w[i-2]
			w[i] = w[i-16] + (rotr64(x, 1) ^ rotr64(x, 8) ^ x>>7) + w[i-7] + (rotr64(y, 19) ^ rotr64(y, 61) ^ y>>6)
		}
		a, b, c, d, e, f, g, h := state[0], state[1], state[2], state[3], state[4], state[5], state[6], state[7]
		for i := range w {
			t1 := h + (rotr64(e, 14) ^ rotr64(e, 18) ^ rotr64(e, 41)) + (g ^ e&(f^g)) + round512[i] + w[i]
			t2 := (rotr64(a, 28) ^ rotr64(a, 34) ^ rotr64(a, 39)) + (b ^ (a^b)&(b^c))
			a, b, c, d, e, f, g, h = t1+t2, a, b, c, d+t1, e, f, g
		}
		for i, word := range [8]uint64{a, b, c, d, e, f, g, h} {
			state[i] += word
		}
	}
}

func rotr32(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }
func rotr64(x uint64, n int) uint64 { return bits.RotateLeft64(x, -n) }
