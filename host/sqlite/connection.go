package sqlite

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	privateMode = 0o600
	vfsName     = "stealthscan-private"
	// patience is how long a reader and a writer wait for each other. They take turns
	// through a rollback journal, since with a write-ahead log a reader has to create files.
	patience = time.Minute
)

var registerVFS = sync.OnceFunc(func() {
	system := vfs.Find("os").(vfs.VFSFilename)
	vfs.Register(vfsName, privateVFS{system})
})

// privateVFS creates a journal with its private mode from the start.
// The library would set the mode a moment later, when another user may already have the file open.
type privateVFS struct{ vfs.VFSFilename }

func (p privateVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if name != nil && flags&vfs.OPEN_CREATE != 0 {
		if err := createPrivate(name.String()); err != nil {
			return nil, flags, err
		}
	}
	return p.VFSFilename.OpenFilename(name, flags)
}

// createPrivate creates a file, unless it exists.
func createPrivate(path string) error {
	_, err := os.Stat(path)
	if err == nil {
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, privateMode)
	if err != nil {
		return err
	}
	return file.Close()
}

// connect asks for the right to write even for a reader, which needs it to undo a write that was cut short.
func connect(path string) (*sqlite3.Conn, error) {
	registerVFS()
	// An absolute path cannot be taken for a special name, such as :memory:.
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := "file:" + url.PathEscape(absolute) + "?vfs=" + vfsName
	conn, err := sqlite3.OpenFlags(uri, sqlite3.OPEN_URI|sqlite3.OPEN_READWRITE)
	if errors.Is(err, sqlite3.CANTOPEN) {
		conn, err = sqlite3.OpenFlags(uri, sqlite3.OPEN_URI|sqlite3.OPEN_READONLY)
	}
	if err != nil {
		return nil, err
	}
	if err := conn.BusyTimeout(patience); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// inTransaction commits all that work changes, or none of it.
func inTransaction(conn *sqlite3.Conn, work func() error) error {
	transaction, err := conn.BeginImmediate()
	if err != nil {
		return err
	}
	err = work()
	if err == nil {
		err = transaction.Commit()
	}
	// SQLite rolls back by itself after some failures, such as a full disk.
	if err != nil && !conn.GetAutocommit() {
		return errors.Join(err, transaction.Rollback())
	}
	return err
}

func execute(statement *sqlite3.Stmt, values ...string) error {
	for i, value := range values {
		if err := statement.BindText(i+1, value); err != nil {
			return err
		}
	}
	return statement.Exec()
}

func queryText(conn *sqlite3.Conn, query string) (string, error) {
	rows, _, err := conn.Prepare(query)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	if !rows.Step() {
		return "", rows.Err()
	}
	return rows.ColumnText(0), nil
}
