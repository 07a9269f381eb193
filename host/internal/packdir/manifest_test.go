package packdir

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func TestAHostileManifestIsRefusedAtItsFirstBadItem(t *testing.T) {
	for name, item := range map[string]string{"packs": `{},`, "times": `[],`, "contracts": `"",`} {
		text := []byte(`{"version":1,"` + name + `":[` + strings.Repeat(item, 300_000) + `null]}`)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := parseManifest(text)
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), "too many") || spent > 3*uint64(len(text)) {
			t.Errorf("%s gives %v, after %d bytes", name, err, spent)
		}
	}
}

func TestAManifestThatReadersRefuseIsNotWritten(t *testing.T) {
	for step, count := range map[uint32]uint32{1: maxItems + 1, 2: maxStretches + 1} {
		m, text := Manifest{Network: "n", Contracts: []string{"A"}}, []byte(`{"version":1,"packs":[`)
		for ledger := step; ledger <= step*count; ledger += step {
			m.Packs, text = append(m.Packs, Entry{From: ledger, To: ledger}), fmt.Appendf(text, `{"from":%d,"to":%[1]d},`, ledger)
		}
		_, unwritten := m.encode()
		if _, err := parseManifest(append(text[:len(text)-1], "]}"...)); unwritten == nil || !errors.Is(err, errImpossible) {
			t.Errorf("writing %d entries gives %v, and reading %v", count, unwritten, err)
		}
	}
}
