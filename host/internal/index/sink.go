// Package index does an operator's work on packs. It writes the core's proved pages
// to a folder, and it merges, verifies and repairs folders.
package index

import (
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Sink takes pages in chain order, and saves them to a folder. After an error it writes nothing more.
type Sink struct {
	// LeftOut hears of a ledger whose announcements no pack can hold. The folder gets a gap there.
	LeftOut func(ledger uint32, announcements int)

	folder *packdir.Folder
	reader *packdir.Reader
	// contracts has the folder's number for each of the core's contracts.
	contracts []uint8

	// unsaved is the ledgers that have come since the last save. If none has, it is empty and ends where the last page did.
	unsaved span.Span
	// rows are the announcements of the unsaved ledgers, with the folder's numbers for contracts.
	rows []wire.Row
	// times are the close times that the next save offers to the folder.
	times []wire.Mark

	pace Pace
	// err is the first error, which every later call returns.
	err error
}

// NewSink returns a sink for a folder that has these contracts, which are in the core's order.
func NewSink(folder *packdir.Folder, contracts []string) *Sink {
	s := &Sink{folder: folder, reader: folder.Reader(), pace: NewPace()}
	for _, contract := range contracts {
		s.contracts = append(s.contracts, uint8(slices.Index(folder.Contracts, contract)))
	}
	return s
}

// Take takes a part, and saves whenever a pack is full. If the folder has some of its ledgers already, it adds what was left out of those.
func (s *Sink) Take(part Part) error {
	lacked := s.folder.Lacks(part.Ledgers)
	for _, ledgers := range lacked.Lacks(part.Ledgers) {
		if s.err == nil {
			s.err = s.mend(ledgers, packdir.RowsIn(part.Rows, ledgers))
		}
	}
	for _, ledgers := range lacked {
		if s.err == nil {
			s.err = s.take(Part{Ledgers: ledgers, Network: part.Network, Rows: packdir.RowsIn(part.Rows, ledgers), Times: part.Times})
		}
	}
	return s.err
}

// Save publishes all that has come.
func (s *Sink) Save() error {
	if s.err == nil {
		s.err = s.saveAll()
	}
	return s.err
}

// SaveIfDue saves if the last save was long ago, or if nothing more will come for now.
func (s *Sink) SaveIfDue(caughtUp bool) error {
	if !caughtUp && !s.pace.IsDue() {
		return s.err
	}
	err := s.Save()
	if caughtUp {
		s.pace.IsFollowing = true
	}
	return err
}

func (s *Sink) take(part Part) error {
	// A save must not claim the ledgers between two parts, which the folder has already.
	if part.Ledgers.From != s.unsaved.To+1 || s.unsaved.Empty() {
		if err := s.saveAll(); err != nil {
			return err
		}
		s.unsaved.From = part.Ledgers.From
	}
	s.unsaved.To = part.Ledgers.To
	s.folder.Network = part.Network
	s.times = append(s.times, part.Times...)
	s.rows = s.appendRenumbered(s.rows, part.Rows)
	return s.saveFullPacks()
}

func (s *Sink) appendRenumbered(to, rows []wire.Row) []wire.Row {
	for _, row := range rows {
		row.Contract = s.contracts[row.Contract]
		to = append(to, row)
	}
	return to
}

func (s *Sink) mend(ledgers span.Span, rows []wire.Row) error {
	omitted, err := omittedFrom(s.reader, ledgers, s.appendRenumbered(nil, rows))
	if err != nil {
		return err
	}
	return (&Repairer{Folder: s.folder}).add(omitted)
}

func (s *Sink) saveFullPacks() error {
	for {
		room := s.folder.Room(s.unsaved.From)
		if len(s.rows) < room {
			return nil
		}
		if err := s.saveThrough(s.rows[room-1].ID.Ledger()); err != nil {
			return err
		}
	}
}

func (s *Sink) saveAll() error {
	if s.unsaved.Empty() {
		return nil
	}
	return s.saveThrough(s.unsaved.To)
}

// saveThrough publishes the unsaved ledgers up to one of them.
func (s *Sink) saveThrough(last uint32) error {
	s.pace.SetJoinFrom(&s.folder.Directory, s.unsaved.From)
	taken := span.Span{From: s.unsaved.From, To: last}

	// A ledger that is too large fills a pack, so it is always the last of its save.
	saved := taken
	if lastRows := packdir.RowsIn(s.rows, span.Of(last)); !packdir.Fits(lastRows) {
		s.LeftOut(last, len(lastRows))
		saved.To--
	}
	if err := s.folder.AddTimes(s.times); err != nil {
		return err
	}
	if !saved.Empty() {
		if err := s.folder.Put(saved, packdir.RowsIn(s.rows, saved)); err != nil {
			return err
		}
	}
	if err := s.folder.Commit(); err != nil {
		return err
	}

	// The folder keeps few times beyond what it covers, so the later ones stay to be offered again.
	s.times = slices.DeleteFunc(s.times, func(mark wire.Mark) bool { return mark.Ledger <= last })
	s.rows = slices.Delete(s.rows, 0, len(packdir.RowsIn(s.rows, taken)))
	s.unsaved.From = last + 1
	s.pace.NoteSave()
	return nil
}
