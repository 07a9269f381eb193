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
	publisher  *publisher
	finder     *dates.Finder
	renderer   event.Renderer

	pages []*source.Page
}

// ledgers returns those of the pages that are still being matched.
func (c *recorder) ledgers() span.Set {
	var ledgers span.Set
	for _, page := range c.pages {
		ledgers = ledgers.With(page.Ledgers)
	}
	return ledgers
}

// record records the pages that are ready, and reports whether there were any.
func (c *recorder) record() (recorded bool) {
	c.pages = slices.DeleteFunc(c.pages, func(page *source.Page) bool {
		if slices.ContainsFunc(page.Parts, func(part *event.Part) bool { return !matching.Of(part).Done }) {
			return false
		}
		c.recordPage(page)
		recorded = true
		return true
	})
	return recorded
}

func (c *recorder) recordPage(page *source.Page) {
	for _, mark := range page.Times {
		if mark.Ledger > c.book.Mark.Ledger {
			c.book.Mark = mark
		}
	}
	for _, part := range page.Parts {
		for _, hit := range matching.Of(part).Hits {
			c.recordHit(page, part.Batch, &hit)
		}
	}
	for r := range c.recipients.all {
		if gained := creditFor(r, page); !r.Covered.Covers(gained) {
			r.Covered, r.unsaved = r.Covered.With(gained), true
			r.Gaps = r.Gaps.Without(gained)
			c.publisher.publishRecipient(r)
		}
	}
	for _, part := range page.Parts {
		c.parts.Discard(part)
	}
}

// creditFor returns the ledgers that a page covers for a recipient, who may have come after it began to arrive.
func creditFor(r *recipient, page *source.Page) span.Span {
	if r.passive || r.Reach == 0 {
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

func (c *recorder) recordHit(page *source.Page, batch *event.Batch, hit *matching.Hit) {
	place := &batch.Places[hit.Record]
	if place.ID().Ledger() == 0 { // it is somewhere in an object that could only be searched
		place.Operation = eventid.New(page.Ledgers.To, 0, 0, 0).Operation
	}
	r, ledger := c.recipients.numbered(hit.Recipient), place.ID().Ledger()
	if r == nil || !creditFor(r, page).Has(ledger) {
		return
	}
	time, exact := batch.ClosedAt(hit.Record)
	if !exact {
		time = c.finder.TimeOf(ledger)
	}
	announcement := book.Announcement{ID: place.ID(), Unverified: place.Flags&event.Unverified != 0}
	address := string(text.AppendStrkey(nil, text.Account, hit.Key[:]))
	if p := r.Announce(address, timed(announcement, c.renderer.Match(batch, hit.Record, &hit.Key, ""), time, !exact)); p != nil {
		c.publisher.publishPayment(p)
		r.saveDue = true
	}
}
