package packdir

import (
	"cmp"
	"fmt"
	"slices"
)

// Range is some ledgers, inclusive.
type Range struct{ From, To uint32 }

func (r Range) String() string {
	if r.From == r.To {
		return fmt.Sprintf("ledger %d", r.From)
	}
	return fmt.Sprintf("ledgers %d to %d", r.From, r.To)
}

// Ranges is a set of ledgers: ranges in rising order, none empty and no two touching.
type Ranges []Range

// SetOf returns the ledgers of any ranges.
func SetOf(ranges ...Range) (set Ranges) {
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return cmp.Compare(a.From, b.From) }) {
		set.Add(r)
	}
	return set
}

// Add takes a range that starts no earlier than the set's last does.
func (set *Ranges) Add(r Range) {
	switch last := len(*set) - 1; {
	case r.To < r.From:
	case last >= 0 && r.From <= (*set)[last].To+1:
		(*set)[last].To = max((*set)[last].To, r.To)
	default:
		*set = append(*set, r)
	}
}

// Minus returns the ledgers that another set does not have.
func (set Ranges) Minus(other Ranges) (rest Ranges) {
	for _, r := range set {
		for len(other) > 0 && other[0].To < r.From {
			other = other[1:]
		}
		for i := 0; i < len(other) && other[i].From <= r.To; i++ {
			if other[i].From > r.From {
				rest.Add(Range{r.From, other[i].From - 1})
			}
			r.From = other[i].To + 1
		}
		rest.Add(r)
	}
	return rest
}

// Within returns the ledgers that both sets have.
func (set Ranges) Within(other Ranges) Ranges { return set.Minus(set.Minus(other)) }

// Len returns the number of ledgers.
func (set Ranges) Len() (count uint32) {
	for _, r := range set {
		count += r.To - r.From + 1
	}
	return count
}

// Pairs returns each range as its two ends.
func (set Ranges) Pairs() (pairs [][2]uint32) {
	for _, r := range set {
		pairs = append(pairs, [2]uint32{r.From, r.To})
	}
	return pairs
}
