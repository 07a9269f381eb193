package packdir

import (
	"errors"
	"os"
	"path/filepath"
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

// Directory is a manifest and its files, whatever they hold, that this process alone may write, until Close. Readers see
// none of its changes before Commit. After an error, only Close may be called.
type Directory struct {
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
	// unsound is the ledgers of entries that are known to be damaged.
	unsound span.Set
	sweptAt time.Time
}

func (d *Directory) lockAt(dir string, content packformat.Content) error {
	if err := makeFolder(dir); err != nil {
		return err
	}
	// The system releases the lock if we are killed. Its file is never removed,
	// since two writers could then each lock a different file of that name.
	lock := flock.New(filepath.Join(dir, lockName), flock.SetPermissions(fileMode))
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return ErrLocked
	}
	*d = Directory{Manifest: packformat.Manifest{Content: content}, dir: dir, lock: lock, unpublished: map[string]bool{}}
	return nil
}

// WasWritten reports whether it has a manifest on disk.
func (d *Directory) WasWritten() bool { return !d.needsFirstManifest }

// Dir returns its path.
func (d *Directory) Dir() string { return d.dir }

func (d *Directory) readAndCheck() error {
	if err := d.readManifest(); err != nil {
		return err
	}
	for _, entry := range d.Entries {
		if _, err := InFolder(d.dir).loadPack(entry); err != nil {
			return err
		}
	}
	return nil
}

func (d *Directory) readManifest() error {
	manifest, err := readManifest(d.dir, d.Content)
	if err != nil {
		return err
	}
	d.Manifest = *manifest
	d.needsFirstManifest = manifest.IsNew()
	d.published = packNames(manifest.Entries)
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

// Close drops what was not committed, and releases the lock.
func (d *Directory) Close() {
	d.dropUnpublished()
	_ = d.lock.Unlock()
}

func (d *Directory) dropUnpublished() {
	for name := range d.unpublished {
		_ = os.Remove(filepath.Join(d.dir, name))
	}
	clear(d.unpublished)
}

// AddTimes takes close times, in any order. Commit thins them.
func (d *Directory) AddTimes(marks []wire.Mark) error {
	joined, err := joinMarks(d.Times, marks)
	if err != nil {
		return err
	}
	d.Times = joined
	return nil
}

// writePack writes an entry's file, which no reader knows of before Commit.
func (d *Directory) writePack(entry packformat.Entry, pack []byte) error {
	// A folder with packs and no manifest is refused, so a kill must not leave one.
	if d.needsFirstManifest {
		if err := d.writeManifest(&packformat.Manifest{Content: d.Content, Network: d.Network, Contracts: d.Contracts}); err != nil {
			return err
		}
	}
	if err := writeFile(d.dir, entry.Name(), pack); err != nil {
		return err
	}
	if !d.published[entry.Name()] {
		d.unpublished[entry.Name()] = true
	}
	return nil
}

// strays returns the sound files that the manifest lacks, in the order of listPacks.
func (d *Directory) strays() []packformat.Entry {
	named := packNames(d.Entries)
	var sound []packformat.Entry
	for _, found := range listPacks(d.dir, d.Content) {
		if !named[found.Name()] && describePack(d.dir, &found) {
			sound = append(sound, found)
		}
	}
	return sound
}

func (d *Directory) writeManifest(manifest *packformat.Manifest) error {
	text, err := encodeManifest(manifest)
	if err != nil {
		return err
	}
	if err := writeFile(d.dir, packformat.ManifestName, text); err != nil {
		return err
	}
	d.needsFirstManifest = false
	return nil
}

// Commit replaces the manifest on disk, and so publishes every change since the last Commit.
func (d *Directory) Commit() error {
	d.DropStrayTimes()
	d.Times = thinMarks(d.Times, d.Covered())
	named := packNames(d.Entries)
	now := time.Now()
	for name := range d.published {
		if !named[name] {
			// The pack's grace period starts now, and the file's time tells a later run so.
			_ = os.Chtimes(filepath.Join(d.dir, name), now, now)
		}
	}
	if err := d.writeManifest(&d.Manifest); err != nil {
		return err
	}

	d.published = named
	for name := range named {
		delete(d.unpublished, name)
	}
	// What is left was replaced before any reader could know of it, so it needs no grace period.
	d.dropUnpublished()
	if now.Sub(d.sweptAt) > sweepInterval {
		d.Sweep()
	}
	return nil
}

// Sweep removes replaced packs and stray temporary files whose grace period is over. Commit does it now and then.
func (d *Directory) Sweep() {
	d.sweptAt = time.Now()
	sweep(d.dir, d.published, d.Covered().Minus(d.unsound))
}

// CouldAdopt reports whether a sound file that the manifest lacks has any of some ledgers that it lacks too.
func (d *Directory) CouldAdopt(ledgers span.Span) bool {
	return len(d.Lacks(ledgers).Within(ledgersOf(d.strays()))) > 0
}
