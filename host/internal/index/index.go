// Package index is the sink that writes the core's proved pages to a folder of packs.
package index

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// saveInterval is the most work that a kill can undo.
const saveInterval = 2 * time.Second

// Sink takes pages in chain order. After an error it writes nothing more.
type Sink struct {
	folder *packdir.Folder
	// contracts gives the folder's number for each of the core's.
	contracts []uint32

	// These are what has come since the last save.
	ledgers packdir.Range
	rows    []packdir.Row
	times   []packdir.Mark

	savedAt time.Time
	err     error
}

// NewSink returns a sink for a folder that has these contracts, which are in the core's order.
func NewSink(folder *packdir.Folder, contracts []string) *Sink {
	s := &Sink{folder: folder, savedAt: time.Now()}
	for _, contract := range contracts {
		s.contracts = append(s.contracts, uint32(slices.Index(folder.Contracts, contract)))
	}
	return s
}

// Take takes an IndexPage delivery, and saves whenever a pack is full.
func (s *Sink) Take(delivery []byte) error {
	page, ok := wire.DecodePage(delivery)
	if !ok {
		s.err = cmp.Or(s.err, errors.New("the core delivered a malformed page"))
	}
	if s.err != nil {
		return s.err
	}
	if s.ledgers.To == 0 || page.From != s.ledgers.To+1 { // the folder has any ledgers between
		if err := s.Save(); err != nil {
			return err
		}
		s.ledgers.From = page.From
	}
	s.folder.Network = page.Network
	for _, mark := range page.Times {
		s.times = append(s.times, packdir.Mark(mark))
	}
	for i := range page.Rows {
		s.rows = append(s.rows, s.rowOf(&page.Rows[i]))
	}
	s.ledgers.To = page.To
	for s.err == nil && len(s.rows) >= s.folder.Room(s.ledgers.From) {
		s.saveThrough(s.rows[s.folder.Room(s.ledgers.From)-1].Ledger)
	}
	return s.err
}

func (s *Sink) rowOf(from *wire.Row) packdir.Row {
	row := packdir.Row{
		Contract: s.contracts[from.Contract], EphemeralKey: from.EphemeralKey, Address: from.Address, Tag: from.Tag, Scheme2: from.Scheme == 2,
		TagOnly: from.Flags&wire.TagOnly != 0, Untagged: from.Flags&wire.Untagged != 0, Unverified: from.Flags&wire.Unverified != 0,
	}
	row.Ledger, row.Transaction, row.Operation, row.Index = from.ID.Parts()
	return row
}

// SaveIfDue saves if the last save was long ago, or if nothing more will come for now.
func (s *Sink) SaveIfDue(caughtUp bool) error {
	if caughtUp || time.Since(s.savedAt) >= saveInterval {
		return s.Save()
	}
	return s.err
}

// Save publishes all that has come.
func (s *Sink) Save() error {
	s.saveThrough(s.ledgers.To)
	return s.err
}

func (s *Sink) saveThrough(last uint32) {
	if s.err != nil || last < max(s.ledgers.From, 1) {
		return
	}
	count := sort.Search(len(s.rows), func(i int) bool { return s.rows[i].Ledger > last })
	if s.err = s.folder.AddTimes(s.times); s.err == nil {
		s.err = s.folder.Put(packdir.Range{From: s.ledgers.From, To: last}, s.rows[:count])
	}
	if s.err == nil {
		s.err = s.folder.Commit()
	}
	// The folder keeps few times beyond what it covers, so those are offered again.
	s.times = slices.DeleteFunc(s.times, func(mark packdir.Mark) bool { return mark.Ledger <= last })
	s.rows, s.ledgers.From, s.savedAt = s.rows[:copy(s.rows, s.rows[count:])], last+1, time.Now()
}
