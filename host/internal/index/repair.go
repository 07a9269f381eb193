package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// These are the reasons why one pack cannot be rebuilt, though others may be.
var (
	ErrUnavailable = errors.New("no source has")
	ErrFewer       = errors.New("the sources give fewer announcements")
)

// Repairer rebuilds what is damaged in a folder, and adopts the sound packs that its manifest lacks. Each ledger comes from the first source that has it.
type Repairer struct {
	Folder  *packdir.Folder
	Sources []Source
	Warn    func(string)
	// Rebuilt names the files that have been replaced.
	Rebuilt []string
}

// Run rebuilds all that it can. It returns the error of the first pack that stays damaged, and warns of the others.
// The folder never claims less than it did, so such a pack is not forgotten.
func (r *Repairer) Run(ctx context.Context, damage packdir.Damage) error {
	var strays []Source
	var strayLedgers span.Set
	for _, stray := range r.Folder.Strays() {
		strays = append(strays, Copy{Packs: stray, Warn: r.Warn})
		strayLedgers = strayLedgers.Plus(stray.Covered())
	}
	if damage.Manifest {
		// Nothing says what the packs are for, so a source goes first wherever it can show that.
		return r.rebuildAll(ctx, damage.Packs, slices.Concat(r.Sources, strays))
	}
	if err := r.rebuildEach(ctx, damage.Packs, slices.Concat(strays, r.Sources)); err != nil {
		return err
	}
	return r.adopt(ctx, strayLedgers, strays)
}

// adopt adds those ledgers of the stray packs that the folder lacks.
func (r *Repairer) adopt(ctx context.Context, strayLedgers span.Set, strays []Source) error {
	before := r.Folder.Covered().Len()
	for _, stray := range strays {
		err := stray.Read(ctx, strayLedgers.Minus(r.Folder.Covered()), func(part Part) error { return r.Folder.Put(part.Ledgers, part.Rows) })
		if err != nil {
			return err
		}
	}
	if r.Folder.Covered().Len() == before {
		return nil
	}
	return r.commit(packformat.ManifestName)
}

func (r *Repairer) commit(rebuilt string) error {
	if err := r.Folder.Commit(); err != nil {
		return err
	}
	r.Rebuilt = append(r.Rebuilt, rebuilt)
	return nil
}

func (r *Repairer) rebuildEach(ctx context.Context, damaged []packformat.Entry, sources []Source) error {
	var firstFailure error
	for _, entry := range damaged {
		err := r.rebuild(ctx, entry, sources)
		if err == nil {
			continue
		}
		concernsOnePack := errors.Is(err, ErrUnavailable) || errors.Is(err, ErrFewer)
		switch {
		case !concernsOnePack:
			return err
		case firstFailure == nil:
			firstFailure = err
		default:
			r.Warn(err.Error())
		}
	}
	return firstFailure
}

// rebuild replaces and publishes one pack.
func (r *Repairer) rebuild(ctx context.Context, entry packformat.Entry, sources []Source) error {
	part, err := r.gather(ctx, entry, entry.Span(), sources)
	if err != nil {
		return err
	}
	same, err := r.Folder.Restore(entry, part.Rows)
	if err != nil {
		return err
	}
	if err := r.commit(entry.Name()); err != nil {
		return err
	}
	if !same {
		r.Warn(fmt.Sprintf("the sources do not give what %s held, so it has a new name. It had %s, and has %d",
			entry.Name(), announcements(entry.Rows), len(part.Rows)))
	}
	return nil
}

// rebuildAll is for a folder whose manifest is lost. It publishes all or nothing,
// since a new manifest would hide the loss of any pack that it left out.
func (r *Repairer) rebuildAll(ctx context.Context, found []packformat.Entry, sources []Source) error {
	for _, entry := range found {
		for _, gap := range r.Folder.Lacks(entry.Span()) {
			part, err := r.gather(ctx, entry, gap, sources)
			if err != nil {
				return err
			}
			if err := r.Folder.AddTimes(part.Times); err != nil {
				return err
			}
			if err := r.Folder.Put(gap, part.Rows); err != nil {
				return err
			}
		}
	}
	return r.commit(packformat.ManifestName)
}

// gather reads some or all of an entry's span from the sources, as one part.
func (r *Repairer) gather(ctx context.Context, entry packformat.Entry, wanted span.Span, sources []Source) (Part, error) {
	whole := Part{Ledgers: wanted}
	lacked := span.SetOf(wanted)
	for _, source := range sources {
		err := source.Read(ctx, lacked, func(part Part) error {
			whole.Rows = append(whole.Rows, part.Rows...)
			whole.Times = append(whole.Times, part.Times...)
			lacked = lacked.Without(part.Ledgers)
			return packdir.CheckTimes(&r.Folder.Manifest, part.Times)
		})
		if err != nil {
			return Part{}, err
		}
	}
	if len(lacked) > 0 {
		return Part{}, fmt.Errorf("cannot rebuild %s: %w %s", entry.Name(), ErrUnavailable, lacked[0])
	}
	if wanted == entry.Span() && len(whole.Rows) < entry.Rows {
		return Part{}, fmt.Errorf("cannot rebuild %s: %w, %d where it had %d", entry.Name(), ErrFewer, len(whole.Rows), entry.Rows)
	}
	// A later source may have filled a gap that an earlier one left.
	slices.SortStableFunc(whole.Rows, func(a, b wire.Row) int { return cmp.Compare(a.ID.Ledger(), b.ID.Ledger()) })
	return whole, nil
}
