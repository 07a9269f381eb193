package transfers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/stealthscan/stealthscan/host/internal/digest"
	"github.com/stealthscan/stealthscan/host/internal/index"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// memoryFolder is beside the packs. Its name keeps it from being published.
const memoryFolder = ".memory"

// Writer takes parts in chain order, and saves their announcements and their transfers. After an error it writes nothing more.
//
// A save commits the packs, then the memory, and then the transfers. So whenever it is killed, the memory
// and the packs reach at least as far as the transfers, and the next run cuts the memory back to those.
type Writer struct {
	// OnGap hears of each ledger that becomes a gap in the transfers.
	OnGap func(ledger uint32, isUndecodable bool)
	// OnLapse hears of ledgers that the index should remember and does not.
	OnLapse func(forgotten span.Span)

	preparer
	sink   *index.Sink
	folder *packdir.TransferFolder
	// unsaved is the ledgers that have come since the last save. If none has, it is empty and ends with the last that came.
	unsaved span.Span
	rows    []transferformat.Row
	times   []wire.Mark
	pace    index.Pace
	err     error
}

// NewWriter returns a writer that goes on at a ledger after the folder's end, or at any if that is zero. The caller must Close it.
func NewWriter(packs *packdir.Folder, sink *index.Sink, folder *packdir.TransferFolder, next uint32) (*Writer, error) {
	// Memory that no transfers vouch for may be of another chain.
	var lastRemembered uint32
	if folder.WasWritten() && next != 0 {
		lastRemembered = next - 1
	}
	opened, err := openPicker(filepath.Join(packs.Dir(), memoryFolder), lastRemembered, folder.End())
	if err != nil {
		return nil, err
	}
	w := &Writer{preparer: preparer{picker: opened, packs: packs.Reader(), published: folder.Reader()}, sink: sink, folder: folder, pace: index.NewPace()}
	if next != 0 {
		w.remembersFrom = w.wouldRememberFrom(next)
	}
	return w, nil
}

// Close drops what has not been saved.
func (w *Writer) Close() { w.close() }

func (w *Writer) continues(ledger uint32) bool {
	return len(w.folder.Starts) > 0 && ledger == w.folder.End()+1
}

// wouldRememberFrom returns the first ledger whose funding the index should know at a ledger, were the sources to have it.
func (w *Writer) wouldRememberFrom(ledger uint32) uint32 {
	if !w.continues(ledger) {
		return before(ledger, Hour)
	}
	last := w.folder.Starts[len(w.folder.Starts)-1]
	return remembersFrom(last)
}

// remembersFrom goes by what a new index does, for a start whose own figure was lost.
func remembersFrom(start packformat.Start) uint32 {
	return cmp.Or(start.RemembersFrom, before(start.Ledger, Hour))
}

// ToRecall returns the ledgers that Recall would read.
func (w *Writer) ToRecall(next uint32) span.Span { return w.lackedBefore(next) }

// Recall reads the ledgers before the next one that the memory lacks. What it has read outlasts an interruption.
func (w *Writer) Recall(ctx context.Context, chain *index.Sources, next uint32, took func(index.Part)) error {
	err := w.recall(ctx, chain, next, func(part index.Part) error {
		took(part)
		if !w.pace.IsDue() {
			return nil
		}
		w.pace.NoteSave()
		return w.history.Save()
	})
	return cmp.Or(err, w.history.Save())
}

// Take takes the next part, and saves whenever a file is full.
func (w *Writer) Take(part index.Part) error {
	if w.err == nil {
		w.err = w.take(part)
	}
	return w.err
}

// Save publishes all that has come.
func (w *Writer) Save() error {
	if w.err == nil {
		w.err = w.save()
	}
	return w.err
}

// SaveIfDue saves if the last save was long ago, or if nothing more will come for now.
func (w *Writer) SaveIfDue(caughtUp bool) error {
	if !caughtUp && !w.pace.IsDue() {
		return w.err
	}
	err := w.Save()
	if caughtUp {
		w.pace.IsFollowing = true
		// The packs are saved already, but their sink must hear that the run has caught up.
		err = cmp.Or(err, w.sink.SaveIfDue(true))
	}
	return err
}

