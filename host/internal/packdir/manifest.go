package packdir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

const manifestName = "manifest.json"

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

// Range is some ledgers, inclusive.
type Range struct{ From, To uint32 }

// Manifest lists what a folder covers. Its zero value describes a folder that has none yet.
type Manifest struct {
	Version   int      `json:"version"`
	Network   string   `json:"network"`
	Contracts []string `json:"contracts"`
	Packs     []Entry  `json:"packs"`
	Times     []Mark   `json:"times"`
	Checksum  Checksum `json:"checksum"`
}

func parseManifest(data []byte) (*Manifest, error) {
	var m Manifest
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &m)
	switch {
	case m.Version > formatVersion:
		return nil, fmt.Errorf("it has format version %d, which needs a newer stealthscan", m.Version)
	case err != nil || m.Version != formatVersion:
		return nil, errors.New("it is not a manifest of packs")
	case m.Checksum != m.sum():
		return nil, errors.New("its checksum is wrong")
	case m.Network == "" || len(m.Contracts) == 0:
		return nil, errors.New("it names no network or no contract")
	}
	var covered uint32
	for _, e := range m.Packs {
		if e.From <= covered || e.To < e.From || e.To > eventid.MaxLedger || e.Bytes > maxFileSize || e.Announcements > e.Bytes/leastRowSize {
			return nil, errors.New("its ranges or sizes are impossible")
		}
		covered = e.To
	}
	return &m, nil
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
	if len(data) >= maxFileSize {
		return nil, fmt.Errorf("the manifest would pass %d MiB, which no reader accepts. Go on in a new folder", maxFileSize>>20)
	}
	return append(data, '\n'), err
}

// Covered returns the unbroken stretches of ledgers that the folder has, in order.
func (m *Manifest) Covered() (stretches []Range) {
	for _, e := range m.Packs {
		if n := len(stretches); n > 0 && stretches[n-1].To+1 == e.From {
			stretches[n-1].To = e.To
		} else {
			stretches = append(stretches, Range{e.From, e.To})
		}
	}
	return stretches
}

// Lacks returns the parts of a range that the folder does not have, in order.
func (m *Manifest) Lacks(wanted Range) (gaps []Range) {
	for _, e := range m.Packs {
		if e.From > wanted.From && wanted.From <= wanted.To {
			gaps = append(gaps, Range{wanted.From, min(e.From-1, wanted.To)})
		}
		wanted.From = max(wanted.From, e.To+1)
	}
	if wanted.From <= wanted.To {
		gaps = append(gaps, wanted)
	}
	return gaps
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
	return slices.ContainsFunc(m.Packs, func(e Entry) bool { return e.Announcements > 0 })
}
