package packformat

import (
	"math"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/wire"
)

func TestStrayTimesAreThoseThatNoPackIsNextTo(t *testing.T) {
	m := Manifest{Entries: []Entry{{From: 100, To: 149}, {From: 150, To: 199}, {From: 300, To: 399}}}
	for _, ledger := range []uint32{1, 98, 100, 150, 199, 200, 201, 298, 450, 299, 300, 400, 401, math.MaxUint32} {
		m.Times = append(m.Times, wire.Mark{Ledger: ledger})
	}
	m.DropStrayTimes()
	var kept []uint32
	for _, mark := range m.Times {
		kept = append(kept, mark.Ledger)
	}
	if want := []uint32{1, 98, 100, 150, 199, 200, 299, 300, 400}; !slices.Equal(kept, want) {
		t.Errorf("it keeps %v, want %v", kept, want)
	}
}
