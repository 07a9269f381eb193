// Package span is the arithmetic of spans, which are unbroken runs of ledgers, and of sets of them.
package span

import (
	"cmp"
	"slices"
	"strconv"
)

// Span is the ledgers from From to To, both included.
//
// Ledgers count from 1, so the zero value is empty, as is any span whose To is below its From.
// No ledger is near the top of a uint32, so adding 1 to a ledger never overflows.
type Span struct{ From, To uint32 }

// Of returns the span of one ledger.
func Of(ledger uint32) Span { return Span{ledger, ledger} }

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

// Join returns the smallest span that has the ledgers of both. Neither may be empty.
func (s Span) Join(other Span) Span { return Span{min(s.From, other.From), max(s.To, other.To)} }

// Around returns the ledgers of s that lie before another span, and those that lie after it. Either may be empty.
func (s Span) Around(other Span) (before, after Span) {
	before = Span{s.From, min(s.To, other.From-1)}
	after = Span{max(s.From, other.To+1), s.To}
	return before, after
}

// String names the ledgers for a message.
func (s Span) String() string {
	if s.From == s.To {
		return "ledger " + number(s.From)
	}
	return "ledgers " + number(s.From) + " to " + number(s.To)
}

func number(ledger uint32) string { return strconv.FormatInt(int64(ledger), 10) }

// Order is the direction in which ledgers are read.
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
	count = min(count, s.Len())
	if count == 0 {
		return Span{}
	}
	if o == NewestFirst {
		return Span{s.To + 1 - count, s.To}
	}
	return Span{s.From, s.From + count - 1}
}

// Rest returns what is left of a span once its first ledgers have been taken.
func (o Order) Rest(s, taken Span) Span {
	before, after := s.Around(taken)
	if o == NewestFirst {
		return before
	}
	return after
}

// Rank returns a key to sort by. Of two spans that do not overlap, the one that comes first has the lower rank.
func (o Order) Rank(s Span) int64 {
	if o == NewestFirst {
		return -int64(s.To)
	}
	return int64(s.From)
}

// Set is any ledgers. Its spans are in rising order, none is empty, and no two overlap or touch.
//
// No method changes its receiver, so a result may share memory with an operand.
type Set []Span

// SetOf returns the ledgers of some spans, which may be empty, overlap, and come in any order.
func SetOf(spans ...Span) Set {
	sorted := slices.Clone(spans)
	slices.SortFunc(sorted, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	var set Set
	for _, s := range sorted {
		set = Append(set, s)
	}
	return set
}

// Append adds a span that starts no earlier than the set's last span does. It takes
// constant time because it writes to the set's memory, which nothing else may share.
func Append(set Set, added Span) Set {
	if added.Empty() {
		return set
	}
	last := len(set) - 1
	if last < 0 || set[last].To+1 < added.From {
		return append(set, added)
	}
	set[last].To = max(set[last].To, added.To)
	return set
}

// With returns the set with some ledgers added.
func (set Set) With(added Span) Set {
	if added.Empty() {
		return set
	}
	// The spans of set[start:end] overlap or touch the added one, and become one with it.
	start := 0
	for start < len(set) && set[start].To+1 < added.From {
		start++
	}
	end := start
	for end < len(set) && set[end].From <= added.To+1 {
		added = added.Join(set[end])
		end++
	}
	// With no spare capacity, append must copy, and so leaves the receiver as it is.
	joined := append(set[:start:start], added)
	return append(joined, set[end:]...)
}

// Without returns the set with some ledgers removed.
func (set Set) Without(removed Span) Set {
	if removed.Empty() {
		return set
	}
	var rest Set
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
func (set Set) Lacks(wanted Span) Set {
	var lacked Set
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
func (set Set) Plus(other Set) Set {
	if len(other) == 0 {
		return set
	}
	var sum Set
	for _, s := range set {
		for len(other) > 0 && other[0].From < s.From {
			sum = Append(sum, other[0])
			other = other[1:]
		}
		sum = Append(sum, s)
	}
	for _, s := range other {
		sum = Append(sum, s)
	}
	return sum
}

// Minus returns the ledgers that another set does not have.
func (set Set) Minus(other Set) Set {
	if len(other) == 0 {
		return set
	}
	var rest Set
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
func (set Set) Len() uint32 {
	var count uint32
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

// Pairs returns each span as its two ends, which is how the public interfaces and JSON give a set.
func (set Set) Pairs() [][2]uint32 {
	var pairs [][2]uint32
	for _, s := range set {
		pairs = append(pairs, [2]uint32{s.From, s.To})
	}
	return pairs
}
