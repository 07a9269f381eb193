package packdir

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"sort"
)

// Files is where some packs are.
type Files struct {
	// Prefix goes before a file's name in messages.
	Prefix string
	// Read returns a file, cut off soon after MaxFileSize. If there is none, the error wraps fs.ErrNotExist.
	Read func(name string) ([]byte, error)
}

// InFolder returns the files of a folder on this machine.
func InFolder(dir string) Files {
	return Files{filepath.Clean(dir) + string(filepath.Separator), func(name string) ([]byte, error) { return readFile(filepath.Join(dir, name)) }}
}

func load[T any](files Files, name string, parse func([]byte) (T, error)) (parsed T, _ error) {
	data, err := files.Read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = errMissing
	case err != nil:
		return parsed, err
	case len(data) > MaxFileSize:
		err = errTooLarge
	default:
		if parsed, err = parse(data); err == nil {
			return parsed, nil
		}
	}
	return parsed, &DamagedError{files.Prefix + name, err}
}

// Reader reads ranges of ledgers from packs, and checks each file as it does.
type Reader struct {
	*Manifest
	files Files
	// unlocked means that a writer may replace packs meanwhile.
	unlocked bool
	// numbers gives the caller's number for each of the manifest's contracts, or -1. Nil keeps the manifest's.
	numbers []int

	// latest is the pack that was read last, since the next range is often in it too.
	latest Entry
	rows   []Row
}

// NewReader reads the manifest of packs that a writer may still be adding to.
func NewReader(files Files) (*Reader, error) {
	manifest, err := load(files, ManifestName, parseManifest)
	if err != nil {
		return nil, err
	}
	return &Reader{Manifest: manifest, files: files, unlocked: true}, nil
}

// Select has rows numbered by these contracts, and those of any other left out.
func (r *Reader) Select(contracts []string) {
	r.numbers, r.latest = nil, Entry{}
	for _, contract := range r.Contracts {
		r.numbers = append(r.numbers, slices.Index(contracts, contract))
	}
}

// Piece is the part of one entry that lies in some range.
type Piece struct {
	Range
	Entry Entry
	// Rows must not be changed. There are none if the pack has Damage.
	Rows   []Row
	Damage *DamagedError
}

// Walk passes on what the manifest has of some ledgers, in order.
func (r *Reader) Walk(wanted Ranges, take func(Piece) error) error {
	for _, rest := range wanted {
		for at := r.find(rest.From); rest.From <= rest.To && at < len(r.Packs) && r.Packs[at].From <= rest.To; at = r.find(rest.From) {
			entry := r.Packs[at]
			err := r.load(entry)
			if errors.Is(err, errMissing) && r.wasReplaced(entry) {
				continue
			}
			piece := Piece{Range: Range{max(rest.From, entry.From), min(rest.To, entry.To)}, Entry: entry}
			if err == nil {
				piece.Rows = RowsIn(r.rows, piece.Range)
			} else if !errors.As(err, &piece.Damage) {
				return err
			}
			if err := take(piece); err != nil {
				return err
			}
			rest.From = piece.To + 1
		}
	}
	return nil
}

// Rows returns the announcements of some ledgers that the manifest has.
func (r *Reader) Rows(wanted Range) (rows []Row, err error) {
	err = r.Walk(Ranges{wanted}, func(piece Piece) error {
		if rows = append(rows, piece.Rows...); piece.Damage != nil {
			return piece.Damage
		}
		return nil
	})
	return rows, err
}

func (r *Reader) load(entry Entry) (err error) {
	if entry == r.latest {
		return nil
	}
	if r.latest, r.rows = (Entry{}), nil; entry.Announcements == 0 {
		return nil
	}
	rows, err := load(r.files, entry.Name(), func(data []byte) ([]Row, error) { return decodePack(data, entry, len(r.Contracts)) })
	if err != nil {
		return err
	}
	if r.numbers != nil {
		rows = slices.DeleteFunc(rows, func(row Row) bool { return r.numbers[row.Contract] < 0 })
		for i, row := range rows {
			rows[i].Contract = uint32(r.numbers[row.Contract])
		}
	}
	r.latest, r.rows = entry, rows
	return nil
}

// wasReplaced takes up a newer manifest, if that has more than all that this one has, and no longer names a pack.
func (r *Reader) wasReplaced(entry Entry) bool {
	if !r.unlocked {
		return false
	}
	newer, err := load(r.files, ManifestName, parseManifest)
	if err != nil || newer.Covered().Len() <= r.Covered().Len() || slices.Contains(newer.Packs, entry) ||
		newer.Network != r.Network || !slices.Equal(newer.Contracts, r.Contracts) || len(r.Covered().Minus(newer.Covered())) > 0 {
		return false
	}
	r.Manifest = newer
	return true
}

// RowsIn returns the rows of a range, from some that are in the order of their ledgers.
func RowsIn(rows []Row, r Range) []Row {
	rows = rows[sort.Search(len(rows), func(i int) bool { return rows[i].Ledger >= r.From }):]
	return rows[:sort.Search(len(rows), func(i int) bool { return rows[i].Ledger > r.To })]
}
