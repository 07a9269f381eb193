//go:build !windows

package atomicfile

import "github.com/google/renameio/v2"

// newPendingFile creates a temporary file in the folder staging, which can later replace the file at path.
func newPendingFile(staging, path string) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(path, renameio.WithTempDir(staging))
}
