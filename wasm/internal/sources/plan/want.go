package plan

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Priority says how some ledgers rank against the others that are wanted.
type Priority uint8

const (
	// Bulk ledgers come from the cheapest source, as fast as the sink takes them.
	Bulk Priority = iota
	// Urgent ledgers come from a node if one has them, whatever the sink's backlog. A slot is kept free for them.
	Urgent
)

// Want is ledgers whose announcements a sink lacks. The wants of one sink do not overlap, unless their contracts differ.
type Want struct {
	Ledgers   span.Set
	Contracts source.Contracts
	Priority  Priority
}

// Backlog is the pages that the sink has taken, and has not finished with.
type Backlog struct {
	Pages, Bytes int
	// Awaits is a ledger that the sink needs before it can go on, whatever else it holds.
	Awaits uint32
}

// wants is all that a sink wants.
type wants []Want

// ledgersOf returns the ledgers that are wanted for some contracts, at any priority.
func (all wants) ledgersOf(contracts source.Contracts) span.Set {
	var ledgers span.Set
	for _, w := range all {
		if w.Contracts == contracts {
			ledgers = ledgers.Plus(w.Ledgers)
		}
	}
	return ledgers
}

// ledgersLike returns the ledgers that are wanted with the contracts and the priority of another want.
func (all wants) ledgersLike(other Want) span.Set {
	var ledgers span.Set
	for _, w := range all {
		if w.Contracts == other.Contracts && w.Priority == other.Priority {
			ledgers = ledgers.Plus(w.Ledgers)
		}
	}
	return ledgers
}

// remove takes a page's ledgers out.
func (all wants) remove(page *source.Page) {
	for i, w := range all {
		if w.Contracts == page.Contracts {
			all[i].Ledgers = w.Ledgers.Without(page.Ledgers)
		}
	}
}

func (all wants) anyUrgent() bool {
	for _, w := range all {
		if w.Priority == Urgent {
			return true
		}
	}
	return false
}