func (w *Writer) take(part index.Part) error {
	if err := w.sink.Take(part); err != nil {
		return err
	}
	w.folder.Network = part.Network
	w.times = append(w.times, part.Times...)
	return eachDigest(part, func(d *digest.Digest) error {
		return w.takeLedger(d, packdir.RowsIn(part.Rows, span.Of(d.Ledger)))
	})
}

func (w *Writer) takeLedger(d *digest.Digest, announcements []wire.Row) error {
	if d.IsUndecodable {
		w.OnGap(d.Ledger, true)
		return nil
	}
	if w.unsaved.To == 0 || d.Ledger != w.unsaved.To+1 {
		if err := w.begin(d.Ledger); err != nil {
			return err
		}
	}
	rows, err := w.pick(d, announcements)
	if err != nil {
		return err
	}
	if !packdir.TransfersFit(rows) {
		w.OnGap(d.Ledger, false)
		return nil
	}
	if len(w.rows)+len(rows) > packdir.SafeTransferRows {
		if err := w.save(); err != nil {
			return err
		}
	}
	w.rows = append(w.rows, rows...)
	w.unsaved.To = d.Ledger
	if len(w.rows) >= packdir.PackSize {
		return w.save()
	}
	return nil
}

// begin starts a run of ledgers. It notes a start in the manifest, unless the index goes on just as it would have without a stop.
func (w *Writer) begin(ledger uint32) error {
	if err := w.save(); err != nil {
		return err
	}
	w.unsaved = span.Span{From: ledger, To: ledger - 1}
	w.remembersFrom = w.wouldRememberFrom(ledger)
	if w.continues(ledger) && w.lacksHistory(ledger) {
		w.OnLapse(span.Span{From: w.firstRemembered(ledger), To: w.history.firstBefore(ledger) - 1})
	}
	if !w.continues(ledger) || w.lacksHistory(ledger) {
		w.remembersFrom = max(w.remembersFrom, w.history.firstBefore(ledger))
		if len(w.folder.Starts) == 0 && w.own != nil && w.own.FirstBegan != 0 && w.own.FirstBegan < ledger {
			// A reader takes every start but the first for a loss of memory.
			w.folder.Starts = append(w.folder.Starts, packformat.Start{Ledger: w.own.FirstBegan, RemembersFrom: w.own.FirstBegan})
		}
		w.folder.Starts = append(w.folder.Starts, packformat.Start{Ledger: ledger, RemembersFrom: w.remembersFrom})
	}
	if lineage := w.lineage(); lineage != w.watchlist.Lineage {
		w.watchlist.clear()
		w.watchlist.Lineage = lineage
	}
	return w.catchUp(ledger - 1)
}

// lineage sums up what a watchlist depends on, other than the ledgers that it has been given.
func (w *Writer) lineage() string {
	lastStart := w.folder.Starts[len(w.folder.Starts)-1].Ledger
	inherited := w.packs.Covered().Within(span.SetOf(span.Span{From: 1, To: lastStart - 1}))
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, w.folder.Network, w.folder.Contracts, w.folder.Starts, inherited.Pairs())))
}

func (w *Writer) save() error {
	w.pace.NoteSave()
	if err := w.sink.Save(); err != nil {
		return err
	}
	if w.unsaved.Empty() {
		// Ledgers that cannot be decoded leave their times here, for as long as a run follows the chain.
		w.times = w.times[max(len(w.times)-packformat.MaxTimes, 0):]
		return nil
	}
	if err := w.picker.save(); err != nil {
		return err
	}
	w.pace.SetJoinFrom(&w.folder.Directory, w.unsaved.From)
	if err := w.folder.AddTimes(w.times); err != nil {
		return err
	}
	if err := w.folder.Append(w.unsaved, w.rows); err != nil {
		return err
	}
	if err := w.folder.Commit(); err != nil {
		return err
	}
	w.times = slices.DeleteFunc(w.times, func(mark wire.Mark) bool { return mark.Ledger <= w.unsaved.To })
	w.rows = w.rows[:0]
	w.unsaved.From = w.unsaved.To + 1
	return nil
}
