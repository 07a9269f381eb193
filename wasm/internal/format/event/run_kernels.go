//go:build wasm && kernels

package event

import (
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/small/shape"
)

// vectorSize is how much of an event's metadata the kernel copies, whatever its size.
const vectorSize = 16

// addRun is addLike for a run of events. It goes on while each fits t, follows the one before, and is in a ledger
// up to through. It adds no more than most, which must be at least 1, and returns how many it added.
// Record, place and d belong to the event before the run, and it writes after them. The toolchain replaces its body.
//
//go:noescape
func addRun(t *template, data, decoded *byte, most, through int, record *job.Record, place *Place, d *detail, extra *byte) int

// readRun reads, in one call of a kernel, events like the one that t has just added. It returns what is left.
func (r *Reader) readRun(t *template, data []byte) []byte {
	b := r.batch
	// The kernel copies no caller, and one vector of metadata that starts with a tag.
	if b.Keep == KeepAll || t.metadataSize == 0 || t.metadataSize > vectorSize {
		return data
	}
	// The kernel checks no bounds and grows nothing, so the run ends where the data or the batch's room does.
	size := t.shape.Len()
	start := b.Len()
	extra := b.extra[len(b.extra):cap(b.extra)]
	mostInData := (len(data) - shape.Slack) / size
	mostInExtra := (len(extra) - vectorSize) / t.metadataSize
	mostInBatch := min(cap(b.Records), cap(b.Places), cap(b.details)) - start
	most := min(mostInData, mostInExtra, mostInBatch)
	if most <= 0 {
		return data
	}
	count := addRun(t, &data[0], &r.templates.decoded[0], most, int(r.filter.Through),
		&b.Records[start-1], &b.Places[start-1], &b.details[start-1], &extra[0])
	end := start + count
	b.Records = b.Records[:end]
	b.Places = b.Places[:end]
	b.details = b.details[:end]
	b.extra = b.extra[:len(b.extra)+count*t.metadataSize]
	b.Counts.Seen += int64(count)
	if count > 0 {
		r.noteRun(start)
	}
	return data[count*size:]
}

// noteRun is note for the batch's announcements from start on.
func (r *Reader) noteRun(start int) {
	reply := &r.Reply
	places := r.batch.Places
	end := len(places)
	last := places[end-1].ID()
	// first becomes the run's first announcement in the last ledger.
	first := end - 1
	for first > start && places[first-1].ID().Ledger() == last.Ledger() {
		first--
	}
	if last.Ledger() != reply.Last.Ledger() {
		reply.LastLedgerEvents = 0
		reply.LastLedgerAt = Cut{first, r.batch.Counts}
		reply.LastLedgerAt.counts.Seen -= int64(end - first)
	}
	reply.BeforeLast = places[end-2].ID()
	reply.Last = last
	reply.Events += end - start
	reply.LastLedgerEvents += end - first
}
