package packdir

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// Damage is what a folder needs to have rebuilt.
type Damage struct {
	// Packs are in order. Their counts of announcements are the least that each must come to.
	Packs []packformat.Entry
	// Manifest means that the manifest is lost. The folder is then opened empty, and Packs are all the
	// packs in it, which may overlap. No pack says which network and contracts it is for, so none can be kept.
	Manifest bool
}

// OpenDamaged is Open for a folder that is to be repaired.
func OpenDamaged(dir string) (*Folder, Damage, error) {
	f, err := lockFolder(dir)
	if err != nil {
		return nil, Damage{}, err
	}
	damage, err := f.findDamage()
	if err != nil {
		f.Close()
		return nil, Damage{}, err
	}
	return f, damage, nil
}

func (f *Folder) findDamage() (Damage, error) {
	err := f.readManifest()
	if err == nil {
		return f.findDamagedPacks()
	}
	isLost := isDamaged(err) && !errors.Is(err, ErrNewer)
	if !isLost {
		return Damage{}, err
	}
	found := listPacks(f.dir)
	if len(found) == 0 {
		// With no pack beside it, the manifest.json may be another program's.
		return Damage{}, err
	}
	// The packs count as published, so that Close leaves in place any that the repair writes again.
	f.published = packNames(found)
	return Damage{Packs: found, Manifest: true}, nil
}

func (f *Folder) findDamagedPacks() (Damage, error) {
	var damage Damage
	reader := f.Reader()
	for _, entry := range f.Entries {
		// A pack can have the right checksum and yet a row that readers refuse.
		_, err := reader.rowsOf(entry)
		if isDamaged(err) {
			damage.Packs = append(damage.Packs, entry)
		} else if err != nil {
			return Damage{}, err
		}
	}
	return damage, nil
}

// listPacks describes the packs in a folder by their own names and headers.
// They are in order, and of two that start together, the longer comes first.
func listPacks(dir string) []packformat.Entry {
	var entries []packformat.Entry
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		entry, ok := packformat.ParseName(file.Name())
		if !ok || !entry.MayFollow(0) {
			continue
		}
		// The header of a damaged pack cannot be trusted, but every pack had at least one announcement.
		entry.Announcements = 1
		pack, _ := readFile(filepath.Join(dir, file.Name()))
		if len(pack) >= packformat.HeaderSize && xxhash.Sum64(pack) == entry.Checksum {
			entry.Announcements = packformat.AnnouncementsIn(pack)
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b packformat.Entry) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(b.To, a.To))
	})
	return entries
}

// Restore writes the pack of one of the manifest's entries anew, and reports whether it came out as it was.
func (f *Folder) Restore(entry packformat.Entry, rows []wire.Row) (same bool, err error) {
	written, err := f.writePacks(entry.Span(), rows)
	if err != nil {
		return false, err
	}
	at := f.Find(entry.From)
	f.Entries = slices.Replace(f.Entries, at, at+1, written...)
	return len(written) == 1 && written[0] == entry, nil
}
