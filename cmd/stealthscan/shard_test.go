package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
)

func TestShardsByDateMergeWithNoGap(t *testing.T) {
	t.Parallel()
	w, root := newWorld(t), t.TempDir()
	dates := []string{"--from", "2026-01-03", "--to", "2026-01-05"}
	merge := []string{"index", "--out", filepath.Join(root, "merged"), "--merge"}
	for i := range 3 {
		part := filepath.Join(root, fmt.Sprint(i))
		stealthscan(w.index(part, append(dates, "--shard", fmt.Sprint(i, "/3"))...)...).expect(t, exit.OK)
		merge = append(merge, part)
	}
	stealthscan(merge...).expect(t, exit.OK).without(t, "warning")
	stealthscan(w.index(filepath.Join(root, "merged"), dates...)...).expect(t, exit.OK, "Nothing new")
}
