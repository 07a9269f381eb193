package atomicfile

import (
	"os"
	"path/filepath"
)

// pendingFile stands in for renameio's, which is not built for Windows. Its temporary names have the same form.
type pendingFile struct {
	*os.File
	// path is the destination.
	path string
	// replaced is set once the temporary file has been renamed to path.
	replaced bool
}

func newPendingFile(staging, path string) (*pendingFile, error) {
	file, err := os.CreateTemp(staging, "."+filepath.Base(path)+"*")
	if err != nil {
		return nil, err
	}
	return &pendingFile{File: file, path: path}, nil
}

// CloseAtomicallyReplace puts the temporary file on the disk, and then renames it to its destination.
func (p *pendingFile) CloseAtomicallyReplace() error {
	if err := p.Sync(); err != nil {
		return err
	}
	if err := p.Close(); err != nil {
		return err
	}
	if err := os.Rename(p.Name(), p.path); err != nil {
		return err
	}
	p.replaced = true
	return nil
}

// Cleanup removes the temporary file, unless it has reached its destination.
func (p *pendingFile) Cleanup() error {
	if p.replaced {
		return nil
	}
	_ = p.Close()
	return os.Remove(p.Name())
}
