// Package inboxfile is the file in which the command line keeps an inbox.
package inboxfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/chainflags"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/filelock"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/sqlite"
)

// ErrMissing is for a command that was given no --inbox.
var ErrMissing = exit.BadInputf("--inbox is missing: name the file that holds the payments")

// Flags are those of a command that only reads an inbox.
type Flags struct {
	path   string
	engine host.Engine
}

// Add adds --inbox and --engine.
func (f *Flags) Add(command *cobra.Command) {
	cli.AddText(command.Flags(), &f.path, "inbox", "read this `FILE`, which sync wrote")
	chainflags.AddEngine(command, &f.engine)
}

// Read returns all that the inbox holds. It takes no lock, so that it can run beside a sync.
func (f *Flags) Read(ctx context.Context) (*host.Snapshot, error) {
	if f.path == "" {
		return nil, ErrMissing
	}
	store, err := sqlite.OpenReadOnly(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, exit.BadInputf("inbox %s: there is no such file: 'stealthscan sync' makes one", f.path)
	}
	if err != nil {
		return nil, exit.BadInputf("cannot open the inbox: %w", err)
	}
	defer store.Close()
	scanner, err := host.NewScanner(host.Config{Engine: f.engine})
	if err != nil {
		return nil, err
	}
	defer scanner.Close()
	snapshot, err := scanner.ReadInbox(ctx, store)
	return snapshot, Blame(f.path, err)
}

// Open opens an inbox's file for a sync. It locks the file, since two syncs would each deliver the same payment.
func Open(path string) (store host.Store, closeStore func(), err error) {
	lock, err := filelock.Take(path)
	if errors.Is(err, filelock.ErrHeld) {
		return nil, nil, exit.BadInputf("inbox %s: another sync is using it: stop that one, or give this one its own inbox", path)
	}
	if err != nil {
		return nil, nil, exit.BadInputf("inbox %s: %w", path, err)
	}
	database, err := sqlite.Open(lock.Path)
	if err != nil {
		lock.Release()
		return nil, nil, exit.BadInputf("cannot open the inbox: %w", err)
	}
	closeStore = func() {
		_ = database.Close()
		lock.Release()
	}
	return database, closeStore, nil
}

// Blame adds the inbox's path to an error by which the host refused its store. It returns any other error as it is.
func Blame(path string, err error) error {
	alreadyWorded := errors.As(err, new(exit.InputError))
	if errors.Is(err, host.ErrInvalidStore) && !alreadyWorded {
		return fmt.Errorf("inbox %s: %w", exit.DescribePath(path), err)
	}
	return err
}
