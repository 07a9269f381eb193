//go:build !purego

package avx2

// HashLanes is how many hashes run at once.
const HashLanes = 8

// Words is one word of each hash.
type Words [HashLanes]uint32

// Hashes is eight SHA-256 hashes.
type Hashes struct {
	Schedule [64]Words // the first 16 are the first block
	Digests  [8]Words
}

// Run hashes the first block, and then, unless it is nil, a second that all lanes share, as sha2.Schedule256 expands it.
func (h *Hashes) Run(secondBlock *[64]uint32) { hash(&h.Digests, &h.Schedule, secondBlock) }

//go:noescape
func hash(digests *[8]Words, schedule *[64]Words, secondBlock *[64]uint32)
