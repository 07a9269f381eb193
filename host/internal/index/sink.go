// Package index does an operator's work on packs: it writes the core's proved pages to a folder, and merges, verifies and repairs folders.
package index

import (
	"cmp"
	"slices"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
)

// saveInterval is the most work that a kill can undo.
const saveInterval = 2 * time.Second

// Sink takes pages in chain order. After an error it writes nothing more.
type Sink struct {
	// LeftOut hears of a ledger whose announcements no pack can hold. The folder gets a gap there.
	LeftOut func(ledger uint32, announcements int)

	folder *packdir.Folder
	// contracts gives the folder's number for each of the core's.
	contracts []uint32

	// These are what has come since the last save.
	ledgers packdir.Range
	rows    []packdir.Row
	times   []packdir.Mark

	following bool
	savedAt   time.Time
	err       error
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
	page, err := DecodePart(delivery)
	if s.err = cmp.Or(s.err, err); s.err != nil {
		return s.err
	}
	if s.ledgers.To == 0 || page.From != s.ledgers.To+1 { // the folder has any ledgers between
		if err := s.Save(); err != nil {
			return err
		}
		s.ledgers.From = page.From
	}
	s.folder.Network, s.times = page.Network, append(s.times, page.Times...)
	for _, row := range page.Rows {
		row.Contract = s.contracts[row.Contract]
		s.rows = append(s.rows, row)
	}
	s.ledgers.To = page.To
	for s.err == nil && len(s.rows) >= s.folder.Room(s.ledgers.From) {
		s.saveThrough(s.rows[s.folder.Room(s.ledgers.From)-1].Ledger)
	}
	return s.err
}

// SaveIfDue saves if the last save was long ago, or if nothing more will come for now.
func (s *Sink) SaveIfDue(caughtUp bool) error {
	if caughtUp || time.Since(s.savedAt) >= saveInterval {
		s.saveThrough(s.ledgers.To)
	}
	s.following = s.following || caughtUp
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
	// What this run wrote while it caught up is joined up as it goes. Wallets may have all else.
	if s.following || s.folder.JoinFrom == 0 {
		s.folder.JoinFrom = s.ledgers.From
	}
	saved := packdir.Range{From: s.ledgers.From, To: last}
	count := len(packdir.RowsIn(s.rows, saved))
	// A ledger that is too large fills a pack, so it is the last of its save.
	if rows := packdir.RowsIn(s.rows, packdir.Range{From: last, To: last}); !packdir.Fits(rows) {
		s.LeftOut(last, len(rows))
		saved.To--
	}
	if s.err = s.folder.AddTimes(s.times); s.err == nil && saved.From <= saved.To {
		s.err = s.folder.Put(saved, packdir.RowsIn(s.rows, saved))
	}
	if s.err == nil {
		s.err = s.folder.Commit()
	}
	// The folder keeps few times beyond what it covers, so those are offered again.
	s.times = slices.DeleteFunc(s.times, func(mark packdir.Mark) bool { return mark.Ledger <= last })
	s.rows, s.ledgers.From, s.savedAt = s.rows[:copy(s.rows, s.rows[count:])], last+1, time.Now()
}
