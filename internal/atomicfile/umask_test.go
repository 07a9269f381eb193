//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestTheModeOwesNothingToTheUmaskOrTheOlderFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	defer syscall.Umask(syscall.Umask(0o077))
	for _, mode := range []fs.FileMode{0o644, 0o600} {
		check(t, Write(path, nil, mode))
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode() != mode {
			t.Errorf("got %v, want %v", info.Mode(), mode)
		}
	}
}
