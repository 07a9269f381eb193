package inboxcmd

import (
	"errors"
	"fmt"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/filelock"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/sqlite"
)

var errNoInbox = exit.BadInputf("--inbox is missing: name the file that holds the payments")

// openStore opens an inbox's file for a sync. It locks the file, since two syncs would each deliver the same payment.
func openStore(path string) (store host.Store, closeStore func(), err error) {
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

// nameInbox adds the inbox's path to an error by which the host refused its store. It returns any other error as it is.
func nameInbox(path string, err error) error {
	alreadyWorded := errors.As(err, new(exit.InputError))
	if errors.Is(err, host.ErrInvalidStore) && !alreadyWorded {
		return fmt.Errorf("inbox %s: %w", exit.DescribePath(path), err)
	}
	return err
}
