package packdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"time"

	"github.com/gofrs/flock"
)

// PackSize is the count of announcements after which a pack ends with its ledger.
const PackSize = 16_000

// ErrLocked means that another writer has the folder.
var ErrLocked = errors.New("the folder is locked")

// Folder is a folder that this process alone may write, until Close. Readers see
// none of its changes before Commit. After an error, only Close may be called.
type Folder struct {
	// Manifest is the one that Commit will write. Set a new folder's Network and Contracts before Put.
	Manifest

	dir  string
	lock *flock.Flock
	// published names the packs of the manifest on disk, and unpublished those written since.
	published, unpublished map[string]bool
	sweptAt                time.Time
}

// Open locks a folder, which it creates if need be, and reads its manifest.
func Open(dir string) (*Folder, error) {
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
	manifest, err := ReadManifest(dir)
	if err == nil {
		err = manifest.checkSizes(dir)
	}
	if err != nil {
		_ = lock.Unlock()
		return nil, err
	}
	return &Folder{Manifest: *manifest, dir: dir, lock: lock, published: manifest.names(), unpublished: map[string]bool{}}, nil
}

func (m *Manifest) names() map[string]bool {
	names := map[string]bool{}
	for _, entry := range m.Packs {
		if entry.Announcements > 0 {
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

// Room returns how many announcements from a ledger on would fill a pack.
func (f *Folder) Room(from uint32) int {
	n := f.neighbours(Range{from, from})
	return PackSize - int(n.before.Announcements)
}

// neighbours is the surroundings of a new range.
type neighbours struct {
	// Range is the new range with the empty ones that it touches: entries start up to end.
	Range
	start, end int
	// before and after are the short packs that it then touches, or are zero.
	before, after Entry
}

func (f *Folder) neighbours(added Range) neighbours {
	at := sort.Search(len(f.Packs), func(i int) bool { return f.Packs[i].From > added.From })
	n := neighbours{Range: added, start: at, end: at}
	for ; n.start > 0 && f.Packs[n.start-1].To+1 == n.From; n.start-- {
		if entry := f.Packs[n.start-1]; entry.Announcements > 0 {
			n.before = ifShort(entry)
			break
		}
		n.From = f.Packs[n.start-1].From
	}
	for ; n.end < len(f.Packs) && f.Packs[n.end].From == n.To+1; n.end++ {
		if entry := f.Packs[n.end]; entry.Announcements > 0 {
			n.after = ifShort(entry)
			break
		}
		n.To = f.Packs[n.end].To
	}
	return n
}

func ifShort(entry Entry) Entry {
	if entry.Announcements < PackSize {
		return entry
	}
	return Entry{}
}

// Put adds a range that the folder lacks, with all its announcements. It joins the
// range to the short packs beside it, so that small steps leave no small packs.
func (f *Folder) Put(added Range, rows []Row) error {
	outside := func(row Row) bool { return row.Ledger < added.From || row.Ledger > added.To }
	if !slices.Equal(f.Lacks(added), []Range{added}) || slices.ContainsFunc(rows, outside) {
		return fmt.Errorf("ledgers %d to %d do not fit the folder or their announcements", added.From, added.To)
	}
	n := f.neighbours(added)
	// Empty ledgers alone do not rename a pack, which caches and followers would have to fetch again.
	if len(rows) == 0 && (n.before == Entry{} || n.after == Entry{}) {
		f.Packs = slices.Replace(f.Packs, n.start, n.end, Entry{From: n.From, To: n.To})
		return nil
	}
	earlier, err := f.ReadPack(f.dir, n.before)
	if err != nil {
		return err
	}
	later, err := f.ReadPack(f.dir, n.after)
	if err != nil {
		return err
	}
	if len(earlier) > 0 {
		n.From, n.start = n.before.From, n.start-1
	}
	if len(later) > 0 {
		n.To, n.end = n.after.To, n.end+1
	}
	rows = slices.Concat(earlier, rows, later)
	// Only an unverified announcement, which has no transaction, can be out of place.
	if !slices.IsSortedFunc(rows, compareRows) {
		slices.SortStableFunc(rows, compareRows)
	}
	entries, err := f.writePacks(n.Range, rows)
	if err == nil {
		f.Packs = slices.Replace(f.Packs, n.start, n.end, entries...)
	}
	return err
}

func (f *Folder) writePacks(whole Range, rows []Row) (entries []Entry, err error) {
	// A folder with packs and no manifest is refused, so a kill must not leave one.
	if f.Version == 0 {
		if err := f.writeManifest(Manifest{Network: f.Network, Contracts: f.Contracts}); err != nil {
			return nil, err
		}
	}
	for from := whole.From; len(rows) > 0; {
		to := rows[min(PackSize, len(rows))-1].Ledger
		count := sort.Search(len(rows), func(i int) bool { return rows[i].Ledger > to })
		if count == len(rows) {
			to = whole.To
		}
		entry, data := encodePack(from, to, rows[:count])
		if len(data) > maxFileSize {
			return nil, fmt.Errorf("ledger %d holds more announcements than fit in a pack of %d MiB", rows[count-1].Ledger, maxFileSize>>20)
		}
		if err := writeFile(f.dir, entry.Name(), data); err != nil {
			return nil, err
		}
		if !f.published[entry.Name()] {
			f.unpublished[entry.Name()] = true
		}
		entries, rows, from = append(entries, entry), rows[count:], to+1
	}
	return entries, nil
}

func (f *Folder) writeManifest(manifest Manifest) error {
	data, err := manifest.encode()
	if err == nil {
		err = writeFile(f.dir, manifestName, data)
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
