// Package xxh64 is the checksum of packs and stores.
package xxh64

import (
	"encoding/binary"
	"math/bits"
)

const (
	prime1 uint64 = 0x9e3779b185ebca87
	prime2 uint64 = 0xc2b2ae3d27d4eb4f
	prime3 uint64 = 0x165667b19e3779f9
	prime4 uint64 = 0x85ebca77c2b2ae63
	prime5 uint64 = 0x27d4eb2f165667c5
)

// Sum is XXH64 with seed 0. SHA-256 of a pack would cost as much as scanning it.
func Sum(data []byte) uint64 {
	sum, rest := prime5, data
	if len(rest) >= 32 {
		// The four lanes start at prime1 + prime2, prime2, 0 and −prime1. As constants, two of those would overflow.
		a, b, c, d := prime1, prime2, uint64(0), uint64(0)
		a += prime2
		d -= prime1
		for ; len(rest) >= 32; rest = rest[32:] {
			stripe := (*[32]byte)(rest)
			a = round(a, binary.LittleEndian.Uint64(stripe[0:]))
			b = round(b, binary.LittleEndian.Uint64(stripe[8:]))
			c = round(c, binary.LittleEndian.Uint64(stripe[16:]))
			d = round(d, binary.LittleEndian.Uint64(stripe[24:]))
		}
		sum = bits.RotateLeft64(a, 1) + bits.RotateLeft64(b, 7) + bits.RotateLeft64(c, 12) + bits.RotateLeft64(d, 18)
		for _, lane := range [...]uint64{a, b, c, d} {
			sum = (sum^round(0, lane))*prime1 + prime4
		}
	}
	sum += uint64(len(data))
	for ; len(rest) >= 8; rest = rest[8:] {
		sum = bits.RotateLeft64(sum^round(0, binary.LittleEndian.Uint64(rest)), 27)*prime1 + prime4
	}
	if len(rest) >= 4 {
		sum = bits.RotateLeft64(sum^(uint64(binary.LittleEndian.Uint32(rest))*prime1), 23)*prime2 + prime3
		rest = rest[4:]
	}
	for _, b := range rest {
		sum = bits.RotateLeft64(sum^(uint64(b)*prime5), 11) * prime1
	}
	sum = (sum ^ sum>>33) * prime2
	sum = (sum ^ sum>>29) * prime3
	return sum ^ sum>>32
}

func round(lane, word uint64) uint64 { return bits.RotateLeft64(lane+word*prime2, 31) * prime1 }
