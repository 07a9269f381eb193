// Package pack is the one reader of packs and their manifest. docs/pack-format.md specifies
// both formats, and package packformat holds what the reader shares with the writer.
package pack

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/small/xxh64"
)

const (
	// ManifestName is the manifest's path below the root of the packs.
	ManifestName = packformat.ManifestName
	// MaxManifestSize bounds what a reader will hold of a manifest.
	MaxManifestSize = packformat.MaxFileSize
)

// Entry is a span and its pack.
type Entry = packformat.Entry

// Manifest is a manifest that has been checked, and so can be trusted to read its packs.
type Manifest struct{ packformat.Manifest }

const byteOrderMark = "\uFEFF"

// ParseManifest reads and checks a manifest.
// It stops at the first bad item of a list, so a hostile manifest costs little memory.
func ParseManifest(data []byte) (*Manifest, error) {
	p := manifestParser{json: &json.Reader{Data: bytes.TrimPrefix(data, []byte(byteOrderMark))}}
	p.readFields()
	m := &p.manifest
	switch {
	case p.version > packformat.Version:
		return nil, packformat.NewerError{Version: p.version}
	case p.json.Status == json.Unfit:
		return nil, errors.New("its ranges or sizes are impossible, or it lists too many")
	case !p.json.Finish(), p.version != packformat.Version, m.Network == "":
		return nil, errors.New("it is not a manifest of packs")
	case p.checksum != xxh64.Sum(m.Checksummed()):
		return nil, errors.New("its checksum is wrong")
	case len(m.Contracts) == 0:
		return nil, errors.New("it names no contract")
	}
	return m, nil
}

// manifestParser holds what has been read so far. A list that is repeated goes on from the earlier one.
type manifestParser struct {
	json     *json.Reader
	manifest Manifest
	// version and checksum are what the text claims.
	version  int64
	checksum uint64
	// spans counts the spans that manifest.Covered would return.
	spans int
}

func (p *manifestParser) readFields() {
	for name := range p.json.Members() {
		switch string(name) {
		case "version":
			p.version = p.json.Int()
		case "network":
			p.manifest.Network = p.json.Text()
		case "contracts":
			for range p.json.Elements() {
				p.addContract(p.json.Text())
			}
		case "packs":
			for range p.json.Elements() {
				p.addEntry(readEntry(p.json))
			}
		case "times":
			for range p.json.Elements() {
				p.addMark(readMark(p.json))
			}
		case "checksum":
			p.checksum = readChecksum(p.json)
		default:
			p.json.Skip()
		}
	}
}

func (p *manifestParser) addContract(contract string) {
	m := &p.manifest
	p.json.Require(len(m.Contracts) < packformat.MaxContracts)
	m.Contracts = append(m.Contracts, contract)
}

func (p *manifestParser) addEntry(entry Entry) {
	m := &p.manifest
	end := m.End()
	if end == 0 || entry.From != end+1 {
		p.spans++
	}
	withinLimits := len(m.Entries) < packformat.MaxEntries && p.spans <= packformat.MaxSpans
	p.json.Require(withinLimits && entry.MayFollow(end))
	m.Entries = append(m.Entries, entry)
}

func (p *manifestParser) addMark(mark event.Mark) {
	m := &p.manifest
	earliest := uint32(1)
	if len(m.Times) > 0 {
		earliest = m.Times[len(m.Times)-1].Ledger
	}
	p.json.Require(len(m.Times) < packformat.MaxTimes && mark.Ledger >= earliest)
	m.Times = append(m.Times, mark)
}

func readEntry(j *json.Reader) Entry {
	var entry Entry
	for name := range j.Members() {
		switch string(name) {
		case "from":
			entry.From = j.Uint32()
		case "to":
			entry.To = j.Uint32()
		case "announcements":
			entry.Announcements = int(j.Uint32())
		case "bytes":
			entry.Bytes = int(j.Uint32())
		case "checksum":
			entry.Checksum = readChecksum(j)
		default:
			j.Skip()
		}
	}
	return entry
}

// readMark reads a pair of a ledger and its close time.
func readMark(j *json.Reader) event.Mark {
	var mark event.Mark
	for i := range j.Elements() {
		if i == 0 {
			mark.Ledger = j.Uint32()
		} else {
			mark.Time = j.Int()
		}
	}
	return mark
}

// readChecksum does not refuse bad digits itself. They give a number that the manifest's own checksum then has to match.
func readChecksum(j *json.Reader) uint64 {
	var checksum [8]byte
	text.DecodeHex(checksum[:], j.Bytes())
	return binary.BigEndian.Uint64(checksum[:])
}
