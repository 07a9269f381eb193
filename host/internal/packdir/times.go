package packdir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"
)

const (
	// A manifest has a close time for every leastSpacing ledgers, until that
	// would be over maxMarks. The spacing then doubles as often as it must.
	leastSpacing = 256
	maxMarks     = 1024
	// slack is the seconds by which readers let close times run backwards.
	slack = 60
)

// ErrContradiction marks close times that no one chain could have.
var ErrContradiction = errors.New("the close times contradict each other")

// Mark is a ledger and the Unix time at which it closed. JSON holds it as a pair.
type Mark struct {
	Ledger uint32
	Time   int64
}

// MarshalJSON implements json.Marshaler.
func (m Mark) MarshalJSON() ([]byte, error) { return json.Marshal([]any{m.Ledger, m.Time}) }

// UnmarshalJSON implements json.Unmarshaler.
func (m *Mark) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[2]any{&m.Ledger, &m.Time})
}

func (m Mark) String() string {
	return fmt.Sprintf("ledger %d closed at %s", m.Ledger, time.Unix(m.Time, 0).UTC().Format(time.RFC3339))
}

// joinMarks sorts close times, and keeps one for a ledger.
func joinMarks(lists ...[]Mark) ([]Mark, error) {
	marks := slices.DeleteFunc(slices.Concat(lists...), func(m Mark) bool { return m.Ledger == 0 || m.Time <= 0 })
	// With the latest time of a ledger first, two times for it show as a step backwards.
	slices.SortFunc(marks, func(a, b Mark) int { return cmp.Or(cmp.Compare(a.Ledger, b.Ledger), cmp.Compare(b.Time, a.Time)) })
	var latest Mark
	for _, mark := range marks {
		if mark.Time < latest.Time-slack {
			return nil, fmt.Errorf("%w: %s, and %s", ErrContradiction, latest, mark)
		}
		if mark.Time > latest.Time {
			latest = mark
		}
	}
	return slices.CompactFunc(marks, func(a, b Mark) bool { return a.Ledger == b.Ledger }), nil
}

// CheckTimes compares close times from elsewhere with the manifest's on each side of them.
func (m *Manifest) CheckTimes(marks []Mark) error {
	for _, mark := range marks {
		at := sort.Search(len(m.Times), func(i int) bool { return m.Times[i].Ledger >= mark.Ledger })
		if _, err := joinMarks(m.Times[max(at-1, 0):min(at+1, len(m.Times))], []Mark{mark}); err != nil {
			return err
		}
	}
	return nil
}

// Between returns the ledgers from the manifest's first to its last, less those known to have closed outside two times. A zero time is no bound.
func (m *Manifest) Between(from, to time.Time) Range {
	if len(m.Packs) == 0 {
		return Range{1, 0}
	}
	r := Range{m.Packs[0].From, m.End()}
	for _, mark := range m.Times {
		if !from.IsZero() && mark.Time < from.Unix() {
			r.From = max(r.From, mark.Ledger+1)
		}
		if !to.IsZero() && mark.Time > to.Unix() {
			r.To = min(r.To, mark.Ledger-1)
		}
	}
	return r
}

// thinMarks keeps evenly spaced marks, and the nearest on each side of each end
// of a stretch: those decide whether a date near the end can be scanned from or to.
func thinMarks(marks []Mark, stretches []Range) (kept []Mark) {
	atEnd := map[int]bool{}
	for _, stretch := range stretches {
		for _, ledger := range [...]uint32{stretch.From, stretch.To + 1} {
			i := sort.Search(len(marks), func(i int) bool { return marks[i].Ledger >= ledger })
			atEnd[i-1], atEnd[i] = true, true
		}
	}
	var covered int64
	for _, stretch := range stretches {
		covered += int64(stretch.To-stretch.From) + 1
	}
	// Going by what is covered, and not by the marks that are left, keeps old and new ledgers equally dense.
	spacing := uint32(leastSpacing)
	for covered/int64(spacing) > maxMarks {
		spacing *= 2
	}
	inside := func(ledger uint32) bool {
		i := sort.Search(len(stretches), func(i int) bool { return stretches[i].To >= ledger })
		return i < len(stretches) && stretches[i].From <= ledger
	}
	for i, mark := range marks {
		if atEnd[i] || inside(mark.Ledger) && (i == 0 || marks[i-1].Ledger/spacing != mark.Ledger/spacing) {
			kept = append(kept, mark)
		}
	}
	return kept
}
