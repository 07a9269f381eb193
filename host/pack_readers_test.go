package host_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// draftFolder is a folder that a test changes before it is written. Its checksums
// are always right, so that a reader has to judge the change itself.
// It has one pack, of ledgers 100 to 199, and then entries of one empty ledger each.
type draftFolder struct {
	contracts    []string
	rows         [][]byte
	emptyLedgers []uint32
	times        [][2]int64
}

// draftRow returns a row with these flags, followed by the bytes of its varints.
func draftRow(flags byte, varints ...byte) []byte {
	return slices.Concat(make([]byte, 41), []byte{flags}, varints)
}

func newDraftFolder() *draftFolder {
	return &draftFolder{
		contracts: []string{devnet.Contract},
		rows:      [][]byte{draftRow(1, 5, 1)},
		times:     [][2]int64{{100, 1762226100}, {199, 1762226595}},
	}
}

// write writes the pack, and returns the text of the manifest.
func (d *draftFolder) write(t *testing.T, dir string) string {
	pack := []byte("SSPK")
	for _, word := range []uint32{1, 100, 199, uint32(len(d.rows))} {
		pack = binary.LittleEndian.AppendUint32(pack, word)
	}
	pack = append(pack, slices.Concat(d.rows...)...)
	checksum := fmt.Sprintf("%016x", xxhash.Sum64(pack))
	noError(t, os.WriteFile(filepath.Join(dir, "100-199-"+checksum+".pack"), pack, 0o644))

	summed := []byte("1\nnetwork\n")
	for _, contract := range d.contracts {
		summed = fmt.Appendln(summed, contract)
	}
	summed = fmt.Appendf(summed, "100\n199\n%d\n%d\n%s\n", len(d.rows), len(pack), checksum)
	entries := fmt.Appendf(nil, `{"from":100,"to":199,"announcements":%d,"bytes":%d,"checksum":%q}`, len(d.rows), len(pack), checksum)
	for _, ledger := range d.emptyLedgers {
		summed = fmt.Appendf(summed, "%d\n%[1]d\n0\n0\n%016x\n", ledger, 0)
		entries = fmt.Appendf(entries, `,{"from":%d,"to":%[1]d,"announcements":0}`, ledger)
	}
	for _, pair := range d.times {
		summed = fmt.Appendf(summed, "%d\n%d\n", pair[0], pair[1])
	}
	contracts, _ := json.Marshal(d.contracts)
	times, _ := json.Marshal(d.times)
	return fmt.Sprintf(`{"version":1,"network":"network","contracts":%s,"packs":[%s],"times":%s,"checksum":"%016x"}`,
		contracts, entries, times, xxhash.Sum64(summed))
}

