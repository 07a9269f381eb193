package packdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked means that another writer has the folder.
var ErrLocked = errors.New("the folder is locked")

// Folder is a folder that this process alone may write, until Close. Readers see
// none of its changes before Commit. After an error, only Close may be called.
type Folder struct {
	// Manifest is the one that Commit will write. Set a new folder's Network and Contracts before Put.
	Manifest
	// JoinFrom is the ledger from which the short packs at the folder's end are joined whatever their size.
	// Readers may have the earlier ones already, so those are joined only as what follows them grows.
	JoinFrom uint32

	dir  string
	lock *flock.Flock
	// published names the packs of the manifest on disk, and unpublished those written since.
	published, unpublished map[string]bool
	sweptAt                time.Time
}

// Open locks a folder, which it creates if need be, reads its manifest, and checks every pack.
func Open(dir string) (*Folder, error) {
	f, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	err = f.readManifest()
	for i := 0; err == nil && i < len(f.Packs); i++ {
		err = f.check(f.Packs[i])
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func lockFolder(dir string) (*Folder, error) {
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	// The system releases the lock if we are killed. Its file is never removed:
	// two writers could then each lock a different file of that name.
	lock := flock.New(filepath.Join(dir, lockName), flock.SetPermissions(fileMode))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrLocked
	}
	return &Folder{dir: dir, lock: lock, unpublished: map[string]bool{}}, nil
}

func (f *Folder) readManifest() error {
	manifest, err := ReadManifest(f.dir)
	if err == nil {
		f.Manifest, f.published = *manifest, manifest.names()
	}
	return err
}

// Reader returns a reader of what the folder has at each moment, committed or not.
func (f *Folder) Reader() *Reader { return &Reader{Manifest: &f.Manifest, files: InFolder(f.dir)} }

func (m *Manifest) names() map[string]bool {
	names := map[string]bool{}
	for _, entry := range m.Packs {
		if entry.hasFile() {
			names[entry.Name()] = true
		}
	}
	return names
}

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
func (f *Folder) AddTimes(marks []Mark) (err error) {
	f.Times, err = joinMarks(f.Times, marks)
	return err
}

// Put adds a range that the folder lacks, with all its announcements. It joins the
// range to short packs beside it, so that small steps leave few packs.
func (f *Folder) Put(added Range, rows []Row) error {
	outside := func(row Row) bool { return row.Ledger < added.From || row.Ledger > added.To }
	if !slices.Equal(f.Lacks(added), Ranges{added}) || slices.ContainsFunc(rows, outside) {
		return fmt.Errorf("%s do not fit the folder or their announcements", added)
	}
	n, whole := f.neighbours(added, len(rows)), added
	if n.start < n.end {
		whole = Range{min(added.From, f.Packs[n.start].From), max(added.To, f.Packs[n.end-1].To)}
	}
	joined, err := f.Reader().Rows(whole)
	if err != nil {
		return err
	}
	entries, err := f.writePacks(whole, slices.Insert(joined, countIn(f.Packs[n.start:n.at]), rows...))
	if err == nil {
		f.Packs = slices.Replace(f.Packs, n.start, n.end, entries...)
	}
	return err
}

func (f *Folder) writePacks(whole Range, rows []Row) (entries []Entry, err error) {
	if len(rows) == 0 {
		return []Entry{{From: whole.From, To: whole.To}}, nil
	}
	// Only an unverified announcement, which has no transaction, can be out of place.
	if !slices.IsSortedFunc(rows, compareRows) {
		slices.SortStableFunc(rows, compareRows)
	}
	// A folder with packs and no manifest is refused, so a kill must not leave one.
	if f.Version == 0 {
		if err := f.writeManifest(Manifest{Network: f.Network, Contracts: f.Contracts}); err != nil {
			return nil, err
		}
	}
	for from := whole.From; len(rows) > 0; {
		entry, data := encodeFirstPack(Range{from, whole.To}, rows)
		if len(data) > MaxFileSize {
			return nil, fmt.Errorf("ledger %d holds more announcements than fit in a pack of %d MiB", rows[0].Ledger, MaxFileSize>>20)
		}
		if err := writeFile(f.dir, entry.Name(), data); err != nil {
			return nil, err
		}
		if !f.published[entry.Name()] {
			f.unpublished[entry.Name()] = true
		}
		entries, rows, from = append(entries, entry), rows[entry.Announcements:], entry.To+1
	}
	return entries, nil
}

// encodeFirstPack takes as many whole ledgers as fill a pack. One that would overflow it is left for the next.
func encodeFirstPack(whole Range, rows []Row) (Entry, []byte) {
	last := rows[min(PackSize, len(rows))-1].Ledger
	taken, to := RowsIn(rows, Range{whole.From, last}), last
	if len(taken) == len(rows) {
		to = whole.To
	}
	entry, data := encodePack(whole.From, to, taken)
	if len(data) > MaxFileSize && rows[0].Ledger < last {
		return encodePack(whole.From, last-1, RowsIn(rows, Range{whole.From, last - 1}))
	}
	return entry, data
}

func (f *Folder) writeManifest(manifest Manifest) error {
	data, err := manifest.encode()
	if err == nil {
		err = writeFile(f.dir, ManifestName, data)
	}
	f.Version = formatVersion
	return err
}

// Commit replaces the manifest.
func (f *Folder) Commit() error {
	f.Times = thinMarks(f.Times, f.Covered())
	named, now := f.names(), time.Now()
	for name := range f.published {
		if !named[name] { // its grace period starts now, and the file's time tells a later run so
			_ = os.Chtimes(filepath.Join(f.dir, name), now, now)
		}
	}
	if err := f.writeManifest(f.Manifest); err != nil {
		return err
	}
	for name := range named {
		delete(f.unpublished, name)
	}
	f.dropUnpublished()
	if f.published = named; now.Sub(f.sweptAt) > Grace/10 {
		f.Sweep()
	}
	return nil
}

// Sweep removes replaced packs and stray temporary files whose grace period is over. Commit does it now and then.
func (f *Folder) Sweep() {
	f.sweptAt = time.Now()
	sweep(f.dir, f.published)
}
