//go:build wasm && kernels

package kernel

import (
	"encoding/binary"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/sha2"
)

// vector holds one word of four hashes.
type vector [4]uint32

var roundConstants = func() (constants [64]uint32) {
	for i := range constants {
		constants[i] = sha2.RoundConstant256(i)
	}
	return constants
}()

// Sum256 returns the SHA-256 digest of data.
func Sum256(data []byte) [32]byte {
	state := sha2.Initial256()
	if len(data) >= 64 {
		compressBlocks(&state, &data[0], len(data)/64)
	}
	var buffer [128]byte
	tail := sha2.Pad(buffer[:], data[len(data)&^63:], len(data))
	compressBlocks(&state, &tail[0], len(tail)/64)
	return sha2.Digest256(&state)
}

// tagGroup is four records' hashes, up to the first round that depends on the recipient.
type tagGroup struct {
	_ [8]vector // the state
	_ [9]vector // words 6 to 14
}

// TagBatch holds the work on some records' public tags that all recipients share.
type TagBatch struct {
	groups   [TagBatchSize / 4]tagGroup
	schedule [64]vector
	tags     [TagBatchSize]byte
	length   int
}

// Load takes 1 to TagBatchSize records, which must not change while the batch is in use.
func (b *TagBatch) Load(records []job.Record) {
	b.length = len(b.tags[:len(records)]) // the kernel checks no bounds
	startTags(&b.groups[0], &records[0], b.length, &roundConstants)
}

// Tags returns each record's public tag for one recipient. The next call overwrites them.
func (b *TagBatch) Tags(key *TagKey) []byte {
	tags := b.tags[:b.length]
	finishTags(&tags[0], &b.groups[0], (len(tags)+3)/4, key, &b.schedule, &roundConstants)
	return tags
}

// secretHasher hashes a prefix and a shared secret, four at a time.
type secretHasher struct {
	schedule [64]vector
	states   [8]vector
	blocks   [4][64]byte
}

// hash fills states from the first four candidates, and returns as many as there were.
func (h *secretHasher) hash(prefix string, batch []Candidate) []Candidate {
	batch = batch[:min(4, len(batch))]
	for lane := range batch {
		*(*[32]byte)(h.blocks[lane][len(prefix):]) = batch[lane].Secret
	}
	hashFour(&h.states, &h.blocks, &h.schedule, &roundConstants)
	return batch
}

// pad writes all of each block but its secret.
func (h *secretHasher) pad(prefix string) {
	block := secretBlock(prefix)
	h.blocks = [4][64]byte{block, block, block, block}
}

// LegacyTags sets each LegacyTag from Secret.
func (w *Workspace) LegacyTags(batch []Candidate) {
	w.hasher.pad(LegacyTagPrefix)
	for i := 0; i < len(batch); i += 4 {
		for lane := range w.hasher.hash(LegacyTagPrefix, batch[i:]) {
			batch[i+lane].LegacyTag = byte(w.hasher.states[0][lane] >> 24)
		}
	}
}

// Offsets sets each Offset from Secret.
func (w *Workspace) Offsets(batch []Candidate) {
	w.hasher.pad(ScalarPrefix)
	for i := 0; i < len(batch); i += 4 {
		for lane := range w.hasher.hash(ScalarPrefix, batch[i:]) {
			for word := range w.hasher.states {
				binary.BigEndian.PutUint32(batch[i+lane].Offset[4*word:], w.hasher.states[word][lane])
			}
		}
	}
}
