package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
)

// A cacheFolder is where wazero keeps one module's machine code. It checks only part of an entry, runs
// the rest as it finds it, and never replaces one that it refuses. So each gets a checksum beside it.
type cacheFolder string

const sealSuffix = ".xxh64"

func cacheFor(root string, module []byte) cacheFolder {
	return cacheFolder(filepath.Join(root, "module-"+checksum(module)))
}

func checksum(data []byte) string { return fmt.Sprintf("%016x", xxhash.Sum64(data)) }

// entries have no extension, unlike seals and the files that wazero is still writing.
func (f cacheFolder) entries() (paths []string) {
	names, _ := fs.Glob(os.DirFS(string(f)), "wazero-*/*")
	for _, name := range names {
		if filepath.Ext(name) == "" {
			paths = append(paths, filepath.Join(string(f), name))
		}
	}
	return paths
}

// dropDamaged removes the entries that lack their checksum. After an error the folder must not be used.
func (f cacheFolder) dropDamaged() (err error) {
	for _, path := range f.entries() {
		entry, unreadable := os.ReadFile(path)
		if seal, _ := os.ReadFile(path + sealSuffix); unreadable != nil || string(seal) != checksum(entry) {
			err = errors.Join(err, os.RemoveAll(path+sealSuffix), os.RemoveAll(path))
		}
	}
	return err
}

// seal gives each new entry its checksum. If that fails, the next run compiles again.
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
