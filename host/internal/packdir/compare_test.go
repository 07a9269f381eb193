package packdir

import (
	"reflect"
	"testing"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/wire"
)

func TestCompare(t *testing.T) {
	a, b := wire.Row{ID: eventid.New(5, 1, 0, 0), Tag: 1}, wire.Row{ID: eventid.New(5, 2, 0, 0), Tag: 2}
	searchedA, searchedB := wire.Row{ID: eventid.New(5, 0, 0, 0), Tag: 1, Flags: wire.Unverified}, wire.Row{ID: eventid.New(5, 0, 0, 0), Tag: 2, Flags: wire.Unverified}
	retagged, moved, later := wire.Row{ID: eventid.New(5, 1, 0, 0), Tag: 9}, wire.Row{ID: eventid.New(5, 9, 0, 0), Tag: 1}, wire.Row{ID: eventid.New(6, 1, 0, 0), Tag: 1}
	for name, c := range map[string]struct {
		ours, theirs []wire.Row
		want         []Difference
	}{
		"the same":               {[]wire.Row{a, b, later}, []wire.Row{a, b, later}, nil},
		"left out":               {[]wire.Row{a, later}, []wire.Row{a, b, later}, []Difference{{5, []wire.Row{b}, 0, false}}},
		"repeated":               {[]wire.Row{a, a}, []wire.Row{a}, []Difference{{5, nil, 1, false}}},
		"another tag":            {[]wire.Row{retagged}, []wire.Row{a}, []Difference{{5, []wire.Row{a}, 1, false}}},
		"another id":             {[]wire.Row{moved}, []wire.Row{a}, []Difference{{5, []wire.Row{a}, 1, false}}},
		"another ledger":         {[]wire.Row{later}, []wire.Row{a}, []Difference{{5, []wire.Row{a}, 0, false}, {6, nil, 1, false}}},
		"ours were searched":     {[]wire.Row{searchedA, searchedA, searchedB}, []wire.Row{a}, nil},
		"theirs were searched":   {[]wire.Row{a}, []wire.Row{searchedA, searchedA}, nil},
		"a search hides nothing": {[]wire.Row{searchedA}, []wire.Row{a, b}, []Difference{{5, []wire.Row{b}, 0, false}}},
		"only a search has it":   {[]wire.Row{a}, []wire.Row{searchedA, searchedB}, []Difference{{5, []wire.Row{searchedB}, 0, true}}},
	} {
		if got := Compare(c.ours, c.theirs); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %v", name, got)
		}
	}
}
