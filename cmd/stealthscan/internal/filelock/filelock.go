// Package filelock gives a file to one process at a time, by whichever link it is named.
package filelock

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/stealthscan/stealthscan/internal/usertext"
)

// ErrHeld means that another process has the file.
var ErrHeld = errors.New("another process is using it")

// Lock is held until Release, or until the process ends in any way.
type Lock struct {
	// Path is the file, with no symbolic link left in its name.
	Path string

	lock *flock.Flock
}

// Take locks a file, which need not exist. It does not wait.
func Take(path string) (*Lock, error) {
	path = followLinks(path)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not an ordinary file")
	}
	// The lock is on a file of its own, since the caller's file may be replaced, or be locked by its readers.
	// The lock file is never removed, because two runs could then each lock a different file of that name.
	lock := flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot create its lock file: %w", usertext.WithoutPath(err))
	}
	if !locked {
		return nil, ErrHeld
	}
	return &Lock{Path: path, lock: lock}, nil
}

// Release lets another process have the file.
func (l *Lock) Release() { _ = l.lock.Unlock() }

// followLinks finds the file behind a symbolic link, even one that is yet to be made,
// so that a write does not replace the link and all its names share a lock.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			// filepath.Join would resolve ".." without regard to linked folders.
			folder, _ := filepath.Split(path)
			target = folder + target
		}
		path = target
	}
	// A write cleans the path. That keeps its meaning only if no link is left among its folders.
	folder, name := filepath.Split(path)
	if resolved, err := filepath.EvalSymlinks(folder + "."); err == nil {
		return filepath.Join(resolved, name)
	}
	return path
}
