package packdir

import (
	"errors"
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

// ReadManifest reads and checks a folder's manifest. A new folder has the zero one.
func ReadManifest(dir string) (*Manifest, error) {
	// The folder is listed first because a writer makes its manifest first.
	files, _ := os.ReadDir(dir)
	m, err := load(InFolder(dir), ManifestName, parseManifest)
	// To start afresh beside packs would sweep them away.
	if errors.Is(err, errMissing) && !slices.ContainsFunc(files, func(file fs.DirEntry) bool { return packName.MatchString(file.Name()) }) {
		return &Manifest{}, nil
	}
	return m, err
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxFileSize+1))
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
	return destination == ManifestName || packName.MatchString(destination) || oldTemporaryName.MatchString(name)
}
