package rpc

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// sightings are the ledgers at a window's edge that one reply has shown to be empty. A second such reply proves them.
type sightings []sighting

// sighting holds only for the contracts that its replies were asked about.
type sighting struct {
	contracts source.Contracts
	ledgers   span.Set
}

// of returns the ledgers that have been seen empty of these contracts' announcements.
func (all sightings) of(contracts source.Contracts) span.Set {
	for _, s := range all {
		if s.contracts == contracts {
			return s.ledgers
		}
	}
	return nil
}

func (all *sightings) add(contracts source.Contracts, ledgers span.Span) {
	for i, s := range *all {
		if s.contracts == contracts {
			(*all)[i].ledgers = s.ledgers.With(ledgers)
			return
		}
	}
	*all = append(*all, sighting{contracts: contracts, ledgers: span.Set{}.With(ledgers)})
}

// forgetThrough drops the sightings of ledgers that have left the window, so that they do not pile up.
func (all sightings) forgetThrough(ledger uint32) {
	for i := range all {
		all[i].ledgers = all[i].ledgers.Without(span.Span{From: 1, To: ledger})
	}
}
