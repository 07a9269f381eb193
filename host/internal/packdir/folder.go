// Package packdir writes, reads and checks folders of packs. docs/pack-format.md specifies the formats.
//
// It has no reader of its own. The core reads each manifest and each pack for it,
// so a file that passes here is one that a scan accepts.
package packdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// ErrLocked means that another writer has the folder.
var ErrLocked = errors.New("the folder is locked")

// sweepInterval is the least time between two sweeps by Commit.
const sweepInterval = Grace / 10

// Folder is a folder that this process alone may write, until Close. Readers see
// none of its changes before Commit. After an error, only Close may be called.
type Folder struct {
	// Manifest is the one that Commit will write. Set a new folder's Network and Contracts before Put.
	packformat.Manifest
	// JoinFrom is the ledger from which the short packs at the folder's end are joined whatever their size.
	// Readers may have the earlier ones already, so those are joined only as what follows them grows.
	JoinFrom uint32

	dir  string
	lock *flock.Flock
	// needsFirstManifest holds from the opening of a new folder until a manifest is written. It has no pack meanwhile.
	needsFirstManifest bool
	// published names the packs of the manifest on disk.
	published map[string]bool
	// unpublished names the other packs that have been written since. No reader knows of them.
	unpublished map[string]bool
	sweptAt     time.Time
}

// Open locks a folder, which it creates if need be, reads its manifest, and checks every pack.
func Open(dir string) (*Folder, error) {
	f, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	if err := f.readAndCheck(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func lockFolder(dir string) (*Folder, error) {
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	// The system releases the lock if we are killed. Its file is never removed,
	// since two writers could then each lock a different file of that name.
	lock := flock.New(filepath.Join(dir, lockName), flock.SetPermissions(fileMode))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrLocked
	}
	return &Folder{dir: dir, lock: lock, unpublished: map[string]bool{}}, nil
}

func (f *Folder) readAndCheck() error {
	if err := f.readManifest(); err != nil {
		return err
	}
	for _, entry := range f.Entries {
		if err := InFolder(f.dir).checkPack(entry); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) readManifest() error {
	manifest, err := ReadManifest(f.dir)
	if err != nil {
		return err
	}
	f.Manifest = *manifest
	f.needsFirstManifest = manifest.IsNew()
	f.published = packNames(manifest.Entries)
	return nil
}

func packNames(entries []packformat.Entry) map[string]bool {
	names := map[string]bool{}
	for _, entry := range entries {
		if entry.HasPack() {
			names[entry.Name()] = true
		}
	}
	return names
}

// Reader returns a reader of what the folder has at each moment, committed or not.
func (f *Folder) Reader() *Reader { return &Reader{Manifest: &f.Manifest, files: InFolder(f.dir)} }

// Close drops what was not committed, and releases the lock.
func (f *Folder) Close() {
	f.dropUnpublished()
	_ = f.lock.Unlock()
}

func (f *Folder) dropUnpublished() {
	for name := range f.unpublished {
		_ = os.Remove(filepath.Join(f.dir, name))
	}
	clear(f.unpublished)
}

// AddTimes takes close times, in any order. Commit thins them.
func (f *Folder) AddTimes(marks []wire.Mark) error {
	joined, err := joinMarks(f.Times, marks)
	if err != nil {
		return err
	}
	f.Times = joined
	return nil
}

// Put adds a span that the folder lacks, with all its announcements. It joins the
// span to short packs beside it, so that small steps leave few packs.
func (f *Folder) Put(added span.Span, rows []wire.Row) error {
	isLacked := slices.Equal(f.Lacks(added), span.Set{added})
	isOutside := func(row wire.Row) bool { return !added.Has(row.ID.Ledger()) }
	if !isLacked || slices.ContainsFunc(rows, isOutside) {
		return fmt.Errorf("%s do not fit the folder or their announcements", added)
	}

	n := f.neighboursToJoin(added, len(rows))
	joined := added
	for _, entry := range f.Entries[n.start:n.end] {
		joined = joined.Join(entry.Span())
	}
	joinedRows, err := f.Reader().Rows(joined)
	if err != nil {
		return err
	}
	joinedRows = slices.Insert(joinedRows, countIn(f.Entries[n.start:n.at]), rows...)

	written, err := f.writePacks(joined, joinedRows)
	if err != nil {
		return err
	}
	f.Entries = slices.Replace(f.Entries, n.start, n.end, written...)
	return nil
}

// writePacks writes all the announcements of a span, and returns the entries that cover it. It may reorder the rows.
func (f *Folder) writePacks(ledgers span.Span, rows []wire.Row) ([]packformat.Entry, error) {
	if len(rows) == 0 {
		return []packformat.Entry{{From: ledgers.From, To: ledgers.To}}, nil
	}
	// Only an unverified announcement, which has no transaction, can be out of place.
	if !slices.IsSortedFunc(rows, compareRows) {
		slices.SortStableFunc(rows, compareRows)
	}
	// A folder with packs and no manifest is refused, so a kill must not leave one.
	if f.needsFirstManifest {
		if err := f.writeManifest(&packformat.Manifest{Network: f.Network, Contracts: f.Contracts}); err != nil {
			return nil, err
		}
	}

	var entries []packformat.Entry
	for len(rows) > 0 {
		entry, pack := encodeFirstPack(ledgers, rows)
		if len(pack) > packformat.MaxFileSize {
			return nil, fmt.Errorf("ledger %d holds more announcements than fit in a pack of %d MiB", rows[0].ID.Ledger(), packformat.MaxFileSize>>20)
		}
		if err := writeFile(f.dir, entry.Name(), pack); err != nil {
			return nil, err
		}
		if !f.published[entry.Name()] {
			f.unpublished[entry.Name()] = true
		}
		entries = append(entries, entry)
		rows = rows[entry.Announcements:]
		ledgers.From = entry.To + 1
	}
	return entries, nil
}

func (f *Folder) writeManifest(manifest *packformat.Manifest) error {
	text, err := encodeManifest(manifest)
	if err != nil {
		return err
	}
	if err := writeFile(f.dir, packformat.ManifestName, text); err != nil {
		return err
	}
	f.needsFirstManifest = false
	return nil
}

// Commit replaces the manifest on disk, and so publishes every change since the last Commit.
func (f *Folder) Commit() error {
	f.DropStrayTimes()
	f.Times = thinMarks(f.Times, f.Covered())
	named := packNames(f.Entries)
	now := time.Now()
	for name := range f.published {
		if !named[name] {
			// The pack's grace period starts now, and the file's time tells a later run so.
			_ = os.Chtimes(filepath.Join(f.dir, name), now, now)
		}
	}
	if err := f.writeManifest(&f.Manifest); err != nil {
		return err
	}

	f.published = named
	for name := range named {
		delete(f.unpublished, name)
	}
	// What is left was replaced before any reader could know of it, so it needs no grace period.
	f.dropUnpublished()
	if now.Sub(f.sweptAt) > sweepInterval {
		f.Sweep()
	}
	return nil
}

// Sweep removes replaced packs and stray temporary files whose grace period is over. Commit does it now and then.
func (f *Folder) Sweep() {
	f.sweptAt = time.Now()
	sweep(f.dir, f.published)
}
