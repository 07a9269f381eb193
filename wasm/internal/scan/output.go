package scan

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/matching"
	"github.com/stealthscan/stealthscan/wasm/internal/session/outbox"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
)

// output delivers the head page in the form that the scan's mode asks for.
type output interface {
	// deliver goes on from where it last stopped, as far as matching and the caller allow.
	deliver(*page) (whole bool)
}

// matchOutput delivers matches.
type matchOutput struct {
	outbox        *outbox.Outbox
	tracker       *tracker
	renderer      event.Renderer
	metaAddresses []string

	// reported holds the payments delivered from the current transaction, by stealth key and recipient.
	transaction uint64
	reported    table.Table[bool]
}

func (o *matchOutput) deliver(p *page) (whole bool) {
	for ; p.part < len(p.Parts); p.part++ {
		w := matching.Of(p.Parts[p.part])
		batch := w.Part.Batch
		matched := w.Matched()
		for len(w.Hits) > 0 && w.Hits[0].Record < matched {
			if !o.outbox.HasRoom() {
				return false
			}
			o.deliverMatch(batch, &w.Hits[0])
			w.Hits = w.Hits[1:]
		}
		if !w.Done {
			o.tracker.reach(&batch.Places[matched])
			return false
		}
	}
	return true
}

func (o *matchOutput) deliverMatch(batch *event.Batch, found *matching.Hit) {
	place := &batch.Places[found.Record]
	if transaction := place.ID().Transaction(); transaction != o.transaction {
		o.transaction = transaction
		o.reported = table.Table[bool]{}
	}
	reported := o.reported.At(string(found.Key[:]) + text.Int(found.Recipient))
	if *reported {
		return
	}
	*reported = true
	o.tracker.beforeMatch(place)
	o.outbox.Put(wire.Match, o.renderer.Match(batch, found.Record, &found.Key, o.metaAddresses[found.Recipient]))
}

// announcementOutput delivers every announcement after a cursor.
type announcementOutput struct {
	outbox   *outbox.Outbox
	tracker  *tracker
	renderer event.Renderer
	after    eventid.ID
}

func (o *announcementOutput) deliver(p *page) (whole bool) {
	for ; p.part < len(p.Parts); p.part++ {
		batch := p.Parts[p.part].Batch
		for ; p.next < batch.Len(); p.next++ {
			place := &batch.Places[p.next]
			o.tracker.reach(place)
			if !o.outbox.HasRoom() {
				return false
			}
			if o.after.Before(place.ID()) || place.Flags&event.Unverified != 0 {
				o.outbox.Put(wire.Announcement, o.renderer.Announcement(batch, p.next))
			}
		}
		p.next = 0
	}
	return true
}

// indexOutput delivers whole pages as bytes, for the host to write as packs.
type indexOutput struct {
	outbox  *outbox.Outbox
	sources *sources.Owner
	// network is the folder's, which stands in if no source names one.
	network string
	// encoded is the last page that was delivered, whose memory is reused. It is nil before the first.
	encoded []byte
}

func (o *indexOutput) deliver(p *page) (whole bool) {
	if !o.outbox.HasRoom() {
		return false
	}
	head := wire.Page{Network: cmp.Or(o.sources.Status().Network, o.network), From: p.Ledgers.From, To: p.Ledgers.To, Times: timesIn(p), Digests: p.Digests}
	if o.encoded == nil { // the first page brings the times that settled the range
		head.Times = slices.AppendSeq(head.Times, o.sources.Dates.Times)
	}
	o.encoded = head.AppendHead(o.encoded[:0])
	for _, part := range p.Parts {
		for i := range part.Batch.Records {
			record, place := &part.Batch.Records[i], &part.Batch.Places[i]
			row := wire.Row{
				ID: place.ID(), EphemeralKey: record.R, Address: record.Address, Tag: record.Tag, Scheme: record.Scheme,
				Contract: place.Contract, Flags: wire.RowFlags(place.Flags) & (wire.TagOnly | wire.Untagged | wire.Unverified),
			}
			// A pack needs a ledger for each announcement. In the last, no scan that starts inside the page can miss it.
			if row.ID.Ledger() == 0 {
				row.ID = eventid.New(p.Ledgers.To, 0, 0, 0)
			}
			o.encoded = row.Append(o.encoded)
		}
	}
	o.outbox.Put(wire.IndexPage, o.encoded)
	return true
}

// timesIn returns a page's own close times, and those of its announcements as closely as a manifest keeps them.
func timesIn(p *page) []event.Mark {
	const spacing = 256
	times := p.Times
	for _, part := range p.Parts {
		places := part.Batch.Places
		for i := range places {
			if i == 0 || i == len(places)-1 || places[i].ID().Ledger()/spacing != places[i-1].ID().Ledger()/spacing {
				times = append(times, part.Batch.Mark(i))
			}
		}
	}
	return times
}
