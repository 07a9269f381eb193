package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/scan"
	"github.com/stealthscan/stealthscan/host/internal/transfers"
	"github.com/stealthscan/stealthscan/internal/span"
)

// newRun returns the run that adds to some open transfers.
func (s *Scanner) newRun(ix *indexing, folder *packdir.TransferFolder) *transfers.Run {
	options := ix.options.sources()
	options.WholeLedgers = true
	chain := &index.Sources{Runner: s.runner, Options: options, Network: ix.packs.Network, Warning: ix.warn}
	return &transfers.Run{Packs: ix.packs, Sink: ix.sink, Folder: folder, Chain: chain, Warn: ix.say, Own: (*transfers.Own)(ix.options.Own)}
}

// indexTransfers adds the range of the options to the packs and their transfers.
func (s *Scanner) indexTransfers(ctx context.Context, ix *indexing) error {
	folder, err := packdir.OpenTransfers(ix.packs)
	if err != nil {
		return err
	}
	defer folder.Close()
	goesOnByItself := ix.options.Own != nil && folder.End() != 0
	// Such a date may since have left the sources, so it is not placed again.
	remakes := goesOnByItself && ix.options.Own.Remakes
	if goesOnByItself && !remakes && len(folder.Times) > 0 && ix.options.FromTime.Unix() >= folder.Times[0].Time {
		ix.options.FromTime = time.Time{}
	}
	wanted, err := s.rangeOf(ctx, ix, folder.End() != 0)
	if err != nil {
		return err
	}
	if remakes {
		if wanted.From, err = s.rewindOwn(ctx, ix, folder, wanted.From); err != nil {
			return err
		}
	} else if goesOnByItself && wanted.From >= folder.Entries[0].From {
		wanted.From = 0
	}
	err = s.newRun(ix, folder).Do(ctx, wanted, s.wholeLedgers(ctx, ix))
	if dropped, isFault := errors.AsType[*fault.Error](err); goesOnByItself && isFault && dropped.Code == fault.NotRetained {
		// The node goes on dropping ledgers while the run starts again.
		const minute = 12
		ix.say(fmt.Sprintf("the transfers go on after a gap, since no source has ledger %d any more. A lake can fill that", folder.End()+1))
		wanted.From = dropped.OldestLedger + minute
		err = s.newRun(ix, folder).Do(ctx, wanted, s.wholeLedgers(ctx, ix))
	}
	folder.Sweep()
	return adviseAdopting(err, &folder.Directory)
}

// rewindOwn drops the transfers from a ledger on, or all for zero, if the sources can make them again. It returns where the run is to start.
func (s *Scanner) rewindOwn(ctx context.Context, ix *indexing, folder *packdir.TransferFolder, from uint32) (uint32, error) {
	first := folder.Entries[0].From
	if from != 0 && from < first {
		// Beginning earlier makes all of them again anyway.
		return from, nil
	}
	later := folder.Covered().Without(span.Span{From: 1, To: max(from, first) - 1})
	if len(later) == 0 {
		return 0, nil
	}
	again, err := s.newRun(ix, folder).Remake(ctx, later[0].From)
	if obstacle, isFault := errors.AsType[*fault.Error](err); isFault && obstacle.Code == fault.MissingLedgers {
		ix.say(fmt.Sprintf("the transfers from ledger %d on stay as they are, since no source has all that they depend on. A lake has that", later[0].From))
		return 0, nil
	}
	return again.From, err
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
