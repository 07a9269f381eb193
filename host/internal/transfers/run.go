package transfers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/transfers/memory"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/remedy"
	"github.com/stealthscan/stealthscan/internal/span"
)

// Run adds ledgers to a folder's packs and transfers, in one pass over whole ledgers.
type Run struct {
	Packs  *packdir.Folder
	Sink   *index.Sink
	Folder *packdir.TransferFolder
	// Chain reads whole ledgers of the folder's network and contracts.
	Chain *index.Sources
	Warn  func(string)
	// Own is nil for an index that is published.
	Own *Own

	// firstGap is the first gap that the run has made, or could not fill though it was asked to.
	firstGap *fault.Error
}

// Range is the ledgers that a run is asked for. From is zero to go on from the folder's end, and To to reach the tip.
type Range struct {
	From, To uint32
	// IsEarliest starts new transfers at the first ledger that any source has.
	IsEarliest bool
}

// Reading reads a range that has a start or IsEarliest, but for some ledgers. It passes each part to take, and each report to counted.
type Reading func(wanted Range, skipped span.Set, take func(index.Part) error, counted func(progress.Report) error) error

// Do indexes a range. However it ends, what it has read is saved.
func (r *Run) Do(ctx context.Context, wanted Range, read Reading) error {
	err := r.completePacks(ctx)
	if err == nil {
		wanted, err = r.fillGaps(ctx, wanted)
	}
	if err == nil {
		wanted, err = r.mendLapses(ctx, wanted)
	}
	if err == nil {
		wanted, err = r.chooseStart(ctx, wanted)
	}
	if err != nil {
		return err
	}
	next := max(wanted.From, r.Folder.End()+1)
	if wanted.IsEarliest {
		next = 0
	}
	writer, err := NewWriter(r.Packs, r.Sink, r.Folder, next)
	if err != nil {
		return err
	}
	defer writer.Close()
	writer.own = r.Own
	writer.OnGap = r.noteGap
	writer.OnLapse = func(forgotten span.Span) {
		r.Warn(fmt.Sprintf("the index's memory lacks %s, which the sources could not give back, so an address that was funded then and is announced later lacks that funding. "+
			"To recover it, index from ledger %d with a source that has them", forgotten, forgotten.From))
	}

	if next != 0 && (wanted.To == 0 || next <= wanted.To) {
		if err := r.recall(ctx, writer, next); err != nil {
			return err
		}
	}
	notice := DownloadNotice{Warn: r.Warn}
	take := func(part index.Part) error {
		notice.Took(part)
		return writer.Take(part)
	}
	counted := func(p progress.Report) error {
		notice.Counted(p)
		return writer.SaveIfDue(p.Following && p.CompleteLedger >= p.ToLedger)
	}
	err = read(wanted, span.SetOf(span.Span{From: 1, To: r.Folder.End()}), take, counted)
	// What was not saved matters more than why the run ended.
	if err = cmp.Or(writer.Save(), err); err != nil || r.firstGap == nil {
		return err
	}
	return r.firstGap
}

// completePacks gives the packs any ledgers that only the transfers have, as after an older manifest was put back. Those say which addresses to watch.
func (r *Run) completePacks(ctx context.Context) error {
	mayBeTooLarge := func(ledgers span.Span) bool { return ledgers.Len() == 1 && ledgers.To < r.Packs.End() }
	lacked := slices.DeleteFunc(r.Folder.Covered().Minus(r.Packs.Covered()), mayBeTooLarge)
	chain := *r.Chain
	chain.Options.WholeLedgers = false
	held, err := chain.Holds(ctx, lacked)
	if err == nil {
		err = chain.Read(ctx, held, r.Sink.Take)
	}
	if err = cmp.Or(r.Sink.Save(), err); err != nil {
		return err
	}
	if rest := slices.DeleteFunc(lacked.Minus(r.Packs.Covered()), mayBeTooLarge); len(rest) > 0 {
		return &fault.Error{Code: fault.MissingLedgers, MissingFrom: rest[0].From, MissingTo: rest[0].To, Remedy: remedy.AddCopy,
			Message: fmt.Sprintf("the packs lack %s, which their transfers have, and no source has those", rest[0])}
	}
	return nil
}

