// Package event turns what sources send into batches of announcements, and
// announcements into JSON. All that it reads is untrusted.
package event

import (
	"unsafe"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// FullPage is the most events that a page is asked to hold.
const FullPage = 4000

// Mark is a ledger and its close time.
type Mark = wire.Mark

// Keep says which announcements a batch keeps. It counts the rest.
type Keep uint8

const (
	KeepTagged    Keep = iota // those that a scan by tags can test
	KeepScannable             // also those with no tag
	KeepAll                   // all that can be read, with their callers
)

// KeepFor returns what a scan that trusts these tags can test.
func KeepFor(tags job.Tags) Keep {
	if tags == job.Ignore {
		return KeepScannable
	}
	return KeepTagged
}

// Flags describe an announcement in a Place.
type Flags uint8

const (
	TagOnly    = Flags(wire.TagOnly)
	Untagged   = Flags(wire.Untagged)
	Unverified = Flags(wire.Unverified)

	// layout2 marks an event whose third topic is a bucket of view tags, and whose value has the stealth address.
	layout2 = Unverified << 1
	// paysContract marks an announcement whose stealth address is a contract, which no key controls.
	paysContract = Unverified << 2
)

// Place is what every source knows of an announcement, beside its job.Record.
type Place struct {
	Operation uint64
	Index     uint32
	Contract  uint8 // an index into the scan's contracts
	Flags     Flags
}

// ID returns the announcement's id.
func (p *Place) ID() eventid.ID { return eventid.ID{Operation: p.Operation, Index: p.Index} }

// detail is the rest of an announcement. Text stays text, unchecked, because
// nearly every announcement is dropped unread.
type detail struct {
	key      [32]byte
	txHash   [64]byte
	closedAt [text.TimeLength]byte
	scheme   uint32
	bucket   uint32 // set only in a batch that keeps all, as the caller is
	// The metadata and then the caller lie in Batch.extra, from extraAt.
	extraAt, metadataSize, callerSize uint32
}

// Counts tallies announcements. Malformed and UnknownScheme are part of Seen.
type Counts struct{ Seen, Malformed, UnknownScheme int64 }

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Seen += other.Seen
	c.Malformed += other.Malformed
	c.UnknownScheme += other.UnknownScheme
}

