package book

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/small/list"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
)

// places is the set of a payment's announcements. Anyone can repeat one without limit, and history
// is read newest first, so those that come out of order wait to be sorted in all at once.
type places struct {
	// sorted always ends with the last of them all.
	sorted []string
	late   []string
	isLate table.Table[bool]
}

// add reports whether a place is new.
func (s *places) add(place string) bool {
	at, known := slices.BinarySearch(s.sorted, place)
	switch {
	case known || s.isLate.Get(place):
		return false
	case at == len(s.sorted):
		s.sorted = append(s.sorted, place)
	default:
		s.late, *s.isLate.At(place) = append(s.late, place), true
	}
	return true
}

func (s *places) empty() bool { return len(s.sorted) == 0 }

func (s *places) last() string { return s.sorted[len(s.sorted)-1] }

func (s *places) inOrder() []string {
	list.Sort(s.late, func(a, b *string) bool { return *a < *b })
	// The two are merged from their ends.
	old, late, all := len(s.sorted), len(s.late), append(s.sorted, s.late...)
	for late > 0 {
		if to := old + late - 1; old > 0 && all[old-1] > s.late[late-1] {
			all[to], old = all[old-1], old-1
		} else {
			all[to], late = s.late[late-1], late-1
		}
	}
	*s = places{sorted: all}
	return all
}
