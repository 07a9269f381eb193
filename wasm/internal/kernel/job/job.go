// Package job defines the unit of matching work and its result. Both are plain
// bytes with no secret in them, so a host can carry them to any worker.
package job

import (
	"encoding/binary"
	"unsafe"
)

// Tags says which view tags a scan trusts.
type Tags uint8

const (
	// Auto accepts the public tag and R[0] under either scheme, and the legacy tag under scheme 1.
	Auto Tags = iota
	// Public accepts the public tag alone, under either scheme.
	Public
	// Legacy accepts the legacy tag alone, under either scheme.
	Legacy
	// Ignore derives the address for every record.
	Ignore
)

var tagNames = [...]string{"auto", "public", "legacy", "ignore"}

func (t Tags) String() string { return tagNames[t] }

// ParseTags is the inverse of Tags.String.
func ParseTags(name string) (Tags, bool) {
	for i, known := range tagNames {
		if name == known {
			return Tags(i), true
		}
	}
	return Auto, false
}

// Record is the part of an announcement that matching needs.
type Record struct {
	R       [32]byte // the ephemeral public key
	Address [8]byte  // the start of the announced stealth key
	Tag     byte
	Scheme  byte // 1 or 2
}

// Hit says that a record belongs to a recipient. Its fields are bytes so that
// it has one layout on every machine.
type Hit struct {
	record    [4]byte
	recipient [4]byte
	Key       [32]byte // the whole stealth key, as the recipient derived it
}

// NewHit takes the record's index in its job and the recipient's index in the key list.
func NewHit(record, recipient int, key [32]byte) Hit {
	hit := Hit{Key: key}
	binary.LittleEndian.PutUint32(hit.record[:], uint32(record))
	binary.LittleEndian.PutUint32(hit.recipient[:], uint32(recipient))
	return hit
}

// Record returns the record's index in its job.
func (h *Hit) Record() int { return int(binary.LittleEndian.Uint32(h.record[:])) }

// Recipient returns the recipient's index in the key list.
func (h *Hit) Recipient() int { return int(binary.LittleEndian.Uint32(h.recipient[:])) }

// Job asks which records belong to the recipients First to End-1.
type Job struct {
	Tags       Tags
	First, End int
	Records    []Record
}

// An encoded job is a byte of tags, First and End as little-endian uint32s, and then the records.
const (
	firstAt    = 1
	endAt      = 5
	headerSize = 9
)

// Append appends the job's encoding to out.
func (j Job) Append(out []byte) []byte {
	out = append(out, byte(j.Tags))
	out = binary.LittleEndian.AppendUint32(out, uint32(j.First))
	out = binary.LittleEndian.AppendUint32(out, uint32(j.End))
	return append(out, bytesOf(j.Records)...)
}

// Parse reads a job. The records share data's memory.
func Parse(data []byte) (Job, bool) {
	if len(data) < headerSize || Tags(data[0]) > Ignore {
		return Job{}, false
	}
	records, ok := viewAs[Record](data[headerSize:])
	first := binary.LittleEndian.Uint32(data[firstAt:])
	end := binary.LittleEndian.Uint32(data[endAt:])
	j := Job{Tags: Tags(data[0]), First: int(first), End: int(end), Records: records}
	return j, ok && first <= end
}

// EncodeHits returns the encoding of hits, which shares their memory.
func EncodeHits(hits []Hit) []byte { return bytesOf(hits) }

// ParseHits reads a job's result. The hits share data's memory.
func ParseHits(data []byte) ([]Hit, bool) { return viewAs[Hit](data) }

// The casts below are sound because both types hold only bytes.

func bytesOf[T Record | Hit](items []T) []byte {
	var item T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(item)))
}

func viewAs[T Record | Hit](data []byte) ([]T, bool) {
	var item T
	size := int(unsafe.Sizeof(item))
	if len(data) < size {
		return nil, len(data) == 0
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(data)/size), len(data)%size == 0
}
