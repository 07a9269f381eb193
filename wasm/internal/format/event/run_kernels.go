//go:build wasm && kernels

package event

import (
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/job"
	"github.com/stealthscan/stealthscan/wasm/internal/small/shape"
)

// vectorSize is how much of an event's metadata the kernel copies, whatever its size.
const vectorSize = 16

// addRun is addLike for up to most events, at least one, while each fits t, follows the one before, and is in a ledger up to through.
// Record, place and d are those of the event before. It returns how many it wrote after them. The toolchain replaces its body.
//
//go:noescape
func addRun(t *template, data, decoded *byte, most, through int, record *job.Record, place *Place, d *detail, extra *byte) int

// readRun reads, in one call of a kernel, events like the one that t has just added. It returns what is left.
func (r *Reader) readRun(t *template, data []byte) []byte {
	b, size := r.batch, t.shape.Len()
	if b.Keep == KeepAll || t.metadataSize == 0 || t.metadataSize > vectorSize {
		return data
	}
	start, extra := b.Len(), b.extra[len(b.extra):cap(b.extra)]
	most := min((len(data)-shape.Slack)/size, (len(extra)-vectorSize)/t.metadataSize, min(cap(b.Records), cap(b.Places), cap(b.details))-start)
	if most <= 0 {
		return data
	}
	count := addRun(t, &data[0], &r.templates.decoded[0], most, int(r.filter.Through), &b.Records[start-1], &b.Places[start-1], &b.details[start-1], &extra[0])
	end := start + count
	b.Records, b.Places, b.details, b.extra = b.Records[:end], b.Places[:end], b.details[:end], b.extra[:len(b.extra)+count*t.metadataSize]
	b.Counts.Seen += int64(count)
	if count > 0 {
		r.noteRun(start)
	}
	return data[count*size:]
}

// noteRun is note for the batch's announcements from start on.
func (r *Reader) noteRun(start int) {
	reply, places := &r.Reply, r.batch.Places
	end := len(places)
	last, first := places[end-1].ID(), end-1
	for first > start && places[first-1].ID().Ledger() == last.Ledger() {
		first--
	}
	if last.Ledger() != reply.Last.Ledger() {
		reply.LastLedgerEvents, reply.LastLedgerAt = 0, Cut{first, r.batch.Counts}
		reply.LastLedgerAt.counts.Seen -= int64(end - first)
	}
	reply.BeforeLast, reply.Last = places[end-2].ID(), last
	reply.Events += end - start
	reply.LastLedgerEvents += end - first
}
