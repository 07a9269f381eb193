//go:build !windows

package atomicfile

import "github.com/google/renameio/v2"

func newPendingFile(staging, path string) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(path, renameio.WithTempDir(staging))
}
