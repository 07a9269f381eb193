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

	layout2      = Unverified << 1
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
	bucket   uint32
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
	Keep    Keep
	Counts  Counts
	Records []job.Record
	Places  []Place

	details []detail // empty if the source has none, as with packs
	extra   []byte
	pooled  bool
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
		b.details, b.extra = append(b.details, d), append(b.extra, extra...)
	}
}

// Cut is a place between two announcements of a batch.
type Cut struct {
	len    int
	counts Counts
}

// Split moves the announcements after a cut, and their counts, to a new batch.
func (b *Batch) Split(at Cut) *Batch {
	all, kept := b.Counts, at.counts
	tail := &Batch{Keep: b.Keep, Counts: Counts{all.Seen - kept.Seen, all.Malformed - kept.Malformed, all.UnknownScheme - kept.UnknownScheme}}
	for i := at.len; i < b.Len(); i++ {
		tail.Copy(b, i)
	}
	b.Records, b.Places, b.details, b.Counts = b.Records[:at.len], b.Places[:at.len], b.details[:min(at.len, len(b.details))], kept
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

func (b *Batch) reject() {
	b.Counts.Seen++
	b.Counts.Malformed++
}

// makeRoom grows the batch in a few large steps. Append's many small ones would
// leave garbage several times its size, and a module's memory never shrinks.
func (b *Batch) makeRoom(extra int) {
	if n := len(b.details); n == cap(b.details) {
		more := min(max(15*n, 16), max(FullPage-n, n/4))
		b.Records, b.Places, b.details = grow(b.Records, more), grow(b.Places, more), grow(b.details, more)
	}
	if len(b.extra)+extra > cap(b.extra) {
		b.extra = grow(b.extra, max(extra, min(3*len(b.extra), 1<<20)))
	}
}

// Reserve makes room for announcements that have no details. It rounds up, so that the next pack will fit too.
func (b *Batch) Reserve(count int) {
	count += -count & 1023
	b.Records, b.Places = grow(b.Records, count), grow(b.Places, count)
}

// Extend adds an announcement in room that was reserved, for the caller to fill wholly.
func (b *Batch) Extend() (*job.Record, *Place) {
	n := len(b.Records)
	b.Records, b.Places = b.Records[:n+1], b.Places[:n+1]
	return &b.Records[n], &b.Places[n]
}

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
		d.bucket, d.callerSize = a.bucket, uint32(len(a.caller))
		b.extra = append(b.extra, a.caller...)
	}
	b.Records, b.Places, b.details = append(b.Records, record), append(b.Places, place), append(b.details, d)
	return &b.details[len(b.details)-1]
}
