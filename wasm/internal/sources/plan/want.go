package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Priority says how some ledgers rank against the others that are wanted.
type Priority uint8

const (
	// Bulk ledgers come from the cheapest source, as fast as the sink takes them.
	Bulk Priority = iota
	// Expiring ledgers are about to leave a node's window. They are few, and take turns with the others whatever the sink's backlog.
	Expiring
	// Urgent ledgers come from a node if one has them, whatever the sink's backlog. A slot is kept free while any want is urgent, even an empty one.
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

// splitFor returns a copy in which a member that has only some of a want's contracts can serve those.
func (all wants) splitFor(roster health.Roster) wants {
	split := slices.Clone(all)
	for _, m := range roster {
		facts := m.Facts()
		extent := span.Set{}.With(span.Span{From: facts.Oldest.Ledger, To: facts.Latest.Ledger})
		for i, w := range split {
			lacked := w.Contracts & facts.Lacks
			inside := w.Ledgers.Within(extent)
			if lacked == 0 || lacked == w.Contracts || len(inside) == 0 {
				continue
			}
			split[i].Ledgers = w.Ledgers.Minus(extent)
			split = append(split,
				Want{Ledgers: inside, Contracts: lacked, Priority: w.Priority},
				Want{Ledgers: inside, Contracts: w.Contracts &^ lacked, Priority: w.Priority},
			)
		}
	}
	return split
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
