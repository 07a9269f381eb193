package host

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/scan"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// Index reads RPC or a lake, with no keys, and writes packs into a folder. It
// fetches only the ledgers of the range that the folder lacks. With no start it
// goes on from the folder's end, or for a new folder from the oldest ledger that RPC retains.
//
// However it ends, the folder can be scanned, and a later call carries on from it.
// A ledger too large for a pack is left as a gap: Index warns, goes on, and ends with ErrMissingLedgers.
// It ignores o.Keys, o.Tags, o.Checkpoint and o.OnCheckpoint, and cannot read packs.
// In its progress, SkippedLedgers counts the ledgers between gaps, which the folder had already.
func (s *Scanner) Index(ctx context.Context, dir string, o Options) error {
	words := wordsFor(ctx, remedy.Indexing)
	return publicError(s.index(ctx, dir, o, words), words)
}

func (s *Scanner) index(ctx context.Context, dir string, o Options, words remedy.Words) error {
	o.Keys, o.Tags, o.Checkpoint, o.OnCheckpoint = nil, "", "", nil
	existing, err := readOutput(dir)
	if err != nil {
		return err
	}
	run, err := scan.New(o.settings(driver.ModeIndex), o.sources())
	if err != nil {
		return err
	}
	// The options are checked before the folder is touched.
	describeFolder(&run.Settings, existing)
	contracts, err := run.Settings.Check()
	if err != nil {
		return err
	}
	folder, err := openOutput(dir, existing, &packformat.Manifest{Network: run.Settings.Passphrase, Contracts: contracts})
	if err != nil {
		return err
	}
	defer folder.Close()
	describeFolder(&run.Settings, &folder.Manifest)

	sink := index.NewSink(folder, contracts)
	var leftOut *Error
	sink.LeftOut = func(ledger uint32, announcements int) {
		gap := &Error{Code: ErrMissingLedgers, MissingFrom: ledger, MissingTo: ledger, Message: fmt.Sprintf(
			"ledger %d is left out, since its %d announcements do not fit in a pack. Wallets must take it from RPC or a lake", ledger, announcements)}
		if leftOut = cmp.Or(leftOut, gap); o.OnWarning != nil {
			o.OnWarning(gap.Message)
		}
	}
	warn := warningHandler(o.OnWarning, words)
	err = run.Run(ctx, s.runner, scan.Handler{
		Item:     sink.Take,
		Counts:   func(p progress.Report) error { return sink.SaveIfDue(p.Following && p.CompleteLedger >= p.ToLedger) },
		Progress: progressHandler(o.OnProgress),
		Warning: func(warning *fault.Error) {
			// A stretch with no announcement is no cause for doubt once the folder shows that the contract has some.
			if warning.Code != fault.NoAnnouncements || !folder.HasAnnouncements() {
				warn(warning)
			}
		},
	})
	// What was not saved matters more than why the run ended.
	if err = cmp.Or(sink.Save(), err); err != nil {
		return folderError(err)
	}
	if folder.Sweep(); leftOut != nil {
		return leftOut
	}
	return nil
}

// describeFolder tells the core what a folder holds already.
func describeFolder(s *driver.Settings, manifest *packformat.Manifest) {
	s.StoredNetwork = manifest.Network
	s.StoredLedgers = manifest.Covered().Pairs()
	s.StoredTimes = packdir.TimePairs(manifest.Times)
}
