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
	Path  string
	Cause error
}

func (e *DamagedError) Error() string { return fmt.Sprintf("cannot use %s: %s", e.Path, e.Cause) }

func (e *DamagedError) Unwrap() error { return e.Cause }

func isDamaged(err error) bool { return errors.As(err, new(*DamagedError)) }

// These are causes of a DamagedError.
var (
	errMissing  = errors.New("it is missing")
	errTooLarge = fmt.Errorf("it is over %d MiB", packformat.MaxFileSize>>20)
)

// Files is a place where a manifest and its packs can be read.
type Files struct {
	// Prefix goes before a file's name in messages.
	Prefix string
	// Read returns a file, cut off soon after packformat.MaxFileSize. If there is none, the error wraps fs.ErrNotExist.
	Read func(name string) ([]byte, error)
}

// InFolder returns the files of a folder on this machine.
func InFolder(dir string) Files {
	return Files{
		Prefix: filepath.Clean(dir) + string(filepath.Separator),
		Read:   func(name string) ([]byte, error) { return readFile(filepath.Join(dir, name)) },
	}
}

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
	data, err := f.Read(name)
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
	return &DamagedError{Path: f.Prefix + name, Cause: cause}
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
