package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/eventid"
)

func TestShardsTileTheirRange(t *testing.T) {
	for _, last := range []uint32{16, 17, 1000, eventid.MaxLedger} {
		next := uint32(10)
		for i := range int64(7) {
			o := host.Options{FromLedger: 10, ToLedger: last}
			check(t, shard{i, 7}.narrow(&o))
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

func TestShardsByDateMergeWithNoGap(t *testing.T) {
	t.Parallel()
	w, root := newWorld(t), t.TempDir()
	dates := []string{"--from", "2026-01-03", "--to", "2026-01-05"}
	merge := []string{"index", "--out", filepath.Join(root, "merged"), "--merge"}
	for i := range 3 {
		part := filepath.Join(root, fmt.Sprint(i))
		stealthscan(w.index(part, append(dates, "--shard", fmt.Sprint(i, "/3"))...)...).expect(t, exitOK)
		merge = append(merge, part)
	}
	stealthscan(merge...).expect(t, exitOK).without(t, "warning")
	stealthscan(w.index(filepath.Join(root, "merged"), dates...)...).expect(t, exitOK, "Nothing new")
}
