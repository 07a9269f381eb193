package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
)

// A cacheFolder is where wazero keeps one module's machine code. Wazero checks only part of an entry,
// runs the rest as it finds it, and never replaces an entry that it refuses.
// So each entry gets a seal, which is a file beside it that holds its checksum.
type cacheFolder string

const sealSuffix = ".xxh64"

func cacheFor(root string, module []byte) cacheFolder {
	return cacheFolder(filepath.Join(root, "module-"+checksum(module)))
}

func checksum(data []byte) string { return fmt.Sprintf("%016x", xxhash.Sum64(data)) }

// entries returns the paths of the entries. They have no extension, unlike seals and the files that wazero is still writing.
func (f cacheFolder) entries() []string {
	var paths []string
	names, _ := fs.Glob(os.DirFS(string(f)), "wazero-*/*")
	for _, name := range names {
		if filepath.Ext(name) == "" {
			paths = append(paths, filepath.Join(string(f), name))
		}
	}
	return paths
}

// dropDamaged removes the entries that do not match their seal. After an error the folder must not be used.
func (f cacheFolder) dropDamaged() error {
	var failures []error
	for _, path := range f.entries() {
		if matchesSeal(path) {
			continue
		}
		failures = append(failures, os.RemoveAll(path+sealSuffix))
		failures = append(failures, os.RemoveAll(path))
	}
	return errors.Join(failures...)
}

func matchesSeal(path string) bool {
	entry, err := os.ReadFile(path)
	if err != nil {
		return false
	}
	seal, err := os.ReadFile(path + sealSuffix)
	return err == nil && string(seal) == checksum(entry)
}

// seal gives each new entry its seal. If that fails, the next run compiles again.
func (f cacheFolder) seal() {
	for _, path := range f.entries() {
		if _, err := os.Stat(path + sealSuffix); err == nil {
			continue
		}
		if entry, err := os.ReadFile(path); err == nil {
			_ = os.WriteFile(path+sealSuffix, []byte(checksum(entry)), 0o600)
		}
	}
}
