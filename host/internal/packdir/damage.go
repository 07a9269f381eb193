package packdir

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

// DamagedError says that a file of a folder cannot be used.
type DamagedError struct {
	Path  string
	Cause error
}

func (e *DamagedError) Error() string { return fmt.Sprintf("cannot use %s: %s", e.Path, e.Cause) }

func (e *DamagedError) Unwrap() error { return e.Cause }

var (
	// ErrNewer is the cause for a file that is not damaged, but of a later format.
	ErrNewer = errors.New("which needs a newer stealthscan")

	errMissing  = errors.New("it is missing")
	errTooLarge = fmt.Errorf("it is over %d MiB", MaxFileSize>>20)
)

// check reads an entry's pack, if it has one, without decoding it.
func (f *Folder) check(entry Entry) (err error) {
	if entry.hasFile() {
		_, err = load(InFolder(f.dir), entry.Name(), func(data []byte) ([]byte, error) { return checkPack(data, entry) })
	}
	return err
}

// Damage is what a folder needs to have rebuilt.
type Damage struct {
	// Packs are in order. Their counts are the least that each must come to.
	Packs []Entry
	// Manifest means that the folder is opened empty, and that Packs are all the files in it, which
	// may overlap. No pack says which network and contracts it is for, so none can be kept.
	Manifest bool
}

// OpenDamaged is Open for a folder that is to be repaired.
func OpenDamaged(dir string) (*Folder, Damage, error) {
	f, err := lockFolder(dir)
	if err != nil {
		return nil, Damage{}, err
	}
	damage, err := f.survey()
	if err != nil {
		f.Close()
		return nil, Damage{}, err
	}
	return f, damage, nil
}

func (f *Folder) survey() (damage Damage, _ error) {
	if err := f.readManifest(); errors.As(err, new(*DamagedError)) && !errors.Is(err, ErrNewer) {
		// With no pack beside it, the manifest.json may be another program's.
		if damage = (Damage{f.listPacks(), true}); len(damage.Packs) == 0 {
			return damage, err
		}
		f.Version, f.published = formatVersion, (&Manifest{Packs: damage.Packs}).names()
		return damage, nil
	} else if err != nil {
		return damage, err
	}
	for _, entry := range f.Packs {
		if err := f.check(entry); errors.As(err, new(*DamagedError)) {
			damage.Packs = append(damage.Packs, entry)
		} else if err != nil {
			return damage, err
		}
	}
	return damage, nil
}

// listPacks describes the packs in the folder by their own names and headers. Of two that start together, the longer comes first.
func (f *Folder) listPacks() (entries []Entry) {
	files, _ := os.ReadDir(f.dir)
	for _, file := range files {
		e := Entry{Announcements: 1}
		if _, err := fmt.Sscanf(file.Name(), "%d-%d-%x.pack", &e.From, &e.To, &e.Checksum); err != nil || e.Name() != file.Name() ||
			e.From == 0 || e.To < e.From || e.To > eventid.MaxLedger {
			continue
		}
		if data, _ := InFolder(f.dir).Read(file.Name()); len(data) >= headerSize && Checksum(xxhash.Sum64(data)) == e.Checksum {
			e.Announcements = binary.LittleEndian.Uint32(data[headerSize-4:])
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(b.To, a.To)) })
	return entries
}

// Restore writes the pack of one of the manifest's entries anew, and reports whether it came out as it was.
func (f *Folder) Restore(entry Entry, rows []Row) (same bool, err error) {
	entries, err := f.writePacks(entry.Range(), rows)
	if err == nil {
		at := f.find(entry.From)
		f.Packs = slices.Replace(f.Packs, at, at+1, entries...)
	}
	return slices.Equal(entries, []Entry{entry}), err
}
