package packdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// SafeTransferRows is how many rows a file of transfers has room for, whatever they hold. A writer saves at PackSize rows,
// and joins files only up to this many. A single ledger may bring more, up to transferformat.MaxRows, if they fit.
const SafeTransferRows = 30_000

// TransferFolder is the transfers beside some packs. Each row depends on those before it, so it grows only at its end.
type TransferFolder struct {
	Directory
	// disowned names the files that a Rewind has dropped, until they are removed.
	disowned []string
}

// HasTransfers reports whether a folder of packs has any, or has lost their manifest.
func HasTransfers(dir string) bool {
	manifest, err := readManifest(filepath.Join(dir, transferformat.Folder), packformat.Transfers)
	return isDamaged(err) || err == nil && !manifest.IsNew()
}

// OpenTransfers is Open for the transfers of a folder of packs.
func OpenTransfers(packs *Folder) (*TransferFolder, error) {
	f, err := lockTransfers(packs)
	if err != nil {
		return nil, err
	}
	if err = f.readAndCheck(); err == nil {
		err = f.fit(packs)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func lockTransfers(packs *Folder) (*TransferFolder, error) {
	f := new(TransferFolder)
	return f, f.lockAt(filepath.Join(packs.dir, transferformat.Folder), packformat.Transfers)
}

// fit gives new transfers the network and the contracts of their packs, and refuses others that have different ones.
func (f *TransferFolder) fit(packs *Folder) error {
	if f.IsNew() {
		f.Network = packs.Network
		f.Contracts = packs.Contracts
	}
	if f.Network != packs.Network || !slices.Equal(f.Contracts, packs.Contracts) {
		return fmt.Errorf("%w: %s", ErrForeignTransfers, f.dir)
	}
	return nil
}

// ErrForeignTransfers means that a folder's transfers are for another network or other contracts than its packs.
var ErrForeignTransfers = errors.New("the transfers are not those of these packs")

// Reader returns a reader of what the folder has at each moment, committed or not.
func (f *TransferFolder) Reader() *TransferReader {
	return &TransferReader{Manifest: &f.Manifest, files: InFolder(f.dir)}
}

// Append adds a span after the folder's end, with the rows that are filed under it, which must fit one file. It joins it to the short files before it.
func (f *TransferFolder) Append(added span.Span, rows []transferformat.Row) error {
	if added.From <= f.End() {
		return fmt.Errorf("%s do not follow the folder's transfers", added)
	}
	n := f.neighboursToJoin(added, len(rows))
	if countIn(f.Entries[n.start:n.at])+len(rows) > SafeTransferRows {
		n.start = n.at
	}
	if n.start < n.at {
		added.From = f.Entries[n.start].From
	}
	earlier, err := f.Reader().Rows(added)
	if err != nil {
		return err
	}
	f.Entries = f.Entries[:n.start]
	return f.appendFile(added, KeepLastHoldings(append(earlier, rows...)))
}

// KeepLastHoldings drops each holding that a later one replaces, in place. Without that, a busy account would cost a row in every ledger.
func KeepLastHoldings(rows []transferformat.Row) []transferformat.Row {
	type holding struct {
		address [32]byte
		asset   transferformat.Asset
	}
	isReplaced := make([]bool, len(rows))
	last := map[holding]int{}
	for i := range rows {
		if !rows[i].Kind.IsHolding() {
			continue
		}
		key := holding{rows[i].Address, rows[i].Asset}
		kept := i
		if earlier, isKnown := last[key]; isKnown {
			replaced := earlier
			if rows[earlier].Ledger > rows[i].Ledger {
				kept, replaced = earlier, i
			}
			isReplaced[replaced] = true
			rows[kept].Flags |= rows[replaced].Flags & transferformat.Opened
		}
		last[key] = kept
	}
	rest := rows[:0]
	for i := range rows {
		if !isReplaced[i] {
			rest = append(rest, rows[i])
		}
	}
	return rest
}

func (f *TransferFolder) appendFile(ledgers span.Span, rows []transferformat.Row) error {
	for _, name := range f.disowned {
		if err := os.Remove(filepath.Join(f.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		delete(f.published, name)
	}
	f.disowned = nil
	entry, file := encodeTransfers(ledgers, rows)
	if entry.HasPack() {
		if err := f.writePack(entry, file); err != nil {
			return err
		}
	}
	f.Entries = append(f.Entries, entry)
	return nil
}

func encodeTransfers(ledgers span.Span, rows []transferformat.Row) (packformat.Entry, []byte) {
	entry := packformat.Entry{Content: packformat.Transfers, From: ledgers.From, To: ledgers.To, Rows: len(rows)}
	if !entry.HasPack() {
		return entry, nil
	}
	file := entry.Header()
	var writer transferformat.Writer
	for i := range rows {
		file = writer.Append(file, &rows[i])
	}
	entry.Bytes = len(file)
	entry.Checksum = xxhash.Sum64(file)
	return entry, file
}

// TransfersFit reports whether a file can hold all the rows of one ledger.
func TransfersFit(rows []transferformat.Row) bool {
	if len(rows) <= SafeTransferRows {
		return true
	}
	entry, _ := encodeTransfers(span.Of(rows[0].Filed), rows)
	return entry.Rows <= transferformat.MaxRows && entry.Bytes <= packformat.MaxFileSize
}

// transfersIn returns the rows that are filed under some ledgers.
func transfersIn(rows []transferformat.Row, ledgers span.Span) []transferformat.Row {
	rows = rows[sort.Search(len(rows), func(i int) bool { return rows[i].Filed >= ledgers.From }):]
	return rows[:sort.Search(len(rows), func(i int) bool { return rows[i].Filed > ledgers.To })]
}

// Rewind drops the entries from the one that has a ledger on, so that they can be made again. It returns the first ledger to make.
// Their files go before the first new one is written: they do not follow from that, so no repair may adopt both.
func (f *TransferFolder) Rewind(ledger uint32) (next uint32) {
	at := f.Find(ledger)
	if at < len(f.Entries) {
		ledger = min(ledger, f.Entries[at].From)
	}
	for _, found := range listPacks(f.dir, packformat.Transfers) {
		if found.To >= ledger {
			f.disowned = append(f.disowned, found.Name())
		}
	}
	f.unsound = nil
	f.Entries = slices.Clone(f.Entries[:at])
	f.Starts = slices.DeleteFunc(slices.Clone(f.Starts), func(start packformat.Start) bool { return start.Ledger >= ledger })
	return ledger
}
