package packdir

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/packformat"
)

func TestAHostileManifestIsRefusedAtItsFirstBadItem(t *testing.T) {
	for name, item := range map[string]string{"packs": `{},`, "times": `[],`, "contracts": `"",`} {
		text := []byte(`{"version":1,"` + name + `":[` + strings.Repeat(item, 300_000) + `null]}`)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decodeManifest(packformat.Announcements, text)
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "too many") || spent > 3*uint64(len(text)) {
			t.Errorf("%s gives %v, after %d bytes", name, err, spent)
		}
	}
}

func TestAManifestThatReadersRefuseIsNotWritten(t *testing.T) {
	for step, count := range map[uint32]uint32{1: packformat.MaxEntries + 1, 2: packformat.MaxSpans + 1} {
		m, text := packformat.Manifest{Network: "n", Contracts: []string{"A"}}, []byte(`{"version":1,"packs":[`)
		for ledger := step; ledger <= step*count; ledger += step {
			m.Entries, text = append(m.Entries, packformat.Entry{From: ledger, To: ledger}), fmt.Appendf(text, `{"from":%d,"to":%[1]d},`, ledger)
		}
		_, unwritten := encodeManifest(&m)
		if _, err := decodeManifest(packformat.Announcements, append(text[:len(text)-1], "]}"...)); unwritten == nil || err == nil || !strings.Contains(err.Error(), "too many") {
			t.Errorf("writing %d entries gives %v, and reading %v", count, unwritten, err)
		}
	}
}

func TestAChecksumMustBeHex(t *testing.T) {
	// A decoder that ignored its own failure would read these digits as the right ones.
	text, err := encodeManifest(&packformat.Manifest{
		Network:   "n",
		Contracts: []string{"A"},
		Entries:   []packformat.Entry{{From: 1, To: 2, Rows: 1, Bytes: 64, Checksum: 0xff}},
	})
	check(t, err)
	if _, err := decodeManifest(packformat.Announcements, text); err != nil {
		t.Fatal(err)
	}
	for _, digits := range []string{`0gf"`, `0fg"`} {
		spoilt := strings.Replace(string(text), `0ff"`, digits, 1)
		if _, err := decodeManifest(packformat.Announcements, []byte(spoilt)); err == nil || !strings.Contains(err.Error(), "hex digits") {
			t.Errorf("%s gives %v", spoilt, err)
		}
	}
}
