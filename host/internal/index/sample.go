package index

import (
	"math/rand/v2"

	"github.com/stealthscan/stealthscan/internal/span"
)

// sampleBlocks is about how many blocks a sample has. A source gives a block of neighbouring ledgers for the price of one request.
const sampleBlocks = 100

// Sample picks so many ledgers of a set at random, or all of them for a count of zero.
func Sample(set span.Set, count uint32) span.Set { return sample(set, count, rand.Uint32N) }

// sample cuts the set into blocks of one size, and picks blocks until it has enough.
func sample(set span.Set, count uint32, randomBelow func(uint32) uint32) span.Set {
	total := set.Len()
	if count == 0 || count >= total {
		return set
	}
	blockSize := (count + sampleBlocks - 1) / sampleBlocks
	blocks := (total + blockSize - 1) / blockSize

	var picked span.Set
	isPicked := map[uint32]bool{}
	for count > 0 {
		block := randomBelow(blocks)
		if isPicked[block] {
			continue
		}
		isPicked[block] = true
		ledgers := ledgersAt(set, block*blockSize, min(blockSize, count))
		picked = picked.Plus(ledgers)
		count -= ledgers.Len()
	}
	return picked
}

// ledgersAt skips some ledgers of a set, and returns at most count of those that follow.
func ledgersAt(set span.Set, skip, count uint32) span.Set {
	var ledgers span.Set
	for _, s := range set {
		skipped := min(skip, s.Len())
		skip -= skipped
		s.From += skipped

		taken := span.OldestFirst.Take(s, count)
		count -= taken.Len()
		ledgers = span.Append(ledgers, taken)
	}
	return ledgers
}
