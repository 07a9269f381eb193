package pack

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/xxh64"
)

// sample returns a manifest in format version 1, and its first pack.
func sample(t testing.TB) (m *Manifest, text, pack []byte) {
	text, _ = os.ReadFile("testdata/v1/" + ManifestName)
	m, err := ParseManifest(text)
	if err == nil {
		pack, err = os.ReadFile("testdata/v1/" + m.Entries[0].Name())
	}
	if err != nil {
		t.Fatal(err)
	}
	return m, text, pack
}

func read(m *Manifest, data []byte, entry Entry) (*event.Batch, error) {
	batch := &event.Batch{Keep: event.KeepScannable}
	_, err := m.Read(data, entry, event.Filter{Contracts: m.Contracts, After: eventid.EndOf(0), Through: eventid.MaxLedger}, batch)
	return batch, err
}

func TestVersion1Sample(t *testing.T) {
	m, _, pack := sample(t)
	batch, err := read(m, pack, m.Entries[0])
	if err != nil || batch.Len() != 12 || batch.Places[0].ID().Ledger() != 100 || batch.Places[11].ID().Ledger() != 199 {
		t.Fatalf("%v, with %+v", err, batch.Places)
	}
	if empty := m.Entries[m.Find(200)]; empty != (Entry{From: 200, To: 249}) || len(m.Contracts) != 2 || m.Times[0].Ledger != 100 {
		t.Errorf("the manifest is %+v", m)
	}
}

func TestNoChangedByteGoesUnnoticed(t *testing.T) {
	m, text, pack := sample(t)
	for i := range pack {
		changed := slices.Clone(pack)
		changed[i] ^= 1
		if _, err := read(m, changed, m.Entries[0]); err == nil {
			t.Errorf("byte %d of the pack", i)
		}
	}
	for i := range text {
		changed := slices.Clone(text)
		changed[i] ^= 1
		if got, err := ParseManifest(changed); err == nil && !reflect.DeepEqual(got, m) {
			t.Errorf("byte %d of the manifest", i)
		}
	}
}

func TestManifestMayBeReformattedAndExtended(t *testing.T) {
	m, text, _ := sample(t)
	var fields map[string]any
	_ = stdjson.Unmarshal(text, &fields)
	fields["comment"] = []any{"from a later release"}
	sorted, _ := stdjson.MarshalIndent(fields, "", "\t")
	if got, err := ParseManifest(sorted); err != nil || !reflect.DeepEqual(got, m) {
		t.Errorf("%v, with %+v", err, got)
	}
	if _, err := ParseManifest(bytes.Replace(text, []byte(`"version":1`), []byte(`"version":2`), 1)); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("version 2 gives %v", err)
	}
}

// seal gives a manifest the checksum that encoding/json's reading of it calls for. The last field of a name wins.
func seal(text []byte) []byte {
	var plain struct {
		Network   string
		Contracts []string
		Times     [][2]int64
		Packs     []struct {
			From, To             uint32
			Announcements, Bytes int
			Checksum             string
		}
	}
	body, isObject := bytes.CutSuffix(bytes.TrimSpace(text), []byte("}"))
	if stdjson.Unmarshal(text, &plain) != nil || !isObject {
		return text
	}
	m := packformat.Manifest{Network: plain.Network, Contracts: plain.Contracts}
	for _, e := range plain.Packs {
		sum, _ := strconv.ParseUint(e.Checksum, 16, 64)
		m.Entries = append(m.Entries, Entry{From: e.From, To: e.To, Rows: e.Announcements, Bytes: e.Bytes, Checksum: sum})
	}
	for _, mark := range plain.Times {
		m.Times = append(m.Times, event.Mark{Ledger: uint32(mark[0]), Time: mark[1]})
	}
	return slices.Concat(body, []byte(`,"checksum":"`+packformat.ChecksumText(xxh64.Sum(m.Checksummed()))+`"}`))
}

func FuzzManifest(f *testing.F) {
	_, text, _ := sample(f)
	if _, err := ParseManifest(seal(bytes.Replace(text, []byte(`"to":249`), []byte(`"to":250`), 1))); err != nil {
		f.Fatal("sealing does not get past the checksum: ", err)
	}
	f.Add(text)
	f.Add(bytes.Replace(text, []byte(`"from":200`), []byte(`"from":199`), 1))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := ParseManifest(seal(text))
		if err != nil {
			return
		}
		for _, e := range m.Entries {
			first, last := m.Entries[m.Find(e.From)], m.Entries[m.Find(e.To)]
			if first != e || last != e || e.From == 0 || e.Rows*packformat.LeastRowSize > packformat.MaxFileSize {
				t.Fatalf("accepted %+v", m.Entries)
			}
		}
	})
}

func FuzzPack(f *testing.F) {
	m, _, pack := sample(f)
	f.Add(pack[packformat.HeaderSize:], uint8(12))
	f.Add(pack[packformat.HeaderSize:packformat.HeaderSize+packformat.LeastRowSize+1], uint8(1))
	f.Fuzz(func(t *testing.T, rows []byte, count uint8) {
		entry := Entry{From: 100, To: 199, Rows: int(count)}
		data := append(entry.Header(), rows...)
		entry.Bytes, entry.Checksum = len(data), xxh64.Sum(data)
		batch, err := read(m, data, entry)
		if err != nil {
			return
		}
		if batch.Len() != int(count) {
			t.Fatalf("%d of %d rows", batch.Len(), count)
		}
		var previous uint64
		for i, place := range batch.Places {
			id := place.ID()
			if id.Ledger() < 100 || id.Ledger() > 199 || id.Transaction() < previous || place.Contract > 1 || batch.Records[i].Scheme-1 > 1 {
				t.Fatalf("accepted %+v", place)
			}
			previous = id.Transaction()
		}
	})
}

// allocatedBy takes the least of some runs, since the count is the whole process's.
func allocatedBy(run func()) uint64 {
	var spent [3]uint64
	for i := range spent {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		run()
		runtime.ReadMemStats(&after)
		spent[i] = after.TotalAlloc - before.TotalAlloc
	}
	return slices.Min(spent[:])
}

func TestAHostileManifestIsRefusedAtItsFirstBadItem(t *testing.T) {
	var entries, gapped []byte
	for ledger := 1; ledger <= 2*packformat.MaxEntries; ledger++ {
		entries = fmt.Appendf(entries, `{"from":%d,"to":%[1]d},`, ledger)
		gapped = fmt.Appendf(gapped, `{"from":%d,"to":%[1]d},`, 2*ledger)
	}
	for _, c := range []struct {
		name, items string
		most        uint64
	}{
		{"packs", strings.Repeat(`{},`, 2_600_000), 4 << 10},
		{"packs", strings.Repeat(`{"from":1,"to":1},`, 400_000), 4 << 10},
		{"times", strings.Repeat(`[],`, 2_600_000), 4 << 10},
		{"contracts", strings.Repeat(`"",`, 2_600_000), 64 << 10},
		{"times", strings.Repeat(`[1],`, 2_000_000), 12 << 20},
		{"packs", string(gapped), 256 << 10},
		{"packs", string(entries), 24 << 20},
	} {
		text := []byte(`{"version":1,"` + c.name + `":[` + c.items + `null]}`)
		var err error
		spent := allocatedBy(func() { _, err = ParseManifest(text) })
		if err == nil || !strings.Contains(err.Error(), "too many") || spent > c.most {
			t.Errorf("%.50s gives %v, after %d bytes", text, err, spent)
		}
	}
}