func (r *Run) recall(ctx context.Context, writer *Writer, next uint32) error {
	if lacked := writer.ToRecall(next); lacked.Len() > Hour {
		r.Warn(fmt.Sprintf("the index's memory lacks %s, so those are read again first, as far as the sources have them", lacked))
	}
	notice := DownloadNotice{Warn: r.Warn}
	chain := *r.Chain
	chain.Progress = notice.Counted
	return writer.Recall(ctx, &chain, next, notice.Took)
}

// fillGaps rewinds the folder to the first gap in a range that the sources can now fill. Every later row may depend on that one's, so the range then reaches the folder's old end.
func (r *Run) fillGaps(ctx context.Context, wanted Range) (Range, error) {
	end := r.Folder.End()
	if end == 0 {
		return wanted, nil
	}
	asked := span.Span{From: cmp.Or(wanted.From, r.Folder.Entries[0].From), To: min(cmp.Or(wanted.To, end), end)}
	if asked.Empty() {
		return wanted, nil
	}
	for _, gap := range r.Folder.Lacks(asked) {
		obstacle, err := r.obstacleTo(ctx, span.Span{From: gap.From, To: end})
		if err != nil {
			return wanted, err
		}
		if obstacle == nil {
			r.Warn(fmt.Sprintf("the transfers from ledger %d on are made again, since they depend on those of %s", gap.To+1, gap))
			wanted.From = r.Folder.Rewind(gap.From)
			if wanted.To != 0 {
				wanted.To = max(wanted.To, end)
			}
			return wanted, nil
		}
		obstacle.MissingTo = gap.To
		if wanted.From != 0 {
			r.firstGap = cmp.Or(r.firstGap, obstacle)
		} else {
			r.Warn(obstacle.Message)
		}
	}
	return wanted, nil
}

// mendLapses rewinds the folder to where the index lost its memory, if the range starts before that and the sources can now give it back.
func (r *Run) mendLapses(ctx context.Context, wanted Range) (Range, error) {
	for _, start := range r.Folder.Starts {
		isLapse := start.RemembersFrom != 0 && r.Folder.Covered().Covers(span.Of(start.Ledger-1))
		isAsked := wanted.From != 0 && wanted.From < start.Ledger && start.Ledger <= cmp.Or(wanted.To, start.Ledger)
		if !isLapse || !isAsked {
			continue
		}
		again, err := r.Remake(ctx, start.Ledger-1)
		if obstacle, isFault := errors.AsType[*fault.Error](err); isFault && obstacle.Code == fault.MissingLedgers {
			continue
		} else if err != nil {
			return wanted, err
		}
		r.Warn(fmt.Sprintf("the transfers from ledger %d on are made again, since the index had lost its memory at ledger %d", again.From, start.Ledger))
		wanted.From = again.From
		if wanted.To != 0 {
			wanted.To = max(wanted.To, again.To)
		}
		break
	}
	return wanted, nil
}

// neededFor returns the ledgers that the sources must have to make some transfers again. They begin with the funding
// that those knew of, unless the memory still has it. With less, a payment that is published now would be lost.
func (r *Run) neededFor(ledgers span.Span) span.Span {
	needed := ledgers
	for i, start := range r.Folder.Starts {
		isSuperseded := i+1 < len(r.Folder.Starts) && r.Folder.Starts[i+1].Ledger <= ledgers.From
		hasNoneOfThem := start.Ledger < ledgers.From && len(r.Folder.Lacks(span.Of(ledgers.From))) > 0
		if !isSuperseded && !hasNoneOfThem {
			needed.From = min(needed.From, max(cmp.Or(start.RemembersFrom, start.Ledger), before(max(start.Ledger, ledgers.From), Week)))
		}
	}
	if from, through := memory.Extent(filepath.Join(r.Packs.Dir(), memoryFolder, historyFolder)); from != 0 && from <= needed.From {
		needed.From = min(max(needed.From, through+1), ledgers.From)
	}
	return needed
}

