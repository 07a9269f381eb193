// Package sqlite keeps an inbox in a SQLite file, with no cgo.
//
// The file holds no key, and is not encrypted. It is made with mode 0600, as is the
// journal that lies beside it during a write. Other processes may read it while one writes.
// Inboxes take turns to deliver by a lock on an empty file beside it, whose name ends in .delivery.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"syscall"

	"github.com/ncruces/go-sqlite3"

	"github.com/stealthscan/stealthscan/host"
)

// Store is a host.SharedStore in one file. It is safe for concurrent use.
type Store struct {
	path       string
	deliveries *deliveryLock

	mu sync.Mutex
	// conn is nil once the store is closed.
	conn *sqlite3.Conn
}

// Open opens a store, and creates it if the file is absent or empty. A file that is
// damaged, newer or not a store is refused with host.ErrInvalidStore, and left as it is.
func Open(path string) (*Store, error) {
	if err := createPrivate(path); err != nil {
		return nil, explain(path, err)
	}
	return open(path, prepareToWrite)
}

// OpenReadOnly is Open for a store that exists, and cannot be written through the result. It creates nothing.
// If a writer was killed in the middle of a write, it undoes that write, as any opening must.
func OpenReadOnly(path string) (*Store, error) {
	return open(path, prepareToRead)
}

func open(path string, prepare func(*sqlite3.Conn) error) (*Store, error) {
	if err := checkHeader(path); err != nil {
		return nil, explain(path, err)
	}
	conn, err := connect(path)
	if err != nil {
		return nil, explain(path, err)
	}
	abandon := func(cause error) error {
		closeErr := conn.Close()
		return errors.Join(explain(path, cause), closeErr)
	}
	if err := checkPages(conn); err != nil {
		return nil, abandon(err)
	}
	if err := prepare(conn); err != nil {
		return nil, abandon(err)
	}
	return &Store{path: path, conn: conn, deliveries: newDeliveryLock(conn.Filename("main").String())}, nil
}

// Read implements host.Store.
func (s *Store) Read(ctx context.Context) (map[string]string, error) {
	records := map[string]string{}
	err := s.use(ctx, func(conn *sqlite3.Conn) error {
		blank, err := isBlank(conn)
		if err != nil {
			return err
		}
		if blank {
			return nil
		}
		rows, _, err := conn.Prepare(selectRecords)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Step() {
			records[rows.ColumnText(0)] = rows.ColumnText(1)
		}
		return rows.Err()
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

// Write implements host.Store.
func (s *Store) Write(ctx context.Context, changes []host.Change) error {
	return s.use(ctx, func(conn *sqlite3.Conn) error {
		return inTransaction(conn, func() error { return applyChanges(conn, changes) })
	})
}

func hasAny(conn *sqlite3.Conn, keys []string) (bool, error) {
	rows, _, err := conn.Prepare(`SELECT 1 FROM records WHERE key IN (SELECT value FROM json_each(?))`)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	if err := rows.BindJSON(1, keys); err != nil {
		return false, err
	}
	found := rows.Step()
	return found, rows.Err()
}

// BeginDelivery implements host.SharedStore.
func (s *Store) BeginDelivery(ctx context.Context, keys []string) (end func(), delivered bool, err error) {
	if err := s.deliveries.take(ctx); err != nil {
		return nil, false, err
	}
	err = s.use(ctx, func(conn *sqlite3.Conn) error {
		delivered, err = hasAny(conn, keys)
		return err
	})
	if err != nil {
		s.deliveries.release()
		return nil, false, err
	}
	return s.deliveries.release, delivered, nil
}

func applyChanges(conn *sqlite3.Conn, changes []host.Change) error {
	set, _, err := conn.Prepare(`INSERT OR REPLACE INTO records VALUES (?, ?)`)
	if err != nil {
		return err
	}
	defer set.Close()
	remove, _, err := conn.Prepare(`DELETE FROM records WHERE key = ?`)
	if err != nil {
		return err
	}
	defer remove.Close()
	for _, change := range changes {
		if change.Delete {
			err = execute(remove, change.Key)
		} else {
			err = execute(set, change.Key, change.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close closes the file. Close the inbox first.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	conn := s.conn
	s.conn = nil
	return explain(s.path, conn.Close())
}

// use runs work on the connection, which nothing else uses meanwhile. Cancelling ctx interrupts the work.
func (s *Store) use(ctx context.Context, work func(*sqlite3.Conn) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return explain(s.path, fs.ErrClosed)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	previous := s.conn.SetInterrupt(ctx)
	defer s.conn.SetInterrupt(previous)
	err := work(s.conn)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return explain(s.path, err)
}

// flaw is why a file cannot be used as a store.
type flaw string

const (
	foreign flaw = "is not an inbox's store in SQLite. Give another path"
	newer   flaw = "was written by a newer release. Upgrade, or use another store"
	damaged flaw = "is damaged. Restore it from a copy, or use a new store and keep this one"
)

func (f flaw) Error() string { return string(f) }

// explain is the one place where SQLite's errors become ours.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if showsDamage(err) {
		err = damaged
	}
	if why, flawed := errors.AsType[flaw](err); flawed {
		return &host.Error{Code: host.ErrInvalidStore, Message: fmt.Sprintf("%s %s", path, why)}
	}
	if errors.Is(err, sqlite3.FULL) {
		return fmt.Errorf("%s: %w", path, syscall.ENOSPC)
	}
	if errors.As(err, new(*fs.PathError)) {
		// Such an error names the path already.
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func showsDamage(err error) bool {
	// Our statements are fixed, so a plain ERROR means that the schema is not ours.
	signs := []error{sqlite3.CORRUPT, sqlite3.NOTADB, sqlite3.IOERR_DATA, sqlite3.ERROR}
	return slices.ContainsFunc(signs, func(sign error) bool { return errors.Is(err, sign) })
}
