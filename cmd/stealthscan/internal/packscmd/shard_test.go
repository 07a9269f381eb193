package packscmd

import (
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/eventid"
)

func TestShardsTileTheirRange(t *testing.T) {
	for _, last := range []uint32{16, 17, 1000, eventid.MaxLedger} {
		next := uint32(10)
		for i := range int64(7) {
			o := host.Options{FromLedger: 10, ToLedger: last}
			if err := (shard{i, 7}).narrow(&o); err != nil {
				t.Fatal(err)
			}
			if size, least := o.ToLedger-o.FromLedger+1, (last-9)/7; o.FromLedger != next || size != least && size != least+1 {
				t.Errorf("part %d of 10 to %d is %d to %d", i, last, o.FromLedger, o.ToLedger)
			}
			next = o.ToLedger + 1
		}
		if next != last+1 {
			t.Errorf("the parts of 10 to %d end before %d", last, next)
		}
	}
}
