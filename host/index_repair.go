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
)

// RepairPacks rebuilds the damaged and missing packs of a folder from o.Packs, or else from RPC or the lake.
// It returns the names of the files that it replaced, even with an error. It ignores the range, and adds no ledger.
//
// If the manifest is lost, it rebuilds every pack in the folder, all or nothing.
// Only then does it need o.Contracts, and only if there are no o.Packs to name them.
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
	if len(damage.Packs) == 0 {
		return nil, nil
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
	r := index.Repairer{Folder: folder, Sources: sources, Warn: w.warn}
	switch err = r.Run(ctx, damage); {
	case errors.Is(err, index.ErrUnavailable):
		err = &fault.Error{Code: fault.MissingLedgers, Message: err.Error(), Remedy: remedy.AddCopy}
	case errors.Is(err, index.ErrFewer):
		err = &Error{Code: ErrBadData, Message: err.Error() + ". Check the contracts, try another source, or index into a new folder"}
	}
	return r.Rebuilt, folderError(err)
}
