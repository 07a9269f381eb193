package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func (w *world) index(out string, more ...string) []string {
	return append([]string{"index", "--engine", "native", "--contract", devnet.Contract, "--rpc", w.url, "--out", out}, more...)
}

func (w *world) scanPacks(place string) outcome {
	return stealthscan("scan", "--engine", "native", "--json", "--keys", w.keys, "--contract", devnet.Contract, "--packs", place)
}

// foundIDs checks that stdout has exactly these payments, whatever their source left out.
func (o outcome) foundIDs(t *testing.T, payments []devnet.Payment) {
	t.Helper()
	matches := parseMatches(t, o.expect(t, exit.OK).stdout)
	if len(matches) != len(payments) {
		t.Fatalf("got %d matches, want %d", len(matches), len(payments))
	}
	for i, match := range matches {
		if match.ID != payments[i].ID || match.StealthAddress != payments[i].StealthAddress {
			t.Errorf("match %d is %v", i, match)
		}
	}
}

func TestIndexAndMerge(t *testing.T) {
	t.Parallel()
	w, early, late, merged := newWorld(t), t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "packs")
	stealthscan(w.index(early, "--to", "1060000", "--stats")...).expect(t, exit.OK, "Indexed ledgers 1000000 to 1060000", "requests")
	stealthscan(w.index(early, "--to", "1060000")...).expect(t, exit.OK, "Nothing new")
	stealthscan(w.index(late, "--from", "1050000", "--metrics", "127.0.0.1:0")...).expect(t, exit.OK, "Serving metrics")
	stealthscan("index", "--merge", late, early, "--out", merged).expect(t, exit.OK, "Merged 2 folders")
	w.scanPacks(merged).foundIDs(t, w.Payments)

	stealthscan(w.index(merged, "--from", "999000")...).expect(t, exit.Failed, "no longer retains ledgers 999000 to 999999")
	stealthscan(w.index(merged, "--contract", devnet.ContractID("other"))...).expect(t, exit.BadInput, "folder of its own")
	check(t, os.WriteFile(filepath.Join(merged, "manifest.json"), []byte("{"), 0o644))
	stealthscan(w.index(merged)...).expect(t, exit.Failed, "manifest.json")
}

func TestIndexRefusesBadArguments(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	names := strings.NewReplacer("URL", w.url, "ID", devnet.Contract, "DIR", t.TempDir(), "FILE", w.keys)
	for line, phrase := range map[string]string{
		"--contract ID --rpc URL":                                                "--out is missing",
		"--contract ID --out DIR":                                                "nothing to index",
		"--rpc URL --out DIR":                                                    "--contract is missing",
		"--contract ID --packs DIR --out DIR":                                    "only with --repair",
		"--contract ID --rpc URL --out FILE --engine native":                     "folders on this machine",
		"--contract ID --rpc URL --out DIR stray":                                "only flags",
		"--repair --out DIR":                                                     "nothing that index wrote",
		"--contract ID --rpc URL --out DIR --transfers --shard 0/2":              "every earlier announcement",
		"--repair --packs DIR --out DIR --follow":                                "nothing to index",
		"--repair --rpc URL --out FILE --engine native":                          "no such folder",
		"--repair --merge DIR --out DIR --to 5":                                  "cannot go with --to",
		"--contract ID --rpc URL --out DIR --shard 4/4":                          "counts from 0",
		"--contract ID --rpc URL --out DIR --shard /4":                           "counts from 0",
		"--contract ID --rpc URL --out DIR --shard 0/2 --from 5":                 "needs --from and --to",
		"--contract ID --rpc URL --out DIR --shard 0/2 --from 5 --to 2026-01-01": "both ledgers or both dates",
		"--contract ID --rpc URL --out DIR --shard 0/3 --from 5 --to 6":          "too short",
		"--contract ID --rpc URL --out DIR --shard 0/2 --from 5 --to 9 --follow": "fixed range",
		"--merge DIR":                    "--out is missing",
		"--merge DIR --out DIR --from 5": "cannot go with --from",
		"--merge URL --out DIR":          "folders on this machine",
	} {
		args := []string{"index"}
		for word := range strings.FieldsSeq(line) {
			args = append(args, names.Replace(word))
		}
		stealthscan(args...).expect(t, exit.BadInput, phrase)
	}
}
