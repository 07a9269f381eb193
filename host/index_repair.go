package host

import (
	"context"
	"errors"
	"os"

	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/remedy"
	"github.com/stealthscan/stealthscan/internal/span"
)

// RepairPacks rebuilds the damaged and missing files of a folder, and adopts the sound ones that its manifest lacks.
// It takes from o.Packs, and then from RPC or the lake. It returns the names of what it replaced, even with an error.
//
// It also adds the announcements that those sources have and the packs leave out. That costs a whole reading of
// them, so it reads a lake only within the range of the options, and compares transfers only within such a range too.
//
// If the manifest is lost, it rebuilds every pack in the folder, all or nothing.
// Only then does it need o.Contracts and the network, and only if no source names them.
func (s *Scanner) RepairPacks(ctx context.Context, dir string, o Options) (rebuilt []string, _ error) {
	rebuilt, err := s.repairPacks(ctx, dir, o)
	return rebuilt, publicError(err, wordsFor(ctx, remedy.Indexing))
}

func (s *Scanner) repairPacks(ctx context.Context, dir string, o Options) (rebuilt []string, _ error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, invalidArgument("there is no such folder to repair. Give one on this machine that index wrote")
	}
	folder, damage, err := packdir.OpenDamaged(dir)
	if errors.As(err, new(*packdir.DamagedError)) && !errors.Is(err, packdir.ErrNewer) {
		return nil, &Error{Code: ErrBadData, Message: err.Error() + ", and there is no pack to rebuild. If it is ours, delete it and index again"}
	} else if err != nil {
		return nil, openingError(dir, err)
	}
	defer folder.Close()
	if folder.IsNew() && !damage.Manifest {
		return nil, nil
	}
	if err := checkRange(&o); err != nil {
		return nil, err
	}
	w, err := s.openWitnesses(ctx, o)
	if err != nil {
		return nil, readingError(err)
	}
	defer w.Close()
	named, err := w.namedContracts()
	switch {
	case err != nil:
	case !damage.Manifest && len(o.Contracts) > 0:
		err = checkFits(dir, &folder.Manifest, &packformat.Manifest{Contracts: named})
	case !damage.Manifest:
	case len(named) > 0:
		folder.Contracts = sorted(named)
	case len(w.copies) > 0:
		folder.Contracts = w.copies[0].Packs.Contracts
	default:
		err = &fault.Error{Code: fault.InvalidArgument, Message: "the manifest of folder " + dir + " is lost", Remedy: remedy.NameContracts}
	}
	if err != nil {
		return nil, err
	}
	sources, err := w.about(folder.Network, folder.Contracts)
	if err != nil {
		return nil, err
	}
	if err := w.nameNetwork(ctx, folder, damage); err != nil {
		return nil, err
	}
	r := index.Repairer{Folder: folder, Sources: sources, Warn: w.warn}
	hasRange := o.FromLedger != 0 || o.ToLedger != 0 || !o.FromTime.IsZero() || !o.ToTime.IsZero() || o.FromEarliest
	err = r.Run(ctx, damage)
	inRange := span.SetOf(rangeIn(&folder.Manifest, &o)).Within(folder.Covered())
	for _, source := range sources {
		isDear := source == index.Source(w.chain) && w.chain.Options.HasLake()
		if err == nil && (hasRange || !isDear) {
			err = r.AddOmitted(ctx, inRange, source)
		}
	}
	if err == nil && packdir.HasTransfers(dir) {
		if !hasRange {
			inRange = nil
		}
		var more []string
		more, err = s.repairTransfers(ctx, folder, w, inRange, o)
		r.Rebuilt = append(r.Rebuilt, more...)
	}
	switch {
	case errors.Is(err, index.ErrUnavailable):
		err = &fault.Error{Code: fault.MissingLedgers, Message: err.Error(), Remedy: remedy.AddCopy}
	case errors.Is(err, index.ErrFewer):
		err = &Error{Code: ErrBadData, Message: err.Error() + ". Check the contracts, try another source, or index into a new folder"}
	}
	return r.Rebuilt, folderError(err)
}

// nameNetwork gives a folder whose manifest is lost the network of the options or of a source.
func (w *witnesses) nameNetwork(ctx context.Context, folder *packdir.Folder, damage packdir.Damage) error {
	if !damage.Manifest {
		return nil
	}
	folder.Network = w.Settings.Passphrase
	if len(w.copies) > 0 {
		folder.Network = w.copies[0].Packs.Network
	}
	if folder.Network == "" && w.chain != nil {
		if _, err := w.chain.Holds(ctx, span.SetOf(damage.Packs[0].Span())); err != nil {
			return err
		}
		folder.Network = w.chain.Network
	}
	if folder.Network == "" {
		return &fault.Error{Code: fault.InvalidArgument, Message: "the manifest of folder " + folder.Dir() + " is lost, and nothing says which network it was for", Remedy: remedy.NameNetwork}
	}
	return nil
}