// Batch holds announcements in chain order, as parallel slices. Reusing one
// allocates nothing. The zero value is empty.
type Batch struct {
	Keep Keep
	// Counts includes the announcements that were not kept.
	Counts Counts
	// Records and Places have one element for each announcement that was kept.
	Records []job.Record
	Places  []Place

	// details is as long as Records, or is empty if the source has no details, as with packs.
	details []detail
	// extra holds the metadata and the callers that details point into.
	extra []byte
	// pooled means that the batch came from a Pool, and may go back to one.
	pooled bool
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset(keep Keep) {
	*b = Batch{Keep: keep, Records: b.Records[:0], Places: b.Places[:0], details: b.details[:0], extra: b.extra[:0], pooled: b.pooled}
}

// Len returns the number of announcements kept.
func (b *Batch) Len() int { return len(b.Records) }

// Footprint returns the bytes of memory that the batch holds, used or not.
func (b *Batch) Footprint() int {
	return cap(b.Records)*int(unsafe.Sizeof(job.Record{})) + cap(b.Places)*int(unsafe.Sizeof(Place{})) +
		cap(b.details)*int(unsafe.Sizeof(detail{})) + cap(b.extra)
}

// Size returns the bytes of memory that the batch's announcements take.
func (b *Batch) Size() int {
	return b.Len()*int(unsafe.Sizeof(job.Record{})+unsafe.Sizeof(Place{})+unsafe.Sizeof(detail{})) + len(b.extra)
}

// MetadataBytes returns the size of what has no fixed size: metadata and callers.
func (b *Batch) MetadataBytes() int { return len(b.extra) }

// Pays reports whether announcement i names this stealth key, as far as its source can tell.
func (b *Batch) Pays(i int, key *[32]byte) bool {
	if len(b.details) == 0 {
		return b.Records[i].Address == [8]byte(key[:])
	}
	return b.details[i].key == *key
}

// Mark returns the ledger and close time of announcement i.
func (b *Batch) Mark(i int) Mark {
	if len(b.details) == 0 || b.Places[i].Flags&Unverified != 0 {
		return Mark{}
	}
	return markAt(b.Places[i].ID(), b.details[i].closedAt[:])
}

// ClosedAt returns the close time of announcement i, if its source gave one.
func (b *Batch) ClosedAt(i int) (unix int64, ok bool) {
	if len(b.details) == 0 {
		return 0, false
	}
	return text.ParseTime(b.details[i].closedAt[:])
}

// MetadataSize returns how many bytes of announcement i's metadata the batch holds.
func (b *Batch) MetadataSize(i int) int {
	if len(b.details) == 0 {
		return 0
	}
	return int(b.details[i].metadataSize)
}

// markAt returns the mark of an event's ledger, or the zero Mark if the close time is unreadable.
func markAt(id eventid.ID, closedAt []byte) Mark {
	if unix, ok := text.ParseTime(closedAt); ok {
		return Mark{Ledger: id.Ledger(), Time: unix}
	}
	return Mark{}
}

// Copy appends announcement i of another batch.
func (b *Batch) Copy(from *Batch, i int) {
	b.Records = append(b.Records, from.Records[i])
	b.Places = append(b.Places, from.Places[i])
	if len(from.details) > 0 {
		d := from.details[i]
		extra := from.extra[d.extraAt:][:d.metadataSize+d.callerSize]
		d.extraAt = uint32(len(b.extra))
		b.details = append(b.details, d)
		b.extra = append(b.extra, extra...)
	}
}

// Cut is a place between two announcements of a batch.
type Cut struct {
	// len and counts are what the batch's Len and Counts were at that place.
	len    int
	counts Counts
}

// Split moves the announcements after a cut, and their counts, to a new batch.
func (b *Batch) Split(at Cut) *Batch {
	tail := &Batch{Keep: b.Keep, Counts: Counts{
		Seen:          b.Counts.Seen - at.counts.Seen,
		Malformed:     b.Counts.Malformed - at.counts.Malformed,
		UnknownScheme: b.Counts.UnknownScheme - at.counts.UnknownScheme,
	}}
	for i := at.len; i < b.Len(); i++ {
		tail.Copy(b, i)
	}
	b.Records = b.Records[:at.len]
	b.Places = b.Places[:at.len]
	b.details = b.details[:min(at.len, len(b.details))]
	b.Counts = at.counts
	return tail
}

// Admit counts an announcement that could be read, and reports whether the batch keeps it.
func (b *Batch) Admit(scheme uint32, flags Flags) bool {
	b.Counts.Seen++
	switch {
	case scheme != 1 && scheme != 2:
		b.Counts.UnknownScheme++
	case flags&paysContract != 0, flags&Untagged != 0 && b.Keep == KeepTagged:
		b.Counts.Malformed++
	default:
		return true
	}
	return b.Keep == KeepAll
}

// reject counts an announcement that could not be read.
func (b *Batch) reject() {
	b.Counts.Seen++
	b.Counts.Malformed++
}

// makeRoom makes room for one more announcement with details, and for its extra bytes. The batch grows in a few
// large steps. Append's many small ones would leave garbage several times its size, and a module's memory never shrinks.
func (b *Batch) makeRoom(extra int) {
	if n := len(b.details); n == cap(b.details) {
		// The batch grows sixteenfold until it holds a full page, and by a quarter from then on.
		sixteenfold := max(15*n, 16)
		limit := max(FullPage-n, n/4)
		more := min(sixteenfold, limit)
		b.Records = grow(b.Records, more)
		b.Places = grow(b.Places, more)
		b.details = grow(b.details, more)
	}
	if len(b.extra)+extra > cap(b.extra) {
		const largestStep = 1 << 20
		b.extra = grow(b.extra, max(extra, min(3*len(b.extra), largestStep)))
	}
}

// Reserve makes room for announcements that have no details. It rounds up, so that the next pack will fit too.
func (b *Batch) Reserve(count int) {
	const multiple = 1024
	count += -count & (multiple - 1)
	b.Records = grow(b.Records, count)
	b.Places = grow(b.Places, count)
}

// Extend adds an announcement in room that was reserved, for the caller to fill wholly.
func (b *Batch) Extend() (*job.Record, *Place) {
	n := len(b.Records)
	b.Records = b.Records[:n+1]
	b.Places = b.Places[:n+1]
	return &b.Records[n], &b.Places[n]
}

// grow is slices.Grow, but allocates no more than it is asked for.
func grow[T any](items []T, more int) []T {
	if len(items)+more <= cap(items) {
		return items
	}
	return append(make([]T, 0, len(items)+more), items...)
}

// add keeps an announcement if the batch wants it, and returns its detail for
// the caller to finish, or nil.
func (b *Batch) add(a *announcement, place Place) *detail {
	place.Flags |= a.flags
	if !b.Admit(a.scheme, place.Flags) {
		return nil
	}
	record := job.Record{R: [32]byte(a.r), Address: [8]byte(a.key), Scheme: byte(a.scheme)}
	if len(a.metadata) > 0 {
		record.Tag = a.metadata[0]
	}
	d := detail{key: [32]byte(a.key), scheme: a.scheme, extraAt: uint32(len(b.extra)), metadataSize: uint32(len(a.metadata))}
	b.makeRoom(len(a.metadata) + len(a.caller))
	b.extra = append(b.extra, a.metadata...)
	if b.Keep == KeepAll {
		d.bucket = a.bucket
		d.callerSize = uint32(len(a.caller))
		b.extra = append(b.extra, a.caller...)
	}
	b.Records = append(b.Records, record)
	b.Places = append(b.Places, place)
	b.details = append(b.details, d)
	return &b.details[len(b.details)-1]
}
