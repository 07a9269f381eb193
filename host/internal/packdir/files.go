package packdir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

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

// Files is a folder on this machine, where a manifest and its packs can be read.
type Files struct{ dir string }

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
	data, err := readFile(filepath.Join(f.dir, name))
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
	return &DamagedError{Path: filepath.Join(f.dir, name), Cause: cause}
}

func (f Files) loadManifest() (*packformat.Manifest, error) {
	text, err := f.load(packformat.ManifestName)
	if err != nil {
		return nil, err
	}
	manifest, err := decodeManifest(text)
	if err != nil {
		return nil, f.damaged(packformat.ManifestName, err)
	}
	return manifest, nil
}

// checkPack checks that an entry's pack, if it has one, is the file that the entry describes. It reads no row.
func (f Files) checkPack(entry packformat.Entry) error {
	if !entry.HasPack() {
		return nil
	}
	pack, err := f.load(entry.Name())
	if err != nil {
		return err
	}
	if err := entry.Check(pack, xxhash.Sum64(pack)); err != nil {
		return f.damaged(entry.Name(), err)
	}
	return nil
}
