package packdir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

const (
	// ManifestName is the one file that changes under its name.
	ManifestName = "manifest.json"
	// maxItems bounds a manifest's entries, and its close times.
	maxItems, maxContracts = 100_000, 256
	// maxStretches bounds its unbroken runs of ledgers, since an inbox does work for each with every page.
	maxStretches = 1000
)

// Checksum is an XXH64, which JSON holds as 16 hex digits.
type Checksum uint64

func (c Checksum) String() string { return fmt.Sprintf("%016x", uint64(c)) }

// MarshalText implements encoding.TextMarshaler.
func (c Checksum) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Checksum) UnmarshalText(text []byte) error {
	sum, err := strconv.ParseUint(string(text), 16, 64)
	*c = Checksum(sum)
	return err
}

// Entry is a range of ledgers and its pack. A range with no announcement has no file.
type Entry struct {
	From          uint32   `json:"from"`
	To            uint32   `json:"to"`
	Announcements uint32   `json:"announcements"`
	Bytes         uint32   `json:"bytes,omitzero"`
	Checksum      Checksum `json:"checksum,omitzero"`
}

// Name returns the name of the pack's file.
func (e Entry) Name() string { return fmt.Sprintf("%d-%d-%s.pack", e.From, e.To, e.Checksum) }

// Range returns the entry's ledgers.
func (e Entry) Range() Range { return Range{e.From, e.To} }

func (e Entry) hasFile() bool { return e.Announcements > 0 }

// Manifest lists what a folder covers. Its zero value describes a folder that has none yet.
type Manifest struct {
	Version   int      `json:"version"`
	Network   string   `json:"network"`
	Contracts []string `json:"contracts"`
	Packs     []Entry  `json:"packs"`
	Times     []Mark   `json:"times"`
	Checksum  Checksum `json:"checksum"`
}

var (
	errNoManifest = errors.New("it is not a manifest of packs")
	errImpossible = errors.New("its ranges or sizes are impossible, or it lists too many")
)

func parseManifest(data []byte) (*Manifest, error) {
	// The lists stay text at first, so that one can be refused at its first bad item.
	var raw struct {
		Manifest
		Contracts json.RawMessage `json:"contracts"`
		Packs     json.RawMessage `json:"packs"`
		Times     json.RawMessage `json:"times"`
	}
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &raw)
	m := &raw.Manifest
	if m.Version > formatVersion {
		return nil, fmt.Errorf("it has format version %d, %w", m.Version, ErrNewer)
	} else if err != nil || m.Version != formatVersion {
		return nil, errNoManifest
	}
	err = cmp.Or(
		parseList(raw.Contracts, &m.Contracts, maxContracts, func(string) bool { return true }),
		parseList(raw.Packs, &m.Packs, maxItems, func(e Entry) bool {
			return m.End() < e.From && e.From <= e.To && e.To <= eventid.MaxLedger && e.Bytes <= MaxFileSize && e.Announcements <= e.Bytes/leastRowSize
		}),
		parseList(raw.Times, &m.Times, maxItems, func(mark Mark) bool {
			return mark.Ledger != 0 && (len(m.Times) == 0 || m.Times[len(m.Times)-1].Ledger <= mark.Ledger)
		}),
	)
	switch {
	case err != nil:
		return nil, err
	case len(m.Covered()) > maxStretches:
		return nil, errImpossible
	case m.Checksum != m.sum():
		return nil, errors.New("its checksum is wrong")
	case m.Network == "" || len(m.Contracts) == 0:
		return nil, errors.New("it names no network or no contract")
	}
	return m, nil
}

func parseList[T any](text json.RawMessage, list *[]T, most int, mayFollow func(T) bool) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if opening, _ := decoder.Token(); opening != nil && opening != json.Delim('[') {
		return errNoManifest
	}
	for decoder.More() {
		var item T
		if decoder.Decode(&item) != nil {
			return errNoManifest
		}
		if len(*list) == most || !mayFollow(item) {
			return errImpossible
		}
		*list = append(*list, item)
	}
	return nil
}

// sum covers the values and not the text, so a proxy may reformat the JSON.
func (m *Manifest) sum() Checksum {
	digest := xxhash.New()
	fmt.Fprintf(digest, "%d\n%s\n", m.Version, m.Network)
	for _, contract := range m.Contracts {
		fmt.Fprintln(digest, contract)
	}
	for _, e := range m.Packs {
		fmt.Fprintf(digest, "%d\n%d\n%d\n%d\n%s\n", e.From, e.To, e.Announcements, e.Bytes, e.Checksum)
	}
	for _, mark := range m.Times {
		fmt.Fprintf(digest, "%d\n%d\n", mark.Ledger, mark.Time)
	}
	return Checksum(digest.Sum64())
}

func (m Manifest) encode() ([]byte, error) {
	m.Version, m.Packs, m.Times = formatVersion, append([]Entry{}, m.Packs...), append([]Mark{}, m.Times...)
	m.Checksum = m.sum()
	data, err := json.Marshal(m)
	if len(data) >= MaxFileSize || max(len(m.Packs), len(m.Times)) > maxItems || len(m.Covered()) > maxStretches {
		return nil, errors.New("the manifest would be larger, or have more gaps, than readers accept. Go on in a new folder")
	}
	return append(data, '\n'), err
}

// Covered returns the unbroken stretches of ledgers that the folder has, in order.
func (m *Manifest) Covered() (stretches Ranges) {
	for _, e := range m.Packs {
		stretches.Add(e.Range())
	}
	return stretches
}

// find returns the place of the entry that holds a ledger, or else of the next one, which may be past the last.
func (m *Manifest) find(ledger uint32) int {
	return sort.Search(len(m.Packs), func(i int) bool { return m.Packs[i].To >= ledger })
}

// Lacks returns the parts of a range that the folder does not have.
func (m *Manifest) Lacks(wanted Range) Ranges {
	near := Manifest{Packs: m.Packs[m.find(wanted.From):min(m.find(wanted.To)+1, len(m.Packs))]}
	return Ranges{wanted}.Minus(near.Covered())
}

// End returns the last ledger that the folder has, or zero.
func (m *Manifest) End() uint32 {
	if len(m.Packs) == 0 {
		return 0
	}
	return m.Packs[len(m.Packs)-1].To
}

// HasAnnouncements reports whether any range has a pack.
func (m *Manifest) HasAnnouncements() bool {
	return slices.ContainsFunc(m.Packs, Entry.hasFile)
}
