package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
)

// The reasons why a pack cannot be rebuilt.
var (
	ErrUnavailable = errors.New("no source has")
	ErrFewer       = errors.New("the sources give fewer announcements")
)

// Repairer rebuilds what is damaged in a folder. Each ledger comes from the first source that has it.
type Repairer struct {
	Folder  *packdir.Folder
	Sources []Source
	Warn    func(string)
	// Rebuilt names the files that have been replaced.
	Rebuilt []string
}

// Run rebuilds all that it can. The folder never claims less than it did, so a pack that stays damaged is not forgotten.
func (r *Repairer) Run(ctx context.Context, damage packdir.Damage) (failure error) {
	if damage.Manifest {
		return r.rebuildAll(ctx, damage.Packs)
	}
	for _, entry := range damage.Packs {
		err := r.rebuild(ctx, entry)
		if err != nil && !errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrFewer) {
			return err
		}
		if failure == nil {
			failure = err
		} else if err != nil {
			r.Warn(err.Error())
		}
	}
	return failure
}

func (r *Repairer) rebuild(ctx context.Context, entry packdir.Entry) error {
	rows, _, err := r.gather(ctx, entry, entry.Range())
	if err != nil {
		return err
	}
	same, err := r.Folder.Restore(entry, rows)
	if err == nil {
		err = r.Folder.Commit()
	}
	if err != nil {
		return err
	}
	if r.Rebuilt = append(r.Rebuilt, entry.Name()); !same {
		r.Warn(fmt.Sprintf("the sources do not give what %s held, so it has a new name. It had %s, and has %d", entry.Name(), announcements(int(entry.Announcements)), len(rows)))
	}
	return nil
}

// rebuildAll publishes all or nothing, since a manifest would have the packs that it left out swept away.
func (r *Repairer) rebuildAll(ctx context.Context, found []packdir.Entry) error {
	for _, entry := range found {
		for _, gap := range r.Folder.Lacks(entry.Range()) {
			rows, times, err := r.gather(ctx, entry, gap)
			if err != nil {
				return err
			}
			if err := cmp.Or(r.Folder.AddTimes(times), r.Folder.Put(gap, rows)); err != nil {
				return err
			}
		}
	}
	err := r.Folder.Commit()
	if err == nil {
		r.Rebuilt = append(r.Rebuilt, packdir.ManifestName)
	}
	return err
}

// gather reads some of the ledgers of a pack.
func (r *Repairer) gather(ctx context.Context, entry packdir.Entry, wanted packdir.Range) (rows []packdir.Row, times []packdir.Mark, _ error) {
	lacked := packdir.Ranges{wanted}
	for _, source := range r.Sources {
		err := source.Read(ctx, lacked, func(part Part) error {
			r.Folder.Network = cmp.Or(r.Folder.Network, part.Network)
			rows, times, lacked = append(rows, part.Rows...), append(times, part.Times...), lacked.Minus(packdir.Ranges{part.Range})
			return r.Folder.CheckTimes(part.Times)
		})
		if err != nil {
			return nil, nil, err
		}
	}
	switch {
	case len(lacked) > 0:
		return nil, nil, fmt.Errorf("cannot rebuild %s: %w %s", entry.Name(), ErrUnavailable, lacked[0])
	case wanted == entry.Range() && len(rows) < int(entry.Announcements):
		return nil, nil, fmt.Errorf("cannot rebuild %s: %w, %d where it had %d", entry.Name(), ErrFewer, len(rows), entry.Announcements)
	}
	slices.SortStableFunc(rows, func(a, b packdir.Row) int { return cmp.Compare(a.Ledger, b.Ledger) })
	return rows, times, nil
}
