// Package statefile keeps a scan's checkpoint on disk, so that neither a crash nor a second run can damage it.
package statefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/filelock"
	"github.com/stealthscan/stealthscan/internal/atomicfile"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

const (
	maxSize = 64 << 10
	// writeInterval spaces the writes, since each waits for the disk. A server rarely answers faster than this,
	// so the delay costs a killed scan at most one more page for each request that it keeps in flight.
	writeInterval = 25 * time.Millisecond
)

// File is a state file that this process alone may use, until Close.
type File struct {
	// Checkpoint is what the file held when it was opened. It is empty if there was no file.
	Checkpoint string

	lock        *filelock.Lock
	beforeWrite func() error
	// pending holds the newest checkpoint that is not yet being written.
	pending chan string
	// closing is closed by Close, so that the last write does not wait for its interval.
	closing chan struct{}
	// stopped is closed once nothing more will be written.
	stopped chan struct{}

	mu sync.Mutex
	// err is nil until a write fails. No write follows that one.
	err error
}

// Open locks a state file and reads it. The file need not exist, and is not touched until Save.
// Each write first calls beforeWrite, from another goroutine, and is dropped if that fails.
func Open(path string, beforeWrite func() error) (*File, error) {
	lock, err := filelock.Take(path)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, errors.New("another scan is using it: stop that one, or give this one its own state file")
	}
	if err != nil {
		return nil, err
	}
	checkpoint, err := read(lock.Path)
	if err != nil {
		lock.Release()
		return nil, err
	}
	f := &File{
		Checkpoint:  checkpoint,
		lock:        lock,
		beforeWrite: beforeWrite,
		pending:     make(chan string, 1),
		closing:     make(chan struct{}),
		stopped:     make(chan struct{}),
	}
	go f.keepWriting()
	return f, nil
}

// read returns the checkpoint in a file, or "" if there is no file.
func read(path string) (string, error) {
	text, err := usertext.ReadFile(path, maxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	text = strings.TrimSpace(usertext.Plain(text))
	if text == "" {
		// To start afresh here could skip, with no warning, ledgers that RPC has dropped since.
		return "", errors.New("it is empty, and a scan never leaves it so: delete it to scan from the start")
	}
	// An editor may have indented the file. Text that is not JSON is left for the core to refuse.
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(text)); err == nil {
		return compact.String(), nil
	}
	return text, nil
}

// Save queues a checkpoint without waiting for the disk. It returns the error of an earlier write.
// Only one goroutine may call it.
func (f *File) Save(checkpoint string) error {
	// A checkpoint that is still waiting is out of date. Dropping it leaves room, so the send cannot block.
	select {
	case <-f.pending:
	default:
	}
	f.pending <- checkpoint
	return f.failure()
}

// Close writes the last checkpoint and releases the lock.
func (f *File) Close() error {
	close(f.pending)
	close(f.closing)
	<-f.stopped
	f.lock.Release()
	return f.failure()
}

func (f *File) failure() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

func (f *File) keepWriting() {
	defer close(f.stopped)
	for checkpoint := range f.pending {
		if err := f.write(checkpoint); err != nil {
			f.mu.Lock()
			f.err = fmt.Errorf("cannot save the checkpoint, so the next run resumes from the one before: %w", err)
			f.mu.Unlock()
			return
		}
		select {
		case <-time.After(writeInterval):
		case <-f.closing:
		}
	}
}

func (f *File) write(checkpoint string) error {
	if err := f.beforeWrite(); err != nil {
		return err
	}
	return replace(f.lock.Path, checkpoint+"\n")
}

// replace swaps in a file's new text at once. The temporary file goes in a folder of its own, which the lock covers.
// Beside the state file, one that a killed run left could not be told from that of a running scan with a similar name.
func replace(path, text string) error {
	staging := path + ".tmp"
	removeStaging(staging)
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	defer os.Remove(staging)
	return atomicfile.WriteVia(staging, path, []byte(text), 0o600)
}

// removeStaging removes what a killed run left at that path: a folder of temporary files, or a plain file.
func removeStaging(staging string) {
	files, _ := os.ReadDir(staging)
	for _, file := range files {
		if _, temporary := atomicfile.Destination(file.Name()); temporary {
			_ = os.Remove(filepath.Join(staging, file.Name()))
		}
	}
	_ = os.Remove(staging)
}
