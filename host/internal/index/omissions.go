package index

import (
	"cmp"
	"context"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// AddOmitted compares some of a sound folder's ledgers with a source, and adds the announcements that only the source has.
// It removes none but one that such an announcement contradicts, since the source may be the one that leaves some out.
func (r *Repairer) AddOmitted(ctx context.Context, wanted span.Set, source Source) error {
	held, err := source.Holds(ctx, wanted)
	if err != nil {
		return err
	}
	own := r.Folder.Reader()
	var omitted []wire.Row
	err = source.Read(ctx, held, func(part Part) error {
		if err := packdir.CheckTimes(&r.Folder.Manifest, part.Times); err != nil {
			return err
		}
		more, err := omittedFrom(own, part.Ledgers, part.Rows)
		if omitted = append(omitted, more...); err != nil || len(omitted) < packdir.PackSize {
			return err
		}
		err = r.add(omitted)
		omitted = nil
		return err
	})
	return cmp.Or(err, r.add(omitted))
}

// omittedFrom returns those of a source's announcements in some ledgers that packs lack. It leaves out doubtful ones.
func omittedFrom(packs *packdir.Reader, ledgers span.Span, rows []wire.Row) (omitted []wire.Row, _ error) {
	ours, err := packs.Rows(ledgers)
	if err != nil {
		return nil, err
	}
	for _, difference := range packdir.Compare(ours, rows) {
		if !difference.Doubtful {
			omitted = append(omitted, difference.Lacked...)
		}
	}
	return omitted, nil
}

// add writes again each pack that some rows belong in. They are in the order of their ledgers.
func (r *Repairer) add(rows []wire.Row) error {
	for len(rows) > 0 {
		entry := r.Folder.Entries[r.Folder.Find(rows[0].ID.Ledger())]
		added := packdir.RowsIn(rows, entry.Span())
		rows = rows[len(added):]

		isAdded := map[eventid.ID]bool{}
		for _, row := range added {
			isAdded[row.ID] = row.Flags&wire.Unverified == 0
		}
		kept, err := r.Folder.Reader().Rows(entry.Span())
		if err != nil {
			return err
		}
		kept = slices.DeleteFunc(kept, func(row wire.Row) bool { return isAdded[row.ID] })
		if _, err := r.Folder.Restore(entry, append(kept, added...)); err != nil {
			return err
		}
		if err := r.commit(r.Folder.Entries[r.Folder.Find(added[0].ID.Ledger())].Name()); err != nil {
			return err
		}
	}
	return nil
}
