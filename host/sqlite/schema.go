package sqlite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ncruces/go-sqlite3"
)

const (
	applicationID = 0x53746c49 // "StlI"
	schemaVersion = 1

	createRecords = `CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID`
	selectRecords = `SELECT key, value FROM records`
)

// checkHeader runs before SQLite sees the file, since SQLite would replay another program's journal into it.
// https://sqlite.org/fileformat.html#the_database_header
func checkHeader(path string) error {
	const (
		magic         = "SQLite format 3\x00"
		versionAt     = 60
		applicationAt = 68
	)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return foreign
	case info.Size() == 0:
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var header [100]byte
	if _, err := file.ReadAt(header[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	isSQLite := string(header[:len(magic)]) == magic
	isOurs := binary.BigEndian.Uint32(header[applicationAt:]) == applicationID
	version := binary.BigEndian.Uint32(header[versionAt:])
	switch {
	case !isSQLite || !isOurs:
		return foreign
	case version > schemaVersion:
		return newer
	case version == 0:
		return damaged
	}
	return nil
}

// checkPages reads the whole file, so that damage is found before anything is written on top of it.
func checkPages(conn *sqlite3.Conn) error {
	verdict, err := queryText(conn, `PRAGMA quick_check(1)`)
	if err != nil {
		return err
	}
	if verdict != "ok" {
		return damaged
	}
	blank, err := isBlank(conn)
	if err != nil {
		return err
	}
	if blank {
		return nil
	}
	// This reads no record, but it fails if the table is not ours.
	return conn.Exec(selectRecords + ` LIMIT 0`)
}

// isBlank reports whether no writer has made the schema yet.
func isBlank(conn *sqlite3.Conn) (bool, error) {
	version, err := queryText(conn, `PRAGMA user_version`)
	return version == "0", err
}

func prepareToRead(conn *sqlite3.Conn) error { return conn.Exec(`PRAGMA query_only = ON`) }

func prepareToWrite(conn *sqlite3.Conn) error {
	// EXTRA makes a commit outlast a power cut, which on macOS takes fullfsync too.
	// secure_delete leaves nothing of a removed recipient in the file.
	if err := conn.Exec(`PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON`); err != nil {
		return err
	}
	blank, err := isBlank(conn)
	if err != nil {
		return err
	}
	if blank {
		return createSchema(conn)
	}
	return nil
}

func createSchema(conn *sqlite3.Conn) error {
	// The empty file may be someone else's making, with a looser mode.
	if err := os.Chmod(conn.Filename("main").String(), privateMode); err != nil {
		return err
	}
	// These bytes hold a checksum of each page. https://sqlite.org/cksumvfs.html
	const checksumSize = 8
	if _, err := conn.FileControl("main", sqlite3.FCNTL_RESERVE_BYTES, checksumSize); err != nil {
		return err
	}
	return inTransaction(conn, func() error {
		return conn.Exec(fmt.Sprintf(`%s; PRAGMA application_id = %d; PRAGMA user_version = %d`, createRecords, applicationID, schemaVersion))
	})
}
