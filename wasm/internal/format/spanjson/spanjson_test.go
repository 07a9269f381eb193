package spanjson

import (
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

func TestReadStopsAtTheFirstBadSpan(t *testing.T) {
	for _, bad := range []string{`[]`, `[9,8]`, `[2,9]`, `[4,9]`} {
		j := &json.Reader{Data: []byte(`[[1,3],` + bad + `,[20,30]]`)}
		if set := Read(j); j.Status != json.Unfit || len(set) != 1 {
			t.Errorf("%s gives %v", bad, set)
		}
	}
}

// Quadratic work would take minutes here.
func TestALargeSetIsReadBack(t *testing.T) {
	var set span.Set
	for i := range uint32(200_000) {
		set = append(set, span.Span{From: 2*i + 1, To: 2*i + 1})
	}
	if got := Read(&json.Reader{Data: []byte(Text(set))}); !slices.Equal(got, set) {
		t.Errorf("%d of %d spans were read", len(got), len(set))
	}
}
