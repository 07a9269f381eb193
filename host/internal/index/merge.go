package index

import (
	"context"
	"fmt"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/span"
)

// DisagreementError says that packs to be merged differ from what the folder has of the same ledgers.
type DisagreementError struct {
	// First is the first ledger that differs, and Count is how many do.
	First uint32
	Count int
}

func (e *DisagreementError) Error() string {
	if e.Count == 1 {
		return fmt.Sprintf("the announcements of ledger %d differ", e.First)
	}
	return fmt.Sprintf("the announcements of ledger %d and %d more differ", e.First, e.Count-1)
}

// Merge puts into a folder what it lacks of some packs, and compares the rest. It does not commit.
func Merge(ctx context.Context, folder *packdir.Folder, packs *packdir.Reader) error {
	if err := folder.AddTimes(packs.Times); err != nil {
		return err
	}
	packs.Select(folder.Contracts)
	own := folder.Reader()
	var differences []packdir.Difference
	err := packs.Walk(packs.Covered(), func(piece packdir.Piece) error {
		if piece.Damage != nil {
			return piece.Damage
		}
		gaps := folder.Lacks(piece.Ledgers)
		overlaps := span.SetOf(piece.Ledgers).Minus(gaps)
		for _, overlap := range overlaps {
			ours, err := own.Rows(overlap)
			if err != nil {
				return err
			}
			theirs := packdir.RowsIn(piece.Rows, overlap)
			differences = append(differences, packdir.Compare(ours, theirs)...)
		}
		for _, gap := range gaps {
			if err := folder.Put(gap, packdir.RowsIn(piece.Rows, gap)); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if len(differences) > 0 {
		return &DisagreementError{First: differences[0].Ledger, Count: len(differences)}
	}
	return nil
}
