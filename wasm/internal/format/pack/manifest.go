// Package pack reads packs and their manifest. docs/pack-format.md specifies both formats.
package pack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sort"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/small/xxh64"
)

const (
	// ManifestName is the manifest's path below the root of the packs.
	ManifestName = "manifest.json"
	// MaxManifestSize and MaxPackSize bound what a reader will hold.
	MaxManifestSize = 8 << 20
	MaxPackSize     = 8 << 20

	version = 1
	// maxItems bounds a manifest's entries, and its close times.
	maxItems, maxContracts = 100_000, 256
	// maxStretches bounds its unbroken runs of ledgers, since an inbox does work for each with every page.
	maxStretches = 1000
)

// Entry is a range of ledgers and its pack. A range with no announcements has no file.
type Entry struct {
	From, To      uint32
	Announcements int
	Bytes         int
	Checksum      uint64
}

// Name returns the pack's path below the root.
func (e Entry) Name() string {
	return text.Int(e.From) + "-" + text.Int(e.To) + "-" + hex64(e.Checksum) + ".pack"
}

// Manifest lists what a folder of packs covers.
type Manifest struct {
	Network   string
	Contracts []string
	Entries   []Entry      // in order, with no overlap
	Times     []event.Mark // in order
}

// ParseManifest reads and checks a manifest. It stops at the first bad item.
func ParseManifest(data []byte) (*Manifest, error) {
	var m Manifest
	var written int64
	var sum uint64
	var covered, stretches uint32
	j := &json.Reader{Data: bytes.TrimPrefix(data, []byte("\uFEFF"))}
	for name := range j.Members() {
		switch string(name) {
		case "version":
			written = j.Int()
		case "network":
			m.Network = j.Text()
		case "contracts":
			for range j.Elements() {
				m.Contracts = append(m.Contracts, j.Text())
				j.Require(len(m.Contracts) <= maxContracts)
			}
		case "packs":
			for range j.Elements() {
				e := readEntry(j)
				if covered == 0 || e.From != covered+1 {
					stretches++
				}
				m.Entries = append(m.Entries, e)
				j.Require(len(m.Entries) <= maxItems && stretches <= maxStretches && e.mayFollow(covered))
				covered = e.To
			}
		case "times":
			for range j.Elements() {
				mark := readMark(j)
				m.Times = append(m.Times, mark)
				j.Require(len(m.Times) <= maxItems && mark.Ledger != 0)
			}
		case "checksum":
			sum = readChecksum(j)
		default:
			j.Skip()
		}
	}
	switch {
	case written > version:
		return nil, errors.New("it has format version " + text.Int(written) + ", which needs a newer stealthscan")
	case j.Status == json.Unfit:
		return nil, errors.New("its ranges or sizes are impossible, or it lists too many")
	case !j.Finish() || written != version || m.Network == "":
		return nil, errors.New("it is not a manifest of packs")
	case sum != m.checksum():
		return nil, errors.New("its checksum is wrong")
	}
	return &m, nil
}

func readEntry(j *json.Reader) (e Entry) {
	for name := range j.Members() {
		switch string(name) {
		case "from":
			e.From = j.Uint32()
		case "to":
			e.To = j.Uint32()
		case "announcements":
			e.Announcements = int(j.Uint32())
		case "bytes":
			e.Bytes = int(j.Uint32())
		case "checksum":
			e.Checksum = readChecksum(j)
		default:
			j.Skip()
		}
	}
	return e
}

func readMark(j *json.Reader) (mark event.Mark) {
	for i := range j.Elements() {
		if i == 0 {
			mark.Ledger = j.Uint32()
		} else {
			mark.Time = j.Int()
		}
	}
	return mark
}

// readChecksum leaves bad digits to the comparison that follows.
func readChecksum(j *json.Reader) uint64 {
	var sum [8]byte
	text.DecodeHex(sum[:], j.Bytes())
	return binary.BigEndian.Uint64(sum[:])
}

func hex64(n uint64) string {
	return string(text.AppendHex(nil, binary.BigEndian.AppendUint64(nil, n)))
}

// checksum covers the values and not the text, so a proxy may reformat the JSON.
func (m *Manifest) checksum() uint64 {
	var lines []byte
	add := func(values ...string) {
		for _, value := range values {
			lines = append(append(lines, value...), '\n')
		}
	}
	add(text.Int(version), m.Network)
	add(m.Contracts...)
	for _, e := range m.Entries {
		add(text.Int(e.From), text.Int(e.To), text.Int(e.Announcements), text.Int(e.Bytes), hex64(e.Checksum))
	}
	for _, mark := range m.Times {
		add(text.Int(mark.Ledger), text.Int(mark.Time))
	}
	return xxh64.Sum(lines)
}

func (e Entry) mayFollow(covered uint32) bool {
	return covered < e.From && e.From <= e.To && e.To <= eventid.MaxLedger &&
		uint(e.Bytes) <= MaxPackSize && uint(e.Announcements) <= uint(e.Bytes/leastRowSize)
}

// Find returns the index of the entry that holds a ledger, or else of the next one, which may be past the last.
func (m *Manifest) Find(ledger uint32) int {
	return sort.Search(len(m.Entries), func(i int) bool { return m.Entries[i].To >= ledger })
}
