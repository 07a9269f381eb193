//go:build !(wasm && kernels)

package kernel

import "github.com/stealthscan/stealthscan/wasm/internal/kernel/job"

// plainTagBatch hashes one record at a time.
type plainTagBatch struct {
	records []job.Record
	tags    [TagBatchSize]byte
}

// Load takes 1 to TagBatchSize records, which must not change while the batch is in use.
func (b *plainTagBatch) Load(records []job.Record) { b.records = records }

// Tags returns each record's public tag for one recipient. The next call overwrites them.
func (b *plainTagBatch) Tags(key *TagKey) []byte {
	var message [len(PublicTagPrefix) + 64]byte
	r := message[copy(message[:], PublicTagPrefix):]
	copy(r[32:], key.viewing[:])
	for i := range b.records {
		copy(r, b.records[i].R[:])
		b.tags[i] = Sum256(message[:])[0]
	}
	return b.tags[:len(b.records)]
}

// LegacyTags sets each LegacyTag from Secret.
func (w *plainWorkspace) LegacyTags(batch []Candidate) {
	for i := range batch {
		batch[i].LegacyTag = hashSecret(LegacyTagPrefix, &batch[i].Secret)[0]
	}
}

// Offsets sets each Offset from Secret.
func (w *plainWorkspace) Offsets(batch []Candidate) {
	for i := range batch {
		batch[i].Offset = hashSecret(ScalarPrefix, &batch[i].Secret)
	}
}

func hashSecret(prefix string, secret *[32]byte) [32]byte {
	var buffer [64]byte
	return Sum256(append(append(buffer[:0], prefix...), secret[:]...))
}
