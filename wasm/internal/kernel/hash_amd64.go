//go:build !purego

package kernel

import (
	"encoding/binary"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/avx2"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
)

// The words of a public tag's first block that hold R. The last also holds V's first byte.
const firstRecordWord, recordWords = len(PublicTagPrefix) / 4, 9

// TagBatch holds the work on some records' public tags that all recipients share.
type TagBatch struct {
	plainTagBatch
	vectors *tagVectors
}

type tagVectors struct {
	hashes avx2.Hashes
	groups [TagBatchSize / avx2.HashLanes][recordWords]avx2.Words
}

// Load takes 1 to TagBatchSize records, which must not change while the batch is in use.
func (b *TagBatch) Load(records []job.Record) {
	b.plainTagBatch.Load(records)
	if !avx2.Supported {
		return
	}
	var start [4 * (firstRecordWord + 1)]byte
	copy(start[:], PublicTagPrefix)
	if b.vectors == nil {
		b.vectors = new(tagVectors)
		for word := range firstRecordWord {
			b.vectors.hashes.Schedule[word] = inEveryLane(binary.BigEndian.Uint32(start[4*word:]))
		}
	}
	endOfPrefix := binary.BigEndian.Uint32(start[4*firstRecordWord:])
	for i := range uint(len(records)) {
		r, words, lane := &records[i].R, &b.vectors.groups[i/avx2.HashLanes], i%avx2.HashLanes
		words[0][lane] = endOfPrefix | uint32(r[0])
		for word := range recordWords - 2 {
			words[1+word][lane] = binary.BigEndian.Uint32(r[1+4*word:])
		}
		words[recordWords-1][lane] = binary.BigEndian.Uint32(r[28:]) << 8
	}
}

func inEveryLane(w uint32) avx2.Words { return avx2.Words{w, w, w, w, w, w, w, w} }

// Tags returns each record's public tag for one recipient. The next call overwrites them.
func (b *TagBatch) Tags(key *TagKey) []byte {
	if !avx2.Supported {
		return b.plainTagBatch.Tags(key)
	}
	hashes := &b.vectors.hashes
	hashes.Schedule[15] = inEveryLane(key.word15)
	for start := 0; start < len(b.records); start += avx2.HashLanes {
		*(*[recordWords]avx2.Words)(hashes.Schedule[firstRecordWord:]) = b.vectors.groups[start/avx2.HashLanes]
		for lane := range avx2.HashLanes {
			hashes.Schedule[14][lane] |= key.word14
		}
		hashes.Run(&key.secondBlock)
		for lane, word := range &hashes.Digests[0] {
			b.tags[start+lane] = byte(word >> 24)
		}
	}
	return b.tags[:len(b.records)]
}

// LegacyTags sets each LegacyTag from Secret.
func (w *Workspace) LegacyTags(batch []Candidate) {
	if !w.vectorsSuit(batch) {
		w.plainWorkspace.LegacyTags(batch)
		return
	}
	hashes, block := &w.vectors.hashes, secretBlock(LegacyTagPrefix)
	inLanes(len(batch), avx2.HashLanes,
		func(lane, i int) {
			copy(block[len(LegacyTagPrefix):], batch[i].Secret[:])
			for word := range 16 {
				hashes.Schedule[word][lane] = binary.BigEndian.Uint32(block[4*word:])
			}
		},
		func() { hashes.Run(nil) },
		func(lane, i int) { batch[i].LegacyTag = byte(hashes.Digests[0][lane] >> 24) })
}
