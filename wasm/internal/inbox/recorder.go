package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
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
	finder     *dates.Finder
	renderer   event.Renderer

	pages []*source.Page
}

// ledgers returns those of the pages that are still being matched.
func (rec *recorder) ledgers() span.Set {
	var ledgers span.Set
	for _, page := range rec.pages {
		ledgers = ledgers.With(page.Ledgers)
	}
	return ledgers
}

// record records the pages that are ready, and reports whether there were any.
func (rec *recorder) record(changed *news) (recorded bool) {
	rec.pages = slices.DeleteFunc(rec.pages, func(page *source.Page) bool {
		if slices.ContainsFunc(page.Parts, func(part *event.Part) bool { return !matching.Of(part).Done }) {
			return false
		}
		rec.recordPage(page, changed)
		recorded = true
		return true
	})
	return recorded
}

func (rec *recorder) recordPage(page *source.Page, changed *news) {
	for _, mark := range page.Times {
		if mark.Ledger > rec.book.Mark.Ledger {
			rec.book.Mark = mark
		}
	}
	for _, part := range page.Parts {
		for _, hit := range matching.Of(part).Hits {
			if p := rec.recordHit(page, part.Batch, &hit); p != nil {
				changed.payments = append(changed.payments, p)
			}
		}
	}
	for r := range rec.recipients.all {
		if gained := r.Cover(creditFor(r, page)); gained {
			changed.accounts = append(changed.accounts, r.Account)
		}
	}
	for _, part := range page.Parts {
		rec.parts.Discard(part)
	}
}

// creditFor returns the ledgers that a page covers for a recipient, who may have come after it began to arrive.
func creditFor(r *recipient, page *source.Page) span.Span {
	if r.Passive || r.Reach == 0 {
		return span.Span{}
	}
	credit := page.Ledgers
	if !r.Start.Earliest {
		credit.From = max(credit.From, r.Reach)
	}
	for _, part := range page.Parts {
		if part.Batch.Counts.Seen > 0 && !matching.Of(part).Includes(r.number) {
			_, credit = credit.Around(part.Ledgers)
		}
	}
	return credit
}

// recordHit returns the payment that has gained an announcement, or nil if none has.
func (rec *recorder) recordHit(page *source.Page, batch *event.Batch, hit *matching.Hit) *book.Payment {
	place := &batch.Places[hit.Record]
	if place.ID().Ledger() == 0 { // it is somewhere in an object that could only be searched
		place.Operation = eventid.New(page.Ledgers.To, 0, 0, 0).Operation
	}
	r := rec.recipients.numbered(hit.Recipient)
	ledger := place.ID().Ledger()
	if r == nil || !creditFor(r, page).Has(ledger) {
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
