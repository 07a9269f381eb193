package packdir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/internal/packformat"
)

// DamagedError says that a file of a folder cannot be used.
type DamagedError struct {
	// Path is empty if the cause names the file itself.
	Path  string
	Cause error
}

func (e *DamagedError) Error() string {
	if e.Path == "" {
		return e.Cause.Error()
	}
	return fmt.Sprintf("cannot use %s: %s", e.Path, e.Cause)
}

func (e *DamagedError) Unwrap() error { return e.Cause }

func isDamaged(err error) bool { return errors.As(err, new(*DamagedError)) }

// These are causes of a DamagedError.
var (
	errMissing  = errors.New("it is missing")
	errTooLarge = fmt.Errorf("it is over %d MiB", packformat.MaxFileSize>>20)
)

// Files is a folder where a manifest and its packs can be read.
type Files struct {
	// dir is a path on this machine, unless there is a fetch. It is then a path below label.
	dir   string
	fetch func(name string) ([]byte, error)
	label string
}

// OnServer returns the files that fetch gives by their paths. Its error for one that is absent must wrap fs.ErrNotExist.
func OnServer(label string, fetch func(name string) ([]byte, error)) Files {
	return Files{fetch: fetch, label: label}
}

func (f Files) below(folder string) Files {
	f.dir = filepath.Join(f.dir, folder)
	return f
}

// InFolder returns the files of a folder.
func InFolder(dir string) Files { return Files{dir: dir} }

// readFile returns a file, cut off just past packformat.MaxFileSize.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	const limit = packformat.MaxFileSize + 1
	// With room for the whole file, the buffer does not have to grow and be copied.
	data := bytes.NewBuffer(make([]byte, 0, min(info.Size(), limit)+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, limit))
	return data.Bytes(), err
}

// load returns a whole file. One that is missing or too large is damaged, but one that fails to be read is not.
func (f Files) load(name string) ([]byte, error) {
	read := readFile
	if f.fetch != nil {
		read = f.fetch
	}
	data, err := read(filepath.ToSlash(filepath.Join(f.dir, name)))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, f.damaged(name, errMissing)
	case err != nil:
		return nil, err
	case len(data) > packformat.MaxFileSize:
		return nil, f.damaged(name, errTooLarge)
	}
	return data, nil
}

func (f Files) damaged(name string, cause error) error {
	path := filepath.Join(f.dir, name)
	if f.fetch != nil {
		path = filepath.ToSlash(path) + " of " + f.label
	}
	return &DamagedError{Path: path, Cause: cause}
}

func (f Files) loadManifest(content packformat.Content) (*packformat.Manifest, error) {
	text, err := f.load(packformat.ManifestName)
	if err != nil {
		return nil, err
	}
	manifest, err := decodeManifest(content, text)
	if err != nil {
		return nil, f.damaged(packformat.ManifestName, err)
	}
	return manifest, nil
}

// manifestWithout is for an entry whose pack is missing, perhaps because a writer has joined it to another.
// It returns the current manifest if that bears this out, and otherwise nil.
func (f Files) manifestWithout(entry packformat.Entry, known *packformat.Manifest) *packformat.Manifest {
	current, err := f.loadManifest(known.Content)
	if err != nil || slices.Contains(current.Entries, entry) {
		return nil
	}
	isSameFolder := current.Network == known.Network && slices.Equal(current.Contracts, known.Contracts)
	lostLedgers := known.Covered().Minus(current.Covered())
	hasGrown := len(lostLedgers) == 0 && current.Covered().Len() > known.Covered().Len()
	if !isSameFolder || !hasGrown {
		return nil
	}
	return current
}

// loadPack returns an entry's pack, if it has one, once it has checked that it is the file that the entry describes. It reads no row.
func (f Files) loadPack(entry packformat.Entry) ([]byte, error) {
	if !entry.HasPack() {
		return nil, nil
	}
	pack, err := f.load(entry.Name())
	if err != nil {
		return nil, err
	}
	if err := entry.Check(pack, xxhash.Sum64(pack)); err != nil {
		return nil, f.damaged(entry.Name(), err)
	}
	return pack, nil
}
