package book

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
)

// Spans is a set of ledgers for each contract, by the contract's index in the book. No method changes its receiver.
type Spans []span.Set

// Spread returns the same ledgers for some contracts. Bit i of contracts stands for the index i.
func Spread(contracts uint32, ledgers span.Span) (all Spans) {
	for ; contracts != 0; contracts >>= 1 {
		var own span.Set
		if contracts&1 != 0 {
			own = own.With(ledgers)
		}
		all = append(all, own)
	}
	return all
}

// Of returns the ledgers of one contract.
func (s Spans) Of(contract int) span.Set {
	if contract >= len(s) {
		return nil
	}
	return s[contract]
}

func (s Spans) combine(other Spans, how func(own, other span.Set) span.Set) Spans {
	result := make(Spans, max(len(s), len(other)))
	for contract := range result {
		result[contract] = how(s.Of(contract), other.Of(contract))
	}
	return result
}

// Plus returns the ledgers that either has.
func (s Spans) Plus(other Spans) Spans {
	if s.Includes(other) {
		return s
	}
	return s.combine(other, span.Set.Plus)
}

// Minus returns the ledgers that the other does not have.
func (s Spans) Minus(other Spans) Spans { return s.combine(other, span.Set.Minus) }

// Within returns the ledgers that both have.
func (s Spans) Within(other Spans) Spans { return s.combine(other, span.Set.Within) }

// Between returns each contract's ledgers from one to another, inclusive.
func (s Spans) Between(from, to uint32) Spans {
	bounds := span.Set{}.With(span.Span{From: from, To: to})
	return s.combine(nil, func(own, _ span.Set) span.Set { return own.Within(bounds) })
}

// Any returns the ledgers that at least one contract has.
func (s Spans) Any() (ledgers span.Set) {
	if len(s) == 1 {
		return s[0]
	}
	for _, own := range s {
		ledgers = own.Plus(ledgers)
	}
	return ledgers
}

// IsEmpty reports whether no contract has a ledger.
func (s Spans) IsEmpty() bool {
	return !slices.ContainsFunc(s, func(own span.Set) bool { return len(own) > 0 })
}

// Includes reports whether it has every ledger that the other has.
func (s Spans) Includes(other Spans) bool {
	for contract, ledgers := range other {
		for _, wanted := range ledgers {
			if !s.Of(contract).Covers(wanted) {
				return false
			}
		}
	}
	return true
}