func TestVerifyAndAScanAgreeOnWhatCanBeRead(t *testing.T) {
	t.Parallel()
	withRow := func(row []byte) func(*draftFolder) {
		return func(d *draftFolder) { d.rows = append(d.rows, row) }
	}
	withContracts := func(count int) func(*draftFolder) {
		return func(d *draftFolder) {
			for len(d.contracts) < count {
				d.contracts = append(d.contracts, fmt.Sprint("C", len(d.contracts)))
			}
		}
	}
	withEmptyEntries := func(count, step uint32) func(*draftFolder) {
		return func(d *draftFolder) {
			for i := range count {
				d.emptyLedgers = append(d.emptyLedgers, 199+step*(i+1))
			}
		}
	}
	nested := strings.Repeat("[", 100) + strings.Repeat("]", 100)

	scanner := newScanner(t, host.EngineNative)
	for _, c := range []struct {
		name string
		// change alters the folder's values. The manifest's text then has old replaced by new.
		change   func(*draftFolder)
		old, new string
		readable bool
	}{
		{name: "no change", readable: true},
		{name: "Packs", old: `"packs"`, new: `"Packs"`},
		{name: "VERSION", old: `"version"`, new: `"VERSION"`},
		{name: "Network", old: `"network":`, new: `"Network":`},
		{name: "From", old: `"from"`, new: `"From"`},
		{name: "Times", old: `"times"`, new: `"Times"`},
		{name: "another case beside the field", old: `"times"`, new: `"Packs":[],"times"`, readable: true},
		{name: "an escape in a name", old: `"packs"`, new: `"p\u0061cks"`, readable: true},
		{name: "a repeated list of entries", old: `"packs"`, new: `"packs":[{"from":1,"to":2}],"packs"`},
		{name: "a repeated list of contracts", old: `"contracts"`, new: `"contracts":["C"],"contracts"`},
		{name: "a repeated list that is empty", old: `"times"`, new: `"packs":[],"times"`, readable: true},
		{name: "a repeated network", old: `"network":`, new: `"network":"other","network":`, readable: true},
		{name: "a later null", old: `"times"`, new: `"network":null,"times"`},
		{name: "a byte-order mark", old: `{`, new: "\uFEFF{", readable: true},
		{name: "two byte-order marks", old: `{`, new: "\uFEFF\uFEFF{"},
		{name: "an unknown field", old: `"times"`, new: `"note":{"a":[1.5,null]},"times"`, readable: true},
		{name: "an unknown field in an entry", old: `"from"`, new: `"note":true,"from"`, readable: true},
		{name: "an unknown field that nests deeply", old: `"times"`, new: `"note":` + nested + `,"times"`},
		{name: "a number with an exponent", old: `"from":100`, new: `"from":1e2`, readable: true},
		{name: "a number in quotes", old: `"from":100`, new: `"from":"100"`, readable: true},
		{name: "a third number in a close time", old: `1762226100]`, new: `1762226100,7]`},
		{name: "a newer version", old: `"version":1`, new: `"version":2`},
		{name: "over 8 MiB", old: `{`, new: "{" + strings.Repeat(" ", 8<<20)},
		{name: "close times out of order", change: func(d *draftFolder) { slices.Reverse(d.times) }},
		{name: "a stray close time out of order", change: func(d *draftFolder) { d.times = slices.Insert(d.times, 1, [2]int64{250, 1}) }, readable: true},
		{name: "close times that run backwards", change: func(d *draftFolder) { d.times[1][1] = 1 }},
		{name: "a checksum that is not hex", change: withEmptyEntries(1, 1), old: `"announcements":0`, new: `"announcements":0,"checksum":"no"`},
		{name: "no contract", change: func(d *draftFolder) { d.contracts = nil }},
		{name: "256 contracts", change: withContracts(256), readable: true},
		{name: "257 contracts", change: withContracts(257)},
		{name: "999 gaps", change: withEmptyEntries(999, 2), readable: true},
		{name: "1,000 gaps", change: withEmptyEntries(1000, 2)},
		{name: "100,000 entries", change: withEmptyEntries(99_999, 1), readable: true},
		{name: "100,001 entries", change: withEmptyEntries(100_000, 1)},
		{name: "entries that overlap", change: withEmptyEntries(1, 0)},
		{name: "a row in the last ledger", change: withRow(draftRow(1, 94, 1)), readable: true},
		{name: "a row past the last ledger", change: withRow(draftRow(1, 95, 1))},
		{name: "a row with the reserved bit", change: withRow(draftRow(0x81, 1, 1))},
		{name: "a row of an unlisted contract", change: withRow(draftRow(0x41, 1, 1, 1))},
		{name: "a row with too high a transaction", change: withRow(draftRow(1, 1, 0x80, 0x80, 0x40))},
		{name: "a row with too high an operation", change: withRow(draftRow(0x11, 1, 1, 0x80, 0x20))},
		{name: "a row with a padded varint", change: withRow(draftRow(1, 0x81, 0, 1)), readable: true},
		{name: "a row that is cut short", change: withRow(draftRow(0x21, 1, 1))},
		{name: "a byte after the last row", change: withRow(draftRow(1, 1, 1, 0))},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			draft := newDraftFolder()
			if c.change != nil {
				c.change(draft)
			}
			manifest := draft.write(t, dir)
			if !strings.Contains(manifest, c.old) {
				t.Fatalf("the manifest has no %s", c.old)
			}
			manifest = strings.Replace(manifest, c.old, c.new, 1)
			noError(t, os.WriteFile(filepath.Join(dir, "manifest.json"), []byte(manifest), 0o644))

			o := fromPacks(dir)
			o.FromLedger = 100
			o.ToLedger = 199
			if err := runScan(t, scanner, o).err; (err == nil) != c.readable {
				t.Errorf("the scan ends with %v", err)
			}
			for _, place := range []string{dir, serve(t, folderServer(dir))} {
				verification, err := scanner.VerifyPacks(t.Context(), place, 0, host.Options{})
				passed := err == nil && len(verification.Findings) == 0
				if passed != c.readable {
					t.Errorf("verify of %s finds %v, and ends with %v", place, verification.Findings, err)
				}
			}
		})
	}
}
