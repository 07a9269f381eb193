// Package atomicfile makes a file appear whole or not at all, even across a power cut.
package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// Write creates or replaces a file, and gives it mode whatever the umask.
// A symbolic link at path is replaced, not followed. A kill can leave a temporary file beside it.
func Write(path string, data []byte, mode fs.FileMode) error {
	return WriteVia(filepath.Dir(path), path, data, mode)
}

// WriteVia is Write with the temporary file in the folder staging, which must be on the same file system.
func WriteVia(staging, path string, data []byte, mode fs.FileMode) error {
	file, err := newPendingFile(staging, path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(data); err != nil {
		return err
	}
	// Some file systems have no modes, and renameio's own option would fail on them.
	_ = file.Chmod(mode)
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	syncFolder(filepath.Dir(path))
	return nil
}

// syncFolder puts a rename on the disk. It ignores failure, because not every system can sync a folder.
// On those a power cut may bring back the older file, which is still whole.
func syncFolder(path string) {
	folder, err := os.Open(path)
	if err != nil {
		return
	}
	_ = folder.Sync()
	_ = folder.Close()
}

// temporaryName matches a dot, the name of the destination, and some random digits.
var temporaryName = regexp.MustCompile(`^\.(.+?)\d+$`)

// Destination returns the name that a temporary file was to get, or false if it is not named as one.
// Digits at the end of that name are lost, since nothing parts them from the random ones.
func Destination(temporary string) (name string, ok bool) {
	parts := temporaryName.FindStringSubmatch(temporary)
	if parts == nil {
		return "", false
	}
	return parts[1], true
}
