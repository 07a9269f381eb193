package packdir

import (
	"errors"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// TransferReader reads spans from files of transfers, and checks each file as it does.
type TransferReader struct {
	*packformat.Manifest
	files Files
	// unlocked means that a writer may replace files while they are read.
	unlocked bool
	// latest and its rows are kept because the next span is often in the same file.
	latest     packformat.Entry
	latestRows []transferformat.Row
}

// NewTransferReader reads the manifest of the transfers beside some packs. It returns nil if they have none.
func NewTransferReader(packs Files) (*TransferReader, error) {
	files := packs.below(transferformat.Folder)
	manifest, err := files.loadManifest(packformat.Transfers)
	if errors.Is(err, errMissing) && (files.fetch != nil || !HasTransfers(packs.dir)) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &TransferReader{Manifest: manifest, files: files, unlocked: true}, nil
}

// TransferPiece is the part of one entry that lies in a wanted span.
type TransferPiece struct {
	Ledgers span.Span
	Entry   packformat.Entry
	// Rows must not be changed. There are none if the file has Damage.
	Rows   []transferformat.Row
	Damage *DamagedError
}

// Err returns the damage as an error, or nil.
func (p TransferPiece) Err() error {
	if p.Damage == nil {
		return nil
	}
	return p.Damage
}

// Walk passes on what the manifest has of some ledgers, in order. It goes on past a damaged file.
func (r *TransferReader) Walk(rest span.Span, take func(TransferPiece) error) error {
	for !rest.Empty() {
		at := r.Find(rest.From)
		if at == len(r.Entries) || r.Entries[at].From > rest.To {
			return nil
		}
		entry := r.Entries[at]
		rows, err := r.rowsOf(entry)
		if errors.Is(err, errMissing) && r.unlocked {
			if current := r.files.manifestWithout(entry, r.Manifest); current != nil {
				r.Manifest = current
				continue
			}
		}
		damage, isDamage := errors.AsType[*DamagedError](err)
		if err != nil && !isDamage {
			return err
		}
		ledgers := rest.Within(entry.Span())
		if err := take(TransferPiece{Ledgers: ledgers, Entry: entry, Rows: transfersIn(rows, ledgers), Damage: damage}); err != nil {
			return err
		}
		rest.From = ledgers.To + 1
	}
	return nil
}

// Rows returns a copy of the rows that are filed under some ledgers. A damaged file is an error.
func (r *TransferReader) Rows(wanted span.Span) (rows []transferformat.Row, err error) {
	err = r.Walk(wanted, func(piece TransferPiece) error {
		rows = append(rows, piece.Rows...)
		return piece.Err()
	})
	return rows, err
}

func (r *TransferReader) rowsOf(entry packformat.Entry) ([]transferformat.Row, error) {
	switch {
	case !entry.HasPack():
		return nil, nil
	case entry == r.latest:
		return r.latestRows, nil
	}
	file, err := r.files.loadPack(entry)
	if err != nil {
		return nil, err
	}
	rows := make([]transferformat.Row, 0, min(entry.Rows, SafeTransferRows))
	if err := transferformat.ReadFile(file, entry, func(row *transferformat.Row) { rows = append(rows, *row) }); err != nil {
		return nil, r.files.damaged(entry.Name(), err)
	}
	r.latest = entry
	r.latestRows = rows
	return rows, nil
}