// obstacleTo returns why the transfers of some ledgers cannot be made, or nil if the sources hold all that is needed and the first can be decoded.
func (r *Run) obstacleTo(ctx context.Context, ledgers span.Span) (*fault.Error, error) {
	needed := r.neededFor(ledgers)
	obstacle := &fault.Error{Code: fault.MissingLedgers, MissingFrom: ledgers.From, MissingTo: ledgers.From, Remedy: remedy.AddCopy,
		Message: fmt.Sprintf("the transfers of ledger %d are missing or wrong, and making them needs all of %s, which no source has", ledgers.From, needed)}
	held, err := r.Chain.Holds(ctx, span.SetOf(needed))
	if err != nil || !held.Covers(needed) {
		return obstacle, err
	}
	err = r.Chain.Read(ctx, span.SetOf(span.Of(ledgers.From)), func(part index.Part) error {
		return eachDigest(part, func(d *digest.Digest) error {
			obstacle = nil
			if d.IsUndecodable {
				obstacle = gapError(d.Ledger, true)
			}
			return nil
		})
	})
	return obstacle, err
}

// Remake rewinds the folder to a ledger whose transfers are wrong or damaged, and returns the range that makes them again.
// It changes nothing unless the sources have all of that.
func (r *Run) Remake(ctx context.Context, ledger uint32) (Range, error) {
	ledgers := span.Span{From: r.Folder.Entries[r.Folder.Find(ledger)].From, To: r.Folder.End()}
	obstacle, err := r.obstacleTo(ctx, ledgers)
	switch {
	case err != nil:
		return Range{}, err
	case obstacle != nil:
		return Range{}, obstacle
	}
	return Range{From: r.Folder.Rewind(ledger), To: ledgers.To}, nil
}

// chooseStart gives a range with no start one. New transfers begin with the first of the packs' ledgers that a source has.
func (r *Run) chooseStart(ctx context.Context, wanted Range) (Range, error) {
	switch {
	case wanted.From != 0 || wanted.IsEarliest:
		return wanted, nil
	case r.Folder.End() != 0:
		wanted.From = min(r.Folder.End()+1, cmp.Or(wanted.To, eventid.MaxLedger))
		return wanted, nil
	case r.Packs.End() == 0:
		return Range{To: wanted.To, IsEarliest: true}, nil
	}
	indexed := r.Packs.Covered().Extent()
	held, err := r.Chain.Holds(ctx, span.SetOf(indexed))
	wanted.From = cmp.Or(held.Extent().From, indexed.To+1)
	if err == nil && wanted.From > indexed.From {
		r.Warn(fmt.Sprintf("the transfers start near ledger %d, since no source has the packs' earlier ones. To add those, index from ledger %d with a lake", wanted.From, indexed.From))
	}
	// A node drops its oldest ledger at any moment, which only a start at the earliest allows for.
	if len(held) > 0 && wanted.From > indexed.From && !r.Chain.Options.HasLake() {
		return Range{To: wanted.To, IsEarliest: true}, err
	}
	return wanted, err
}

func (r *Run) noteGap(ledger uint32, isUndecodable bool) {
	if r.firstGap != nil && r.firstGap.MissingTo+1 == ledger {
		r.firstGap.MissingTo = ledger
		return
	}
	if r.firstGap == nil {
		r.firstGap = gapError(ledger, isUndecodable)
		r.Warn(r.firstGap.Message)
	}
}

func gapError(ledger uint32, isUndecodable bool) *fault.Error {
	why := "it has more than a file can hold"
	if isUndecodable {
		why = "it cannot be decoded, so it may be of a newer protocol. Update stealthscan, and index again to fill the gap"
	}
	return &fault.Error{Code: fault.MissingLedgers, MissingFrom: ledger, MissingTo: ledger, Message: fmt.Sprintf("the transfers have a gap at ledger %d: %s", ledger, why)}
}
