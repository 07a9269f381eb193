package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/scan"
	"github.com/stealthscan/stealthscan/host/internal/transfers"
	"github.com/stealthscan/stealthscan/internal/remedy"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// openTransfers returns the run that adds to the transfers of an open folder. The caller must close its Folder.
func (s *Scanner) openTransfers(ix *indexing, folder *packdir.TransferFolder) *transfers.Run {
	options := ix.options.sources()
	options.WholeLedgers = true
	chain := &index.Sources{Runner: s.runner, Options: options, Network: ix.packs.Network, Warning: ix.warn}
	return &transfers.Run{Packs: ix.packs, Sink: ix.sink, Folder: folder, Chain: chain, Warn: ix.say}
}

// indexTransfers adds the range of the options to the packs and their transfers.
func (s *Scanner) indexTransfers(ctx context.Context, ix *indexing) error {
	folder, err := packdir.OpenTransfers(ix.packs)
	if err != nil {
		return err
	}
	defer folder.Close()
	wanted, err := s.rangeOf(ctx, ix, folder.End() != 0)
	if err != nil {
		return err
	}
	err = s.openTransfers(ix, folder).Do(ctx, wanted, s.wholeLedgers(ctx, ix))
	folder.Sweep()
	return err
}

// rangeOf returns the range of the options in ledgers. A date needs the sources for that, and so does the earliest ledger if transfers exist already.
func (s *Scanner) rangeOf(ctx context.Context, ix *indexing, hasTransfers bool) (transfers.Range, error) {
	o := &ix.options
	wanted := transfers.Range{From: o.FromLedger, To: o.ToLedger, IsEarliest: o.FromEarliest && !hasTransfers}
	settlesStart := !o.FromTime.IsZero() || o.FromEarliest && hasTransfers
	if !settlesStart && o.ToTime.IsZero() {
		return wanted, nil
	}

	run, err := ix.newScan(o.settings(driver.ModeIndex), o.sources())
	if err != nil {
		return wanted, err
	}
	run.Settings.StoredLedgers = nil
	run.Settings.Sequential = true
	if !settlesStart && o.FromLedger == 0 {
		run.Settings.FromEarliest = true
	}
	errSettled := errors.New("the range is settled")
	err = run.Run(ctx, s.runner, scan.Handler{Item: func([]byte) error { return nil }, Counts: func(p progress.Report) error {
		if !p.HasRange() {
			return nil
		}
		if settlesStart {
			wanted.From = p.FromLedger
		}
		if !o.ToTime.IsZero() {
			wanted.To = p.ToLedger
		}
		return errSettled
	}})
	if errors.Is(err, errSettled) {
		err = nil
	}
	return wanted, err
}

// wholeLedgers returns the reading of a run, with the sources, the following and the callbacks of the options.
func (s *Scanner) wholeLedgers(ctx context.Context, ix *indexing) transfers.Reading {
	return func(wanted transfers.Range, skipped span.Set, take func(index.Part) error, counted func(progress.Report) error) error {
		sources := ix.options.sources()
		sources.WholeLedgers = true
		// With no start the core takes the earliest too, but refuses that for a lake unless the user has asked for it.
		settings := driver.Settings{Mode: driver.ModeIndex, FromLedger: wanted.From, ToLedger: wanted.To, Follow: ix.options.Follow}
		settings.FromEarliest = wanted.IsEarliest && ix.options.FromEarliest
		run, err := ix.newScan(settings, sources)
		if err != nil {
			return err
		}
		run.Settings.StoredLedgers = skipped.Pairs()
		return run.Run(ctx, s.runner, ix.handler(take, counted))
	}
}

