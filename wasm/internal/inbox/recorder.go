package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/wants"
	"github.com/stealthscan/stealthscan/wasm/internal/matching"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// recorder turns proved pages into coverage and payments, each page as soon as it has been matched.
type recorder struct {
	book       *book.Book
	parts      event.Parts
	recipients *recipients
	wants      *wants.Tracker
	finder     *dates.Finder
	renderer   event.Renderer

	// pages have only the ledgers and the hits that are yet to be recorded.
	pages []*source.Page
	// room is how many more bytes of announcements this step may record. Memory is freed only between calls, and anyone can send a flood.
	room int
}

// inHand returns the ledgers of the pages that are still being matched.
func (rec *recorder) inHand() (ledgers book.Spans) {
	for _, page := range rec.pages {
		ledgers = ledgers.Plus(book.Spread(uint32(page.Contracts), page.Ledgers))
	}
	return ledgers
}

func isMatched(page *source.Page) bool {
	return !slices.ContainsFunc(page.Parts, func(part *event.Part) bool { return !matching.Of(part).Done })
}

// awaitsRoom reports whether a page is ready to be recorded.
func (rec *recorder) awaitsRoom() bool { return slices.ContainsFunc(rec.pages, isMatched) }

// record records the pages that are ready, as far as there is room. It returns the payments that have gained an announcement.
func (rec *recorder) record() (found []*book.Payment) {
	rec.pages = slices.DeleteFunc(rec.pages, func(page *source.Page) bool {
		if rec.room <= 0 || !isMatched(page) {
			return false
		}
		found = append(found, rec.recordNewest(page)...)
		if !page.Ledgers.Empty() {
			return false
		}
		for _, part := range page.Parts {
			rec.parts.Discard(part)
		}
		return true
	})
	return found
}

// recordNewest takes as many ledgers off the end of a page as there is room for.
// A ledger's hits are recorded in the step that credits it, since the recipients may be others in the next.
func (rec *recorder) recordNewest(page *source.Page) (found []*book.Payment) {
	for _, mark := range page.Times {
		rec.book.NoteTime(mark)
	}
	taken := page.Ledgers
	taken.From = rec.fillRoom(page)
	for _, part := range page.Parts {
		work := matching.Of(part)
		work.Hits = slices.DeleteFunc(work.Hits, func(hit matching.Hit) bool {
			if ledgerOf(&hit, part, page) < taken.From {
				return false
			}
			if p := rec.recordHit(part.Batch, &hit); p != nil {
				found = append(found, p)
			}
			return true
		})
	}
	group, alone := rec.wants.Needs(taken)
	if group {
		rec.wants.CreditGroup(uint32(page.Contracts), matchedFor(page, rec.recipients.activeRuns()...).Within(taken))
	}
	for _, r := range alone {
		matched := matchedFor(page, matching.Run{First: r.Number, End: r.Number + 1})
		rec.wants.Credit(r, uint32(page.Contracts), matched.Within(taken))
	}
	// Crediting a recipient costs about as much as recording so many bytes.
	const eachCredit = 100
	rec.room -= eachCredit * len(alone)
	rec.wants.Resubmit()
	page.Ledgers.To = taken.From - 1
	return found
}

// fillRoom spends the room on a page's hits, newest first. It returns the ledger at which that runs out, or else the page's first.
func (rec *recorder) fillRoom(page *source.Page) uint32 {
	const withoutMetadata = 600
	for _, part := range slices.Backward(page.Parts) {
		for _, hit := range slices.Backward(matching.Of(part).Hits) {
			rec.room -= withoutMetadata + 2*part.Batch.MetadataSize(hit.Record)
			if rec.room <= 0 {
				return max(ledgerOf(&hit, part, page), page.Ledgers.From)
			}
		}
	}
	return page.Ledgers.From
}

// ledgerOf gives a hit the page's last ledger if it has none, as in an object that could only be searched.
func ledgerOf(hit *matching.Hit, part *event.Part, page *source.Page) uint32 {
	place := &part.Batch.Places[hit.Record]
	if place.ID().Ledger() == 0 {
		place.Operation = eventid.New(page.Ledgers.To, 0, 0, 0).Operation
	}
	return place.ID().Ledger()
}

// matchedFor returns the last ledgers of a page that were matched against some recipients, who may have come after it began to arrive.
func matchedFor(page *source.Page, runs ...matching.Run) span.Span {
	matched := page.Ledgers
	for _, part := range page.Parts {
		if part.Batch.Counts.Seen > 0 && !matching.Of(part).Includes(runs) {
			_, matched = matched.Around(part.Ledgers)
		}
	}
	return matched
}

// recordHit returns the payment that has gained an announcement, or nil if none has.
func (rec *recorder) recordHit(batch *event.Batch, hit *matching.Hit) *book.Payment {
	place := &batch.Places[hit.Record]
	r := rec.recipients.numbered(hit.Recipient)
	ledger := place.ID().Ledger()
	if r == nil || r.Passive || !r.Accepts(ledger) {
		return nil
	}
	time, exact := batch.ClosedAt(hit.Record)
	if !exact {
		time = rec.finder.TimeOf(ledger)
	}
	announcement := book.Announcement{ID: place.ID(), Unverified: place.Flags&event.Unverified != 0}
	address := string(text.AppendStrkey(nil, text.Account, hit.Key[:]))
	match := rec.renderer.Match(batch, hit.Record, &hit.Key, "")
	return r.Announce(address, timed(announcement, match, time, !exact))
}
