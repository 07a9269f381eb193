package packdir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/stealthscan/stealthscan/internal/atomicfile"
)

const (
	lockName = ".lock"
	// Whatever the umask, a web server that runs as another user must be able to read them.
	fileMode, folderMode = 0o644, 0o755
	// Grace is how long a file outlives the last manifest that names it, for readers who hold that one.
	Grace = 5 * time.Minute
)

var (
	packName = regexp.MustCompile(`^\d+-\d+-[0-9a-f]{16}\.pack$`)
	// oldTemporaryName matches the temporary files of the first release.
	oldTemporaryName = regexp.MustCompile(`^\.part-\d+$`)
)

// DamagedError says that a file of a folder cannot be used.
type DamagedError struct {
	Path  string
	Cause error
}

func (e *DamagedError) Error() string { return fmt.Sprintf("cannot use %s: %s", e.Path, e.Cause) }

var errMissing = errors.New("it is missing")

// ReadManifest reads and checks a folder's manifest. A new folder has the zero one.
func ReadManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, manifestName)
	// The folder is listed first because a writer makes its manifest first.
	files, _ := os.ReadDir(dir)
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// To start afresh would sweep these packs away.
		if slices.ContainsFunc(files, func(file fs.DirEntry) bool { return packName.MatchString(file.Name()) }) {
			return nil, &DamagedError{path, errors.New("it is missing, though the folder holds packs")}
		}
		return &Manifest{}, nil
	} else if err != nil {
		return nil, err
	}
	m, err := parseManifest(data)
	if err != nil {
		return nil, &DamagedError{path, err}
	}
	return m, nil
}

// ReadPack reads and checks the pack of one of the manifest's entries.
func (m *Manifest) ReadPack(dir string, entry Entry) ([]Row, error) {
	if entry.Announcements == 0 {
		return nil, nil
	}
	path := filepath.Join(dir, entry.Name())
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &DamagedError{path, errMissing}
	} else if err != nil {
		return nil, err
	}
	rows, err := decodePack(data, entry, len(m.Contracts))
	if err != nil {
		return nil, &DamagedError{path, err}
	}
	return rows, nil
}

// checkSizes finds a pack that is missing or cut short, without reading any.
func (m *Manifest) checkSizes(dir string) error {
	for _, entry := range m.Packs {
		if entry.Announcements == 0 {
			continue
		}
		if info, err := os.Stat(filepath.Join(dir, entry.Name())); err != nil || info.Size() != int64(entry.Bytes) {
			if _, err := m.ReadPack(dir, entry); err != nil {
				return err
			}
		}
	}
	return nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, &DamagedError{path, fmt.Errorf("it is over %d MiB", maxFileSize>>20)}
	}
	return data, err
}

func writeFile(dir, name string, data []byte) error {
	return atomicfile.Write(filepath.Join(dir, name), data, fileMode)
}

func makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if parent := filepath.Dir(filepath.Clean(dir)); parent != filepath.Clean(dir) {
		if err := makeFolder(parent); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return err
	}
	_ = os.Chmod(dir, folderMode)
	return nil
}

// sweep removes the files of ours that are not named, and were last touched before the grace period.
// What it cannot remove does no harm, and is tried again later.
func sweep(dir string, named map[string]bool) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if name := file.Name(); !named[name] && (packName.MatchString(name) || isTemporary(name)) {
			if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > Grace {
				_ = os.Remove(filepath.Join(dir, name))
			}
		}
	}
}

func isTemporary(name string) bool {
	destination, _ := atomicfile.Destination(name)
	return destination == manifestName || packName.MatchString(destination) || oldTemporaryName.MatchString(name)
}