// verifyTransfers checks the transfers beside the packs that are being verified, if there are any, and adds to what was found.
func (w *witnesses) verifyTransfers(ctx context.Context, wanted span.Span, sample uint32, found *Verification) error {
	packs := w.copies[0].Packs
	published, err := packdir.NewTransferReader(w.files[0])
	if damage, isDamaged := errors.AsType[*packdir.DamagedError](err); isDamaged && !errors.Is(err, packdir.ErrNewer) {
		found.Findings = append(found.Findings, Finding{wanted.From, wanted.To, damage.Error()})
		return nil
	}
	if err != nil || published == nil {
		return err
	}
	if published.Network != packs.Network || !slices.Equal(published.Contracts, packs.Contracts) {
		found.Findings = append(found.Findings, Finding{wanted.From, wanted.To, packdir.ErrForeignTransfers.Error()})
		return nil
	}

	covered := published.Covered().Within(span.SetOf(wanted))
	v := transfers.Verifier{Packs: packs, Published: published}
	areSound, err := v.CheckFiles(ctx, wanted)
	// Rows follow from all the contracts together, and from packs that can be read.
	canCompare := areSound && len(found.Findings) == 0 && w.hasAllContracts
	if err == nil && canCompare {
		err = w.compareTransfers(ctx, &v, covered, sample)
	}
	found.Transfers = &TransferVerification{
		Files: len(v.Files), Covered: covered.Pairs(), Gaps: covered.Lacks(covered.Extent()).Pairs(),
		Compared: v.Compared.Pairs(), Loosely: v.Loosely.Pairs(), LeftOut: v.LeftOut,
	}
	for _, finding := range v.Findings {
		found.Findings = append(found.Findings, Finding{finding.From, finding.To, finding.Message})
	}
	return err
}

func (w *witnesses) compareTransfers(ctx context.Context, v *transfers.Verifier, wanted span.Set, sample uint32) error {
	for i := 1; i < len(w.copies); i++ {
		other, err := packdir.NewTransferReader(w.files[i])
		if err == nil && other != nil && slices.Equal(other.Contracts, v.Published.Contracts) {
			err = v.CompareWithCopy(ctx, wanted, w.copies[i].Packs, other, w.copies[i].Label)
		}
		if err != nil {
			return err
		}
	}
	if w.chain == nil {
		return nil
	}
	return compareWithChain(ctx, v, *w.chain, wanted, sample, w.warn)
}

// compareWithChain compares those of some ledgers that a chain's sources hold, or a sample of those.
func compareWithChain(ctx context.Context, v *transfers.Verifier, chain index.Sources, wanted span.Set, sample uint32, warn func(string)) error {
	notice := transfers.DownloadNotice{Warn: warn}
	show := chain.Progress
	chain.Options.WholeLedgers = true
	chain.Progress = func(p progress.Report) {
		notice.Counted(p)
		if show != nil {
			show(p)
		}
	}
	held, err := chain.Holds(ctx, wanted)
	if err != nil {
		return err
	}
	chosen := index.Sample(held, sample)
	return v.CompareWithChain(ctx, chosen, &chain, chosen.Len() == held.Len(), notice.Took)
}

// repairTransfers mends the transfers of a folder whose packs are sound. It compares those of some ledgers with the chain, too.
func (s *Scanner) repairTransfers(ctx context.Context, packs *packdir.Folder, w *witnesses, compared span.Set, o Options) (rebuilt []string, _ error) {
	folder, salvage, err := packdir.SalvageTransfers(packs, w.files)
	if err != nil {
		return salvage.Rebuilt, err
	}
	defer folder.Close()

	var firstFault uint32
	if len(salvage.Damaged) > 0 {
		firstFault = salvage.Damaged[0].From
	} else if w.chain != nil {
		v := transfers.Verifier{Packs: packs.Reader(), Published: folder.Reader()}
		if err := compareWithChain(ctx, &v, *w.chain, compared.Within(folder.Covered()), 0, w.warn); err != nil {
			return salvage.Rebuilt, err
		}
		if len(v.Findings) > 0 {
			firstFault = v.Findings[0].From
		}
	}
	switch {
	case firstFault == 0:
		return salvage.Rebuilt, nil
	case w.chain == nil:
		return salvage.Rebuilt, &fault.Error{Code: fault.MissingLedgers, Remedy: remedy.AddCopy,
			Message: fmt.Sprintf("cannot rebuild %s/%s: no source has it", transferformat.Folder, salvage.Damaged[0].Name())}
	}

	o.Packs, o.Headers, o.Contracts, o.Follow = nil, w.chain.Options.Headers, packs.Contracts, false
	ix := newIndexing(packs, packs.Contracts, o, wordsFor(ctx, remedy.Indexing))
	run := s.openTransfers(ix, folder)
	wanted, err := run.Remake(ctx, firstFault)
	if err == nil {
		err = run.Do(ctx, wanted, s.wholeLedgers(ctx, ix))
	}
	if err != nil {
		return salvage.Rebuilt, err
	}
	return append(salvage.Rebuilt, fmt.Sprintf("the transfers of ledgers %d to %d", wanted.From, wanted.To)), nil
}
