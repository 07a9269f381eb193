// Package span is the arithmetic of ranges of ledgers.
package span

import (
	"slices"
	"strconv"
)

// Span is some ledgers, inclusive. Ledgers count from 1, so the zero value is empty, as is any with To below From.
// No ledger is near the top of a uint32, so one more than any can be counted.
type Span struct{ From, To uint32 }

// Empty reports whether the span has no ledger.
func (s Span) Empty() bool { return s.To < s.From || s.To == 0 }

// Len returns the number of ledgers.
func (s Span) Len() uint32 {
	if s.Empty() {
		return 0
	}
	return s.To - s.From + 1
}

// Has reports whether a ledger is in the span.
func (s Span) Has(ledger uint32) bool { return s.From <= ledger && ledger <= s.To && ledger != 0 }

// Within returns the ledgers that both spans have.
func (s Span) Within(other Span) Span { return Span{max(s.From, other.From), min(s.To, other.To)} }

// Around returns the ledgers before and after another span. Either may be empty.
func (s Span) Around(other Span) (before, after Span) {
	return Span{s.From, min(s.To, other.From-1)}, Span{max(s.From, other.To+1), s.To}
}

// String names the ledgers for a message.
func (s Span) String() string {
	if s.From == s.To {
		return "ledger " + number(s.From)
	}
	return "ledgers " + number(s.From) + " to " + number(s.To)
}

func number(ledger uint32) string { return strconv.FormatInt(int64(ledger), 10) }

// Order is the end of a span that comes first.
type Order uint8

const (
	OldestFirst Order = iota
	NewestFirst
)

// First returns the ledger of a span that comes first.
func (o Order) First(s Span) uint32 {
	if o == NewestFirst {
		return s.To
	}
	return s.From
}

// Take returns the first ledgers of a span, at most count of them.
func (o Order) Take(s Span, count uint32) Span {
	if count = min(count, s.Len()); count == 0 {
		return Span{}
	}
	if o == NewestFirst {
		return Span{s.To + 1 - count, s.To}
	}
	return Span{s.From, s.From + count - 1}
}

// Rest returns what follows some first ledgers of a span.
func (o Order) Rest(s, taken Span) Span {
	before, after := s.Around(taken)
	if o == NewestFirst {
		return before
	}
	return after
}

// Rank is lower for the earlier of two spans that do not overlap.
func (o Order) Rank(s Span) int64 {
	if o == NewestFirst {
		return -int64(s.To)
	}
	return int64(s.From)
}

// Set is spans in rising order, none empty and no two touching. Its methods never change their receiver.
type Set []Span

// With returns the set with some ledgers added.
func (set Set) With(added Span) Set {
	if added.Empty() {
		return set
	}
	start := 0
	for start < len(set) && set[start].To+1 < added.From {
		start++
	}
	end := start
	for ; end < len(set) && set[end].From <= added.To+1; end++ {
		added = Span{min(added.From, set[end].From), max(added.To, set[end].To)}
	}
	return append(append(set[:start:start], added), set[end:]...)
}

// Without returns the set with some ledgers removed.
func (set Set) Without(removed Span) (rest Set) {
	if removed.Empty() {
		return set
	}
	for _, s := range set {
		before, after := s.Around(removed)
		for _, part := range [...]Span{before, after} {
			if !part.Empty() {
				rest = append(rest, part)
			}
		}
	}
	return rest
}

// Lacks returns the ledgers of a span that the set does not have.
func (set Set) Lacks(wanted Span) (lacked Set) {
	for _, s := range set {
		if s.From > wanted.To {
			break
		}
		before, after := wanted.Around(s)
		if !before.Empty() {
			lacked = append(lacked, before)
		}
		wanted = after
	}
	if !wanted.Empty() {
		lacked = append(lacked, wanted)
	}
	return lacked
}

// Covers reports whether the set has every ledger of a span.
func (set Set) Covers(wanted Span) bool {
	return wanted.Empty() || slices.ContainsFunc(set, func(s Span) bool { return s.Within(wanted) == wanted })
}

// Plus returns the ledgers that either set has.
func (set Set) Plus(other Set) (sum Set) {
	if len(other) == 0 {
		return set
	}
	for len(set)+len(other) > 0 {
		if len(set) == 0 || len(other) > 0 && other[0].From < set[0].From {
			set, other = other, set
		}
		if last := len(sum) - 1; last >= 0 && set[0].From <= sum[last].To+1 {
			sum[last].To = max(sum[last].To, set[0].To)
		} else {
			sum = append(sum, set[0])
		}
		set = set[1:]
	}
	return sum
}

// Minus returns the ledgers that another set does not have.
func (set Set) Minus(other Set) (rest Set) {
	if len(other) == 0 {
		return set
	}
	for _, s := range set {
		for len(other) > 0 && other[0].To < s.From {
			other = other[1:]
		}
		rest = append(rest, other.Lacks(s)...)
	}
	return rest
}

// Within returns the ledgers that both sets have.
func (set Set) Within(other Set) Set { return set.Minus(set.Minus(other)) }

// Len returns the number of ledgers.
func (set Set) Len() (count uint32) {
	for _, s := range set {
		count += s.Len()
	}
	return count
}

// Extent returns the span from the set's first ledger to its last.
func (set Set) Extent() Span {
	if len(set) == 0 {
		return Span{}
	}
	return Span{set[0].From, set[len(set)-1].To}
}
