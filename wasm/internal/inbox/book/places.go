package book

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/small/list"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
)

// places is the set of a payment's announcements, each named by its place. Anyone can repeat an announcement
// without limit, and history is read newest first. So those that come out of order wait to be sorted in all at once.
type places struct {
	// sorted is in order, and ends with the last place of the whole set.
	sorted []string
	// late has the places that are not in sorted, in any order. The table isLate has the same ones.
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
		s.late = append(s.late, place)
		*s.isLate.At(place) = true
	}
	return true
}

func (s *places) count() int { return len(s.sorted) + len(s.late) }

func (s *places) last() string { return s.sorted[len(s.sorted)-1] }

// inOrder sorts the late places in, and returns them all.
func (s *places) inOrder() []string {
	list.Sort(s.late, func(a, b *string) bool { return *a < *b })
	// Merging from the ends overwrites no place that has yet to move.
	sortedLeft := len(s.sorted)
	lateLeft := len(s.late)
	all := append(s.sorted, s.late...)
	for lateLeft > 0 {
		to := sortedLeft + lateLeft - 1
		if sortedLeft > 0 && all[sortedLeft-1] > s.late[lateLeft-1] {
			sortedLeft--
			all[to] = all[sortedLeft]
		} else {
			lateLeft--
			all[to] = s.late[lateLeft]
		}
	}
	*s = places{sorted: all}
	return all
}
