package transfers

import (
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
)

// edition is what one manifest says of the limits of its index.
type edition struct {
	held span.Set
	// unsure are the ledgers before the index, and the week after each time that it lost its memory.
	// The week after its first ledger is not among them, since it reads the hour before that.
	unsure span.Set
}

func editionOf(manifest *packformat.Manifest) edition {
	e := edition{held: manifest.Covered()}
	if len(e.held) > 0 {
		e.unsure = e.unsure.With(span.Span{From: 1, To: e.held[0].From - 1})
	}
	for i, start := range manifest.Starts {
		if i > 0 && start.RemembersFrom != 0 {
			e.unsure = e.unsure.With(span.Span{From: start.Ledger, To: min(start.RemembersFrom+transferformat.Week, eventid.MaxLedger)})
		}
	}
	return e
}

func (e *edition) end() uint32 { return e.held.Extent().To }

// reading returns the reading of some ledgers that the index has.
func (e *edition) reading(ledgers span.Span) book.Reading {
	return book.Reading{Ledgers: ledgers, Unsure: e.unsure}
}

// skipping returns the reading that passes over what the index lacks at the start of some ledgers. It reports false if it lacks nothing there.
func (e *edition) skipping(ledgers span.Span) (_ book.Reading, isLacked bool) {
	lacked := e.held.Lacks(ledgers)
	if len(lacked) == 0 || lacked[0].From != ledgers.From {
		return book.Reading{}, false
	}
	read := e.reading(lacked[0])
	read.Kind = book.InGap
	if ledgers.From < e.held[0].From {
		read.Kind = book.BeforeIndex
	}
	return read, true
}

// mendable returns the ledgers that some coverage has doubts of, which this index would not leave if it had those ledgers.
func (e *edition) mendable(c *book.TransferCoverage) span.Set {
	return c.Gaps.Plus(c.Unsure.Minus(e.unsure))
}

// firstMended returns the first of those that it has, or zero. Every later row may depend on that ledger's, so all must be read again.
func (e *edition) firstMended(c *book.TransferCoverage) uint32 {
	return e.mendable(c).Within(e.held).Extent().From
}
