package atomicfile

import (
	"os"
	"path/filepath"
)

// pendingFile stands in for renameio's, which is not built for Windows. Its temporary names have the same form.
type pendingFile struct {
	*os.File
	path     string
	replaced bool
}

func newPendingFile(staging, path string) (*pendingFile, error) {
	file, err := os.CreateTemp(staging, "."+filepath.Base(path)+"*")
	if err != nil {
		return nil, err
	}
	return &pendingFile{File: file, path: path}, nil
}

func (p *pendingFile) CloseAtomicallyReplace() error {
	if err := p.Sync(); err != nil {
		return err
	}
	if err := p.Close(); err != nil {
		return err
	}
	err := os.Rename(p.Name(), p.path)
	p.replaced = err == nil
	return err
}

func (p *pendingFile) Cleanup() error {
	if p.replaced {
		return nil
	}
	_ = p.Close()
	return os.Remove(p.Name())
}
