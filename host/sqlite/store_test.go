package sqlite_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/sqlite"
)

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "inbox.db") }

type opener func(string) (*sqlite.Store, error)

func mustOpen(t *testing.T, open opener, path string) *sqlite.Store {
	t.Helper()
	store, err := open(path)
	noError(t, err)
	t.Cleanup(func() { noError(t, store.Close()) })
	return store
}

func wantRecords(t *testing.T, store *sqlite.Store, want map[string]string) {
	t.Helper()
	got, err := store.Read(t.Context())
	noError(t, err)
	if !maps.Equal(got, want) {
		t.Fatalf("got %.200q, want %.200q", got, want)
	}
}

func filesBeside(t *testing.T, path string) map[string]string {
	entries, err := os.ReadDir(filepath.Dir(path))
	noError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		noError(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func wantPrivate(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	noError(t, err)
	if runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Fatalf("%s has mode %v", path, info.Mode())
	}
}

// generation sets many pages of records to one number, so that half of a write would show.
func generation(n int) (changes []host.Change) {
	for i := range 200 {
		changes = append(changes, host.Change{Key: strconv.Itoa(i), Value: fmt.Sprintf("%0500d", n)})
	}
	return changes
}

func generationIn(t *testing.T, store *sqlite.Store) int {
	t.Helper()
	records, err := store.Read(t.Context())
	noError(t, err)
	n, err := strconv.Atoi(records["0"])
	noError(t, err)
	for _, change := range generation(n) {
		if records[change.Key] != change.Value {
			t.Fatalf("record %s is not of write %d", change.Key, n)
		}
	}
	return n
}

func TestRecordsOutlastTheStoreAtAnyPath(t *testing.T) {
	for _, name := range []string{"inbox.db", "a b?mode=memory#c%20+é.db", ":memory:", "file:x"} {
		t.Run(name, func(t *testing.T) {
			if runtime.GOOS == "windows" && strings.ContainsAny(name, "?:") {
				t.Skip("Windows has no such names")
			}
			t.Chdir(t.TempDir())
			store := mustOpen(t, sqlite.Open, name)
			noError(t, store.Write(t.Context(), []host.Change{{Key: "a", Value: "1"}, {Key: "b", Value: "a secret"}, {Key: "c", Value: "007"}}))
			noError(t, store.Write(t.Context(), []host.Change{{Key: "a", Value: "é"}, {Key: "b", Delete: true}, {Key: "absent", Delete: true}}))
			noError(t, store.Close())
			if _, err := store.Read(t.Context()); !errors.Is(err, fs.ErrClosed) {
				t.Fatalf("a closed store gave %v", err)
			}
			wantRecords(t, mustOpen(t, sqlite.Open, name), map[string]string{"a": "é", "c": "007"})
			wantPrivate(t, name)
			if files := filesBeside(t, name); len(files) != 1 || strings.Contains(files[name], "a secret") {
				t.Fatalf("%d files, or a deleted record is still there", len(files))
			}
		})
	}
}

func TestAnEmptyFileBecomesAPrivateStore(t *testing.T) {
	path := newPath(t)
	noError(t, os.WriteFile(path, nil, 0o644))
	reader := mustOpen(t, sqlite.OpenReadOnly, path)
	wantRecords(t, reader, nil)
	noError(t, mustOpen(t, sqlite.Open, path).Write(t.Context(), generation(1)))
	wantPrivate(t, path)
	if n := generationIn(t, reader); n != 1 {
		t.Fatalf("the reader sees write %d", n)
	}
}

func TestAReaderCreatesAndChangesNothing(t *testing.T) {
	path := newPath(t)
	if _, err := sqlite.OpenReadOnly(path); !errors.Is(err, fs.ErrNotExist) || len(filesBeside(t, path)) > 0 {
		t.Fatalf("got %v, and %d files", err, len(filesBeside(t, path)))
	}
	noError(t, mustOpen(t, sqlite.Open, path).Write(t.Context(), generation(1)))
	noError(t, os.Chmod(path, 0o400))
	before := filesBeside(t, path)
	reader := mustOpen(t, sqlite.OpenReadOnly, path)
	if err := reader.Write(t.Context(), generation(2)); err == nil {
		t.Fatal("a reader wrote")
	}
	if generationIn(t, reader) != 1 || !maps.Equal(before, filesBeside(t, path)) {
		t.Fatal("the files changed")
	}
}

func connectTo(t *testing.T, path, statements string) *sqlite3.Conn {
	conn, err := sqlite3.Open(path)
	noError(t, err)
	t.Cleanup(func() { conn.Close() })
	noError(t, conn.Exec(statements))
	return conn
}

func TestAFailedWriteChangesNothing(t *testing.T) {
	path := newPath(t)
	store := mustOpen(t, sqlite.Open, path)
	noError(t, store.Write(t.Context(), generation(1)))
	connectTo(t, path, `CREATE TRIGGER refuse BEFORE INSERT ON records WHEN new.key = 'bad' BEGIN SELECT raise(FAIL, 'refused'); END`)
	if err := store.Write(t.Context(), append(generation(2), host.Change{Key: "bad", Value: "x"})); err == nil || generationIn(t, store) != 1 {
		t.Fatalf("got %v, or part of the write", err)
	}
	noError(t, store.Write(t.Context(), generation(3)))
}

func TestAWriteThatWaitsHasAPrivateJournalAndCanBeCancelled(t *testing.T) {
	path := newPath(t)
	store := mustOpen(t, sqlite.Open, path)
	noError(t, store.Write(t.Context(), generation(1)))
	reader := connectTo(t, path, `BEGIN; SELECT * FROM records`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	written := make(chan error, 1)
	go func() { written <- store.Write(ctx, generation(2)) }()
	for _, err := os.Stat(path + "-journal"); err != nil && len(written) == 0; _, err = os.Stat(path + "-journal") {
		time.Sleep(time.Millisecond)
	}
	wantPrivate(t, path+"-journal")
	cancel()
	if err := <-written; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	noError(t, reader.Close())
	if n := generationIn(t, store); n != 1 {
		t.Fatalf("the store has write %d", n)
	}
}

func TestBadFilesAreRefusedAndLeftAlone(t *testing.T) {
	edit := func(change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			content, err := os.ReadFile(path)
			noError(t, err)
			noError(t, os.WriteFile(path, change(content), 0o600))
		}
	}
	run := func(statements string) func(*testing.T, string) {
		return func(t *testing.T, path string) { connectTo(t, path, statements) }
	}
	for name, c := range map[string]struct {
		spoil func(*testing.T, string)
		words string
	}{
		"text":          {edit(func([]byte) []byte { return []byte("{}") }), "not an inbox"},
		"cut short":     {edit(func(b []byte) []byte { return b[:len(b)/2] }), "damaged"},
		"a header only": {edit(func(b []byte) []byte { return b[:100] }), "damaged"},
		"a zeroed page": {edit(func(b []byte) []byte { clear(b[3*4096:][:4096]); return b }), "damaged"},
		"one digit":     {edit(func(b []byte) []byte { b[bytes.LastIndex(b, []byte("00001"))] = '9'; return b }), "damaged"},
		"no table":      {run(`DROP TABLE records`), "damaged"},
		"newer":         {run(`PRAGMA user_version = 2`), "newer release"},
		"foreign":       {run(`PRAGMA application_id = 0; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_mode = WAL; DELETE FROM records`), "not an inbox"},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			noError(t, mustOpen(t, sqlite.Open, path).Write(t.Context(), generation(1)))
			c.spoil(t, path)
			before := filesBeside(t, path)
			for _, open := range []opener{sqlite.Open, sqlite.OpenReadOnly} {
				if _, err := open(path); !errors.Is(err, host.ErrInvalidStore) || !strings.Contains(err.Error(), c.words) {
					t.Fatalf("got %v", err)
				}
			}
			if !maps.Equal(before, filesBeside(t, path)) {
				t.Fatal("the files changed")
			}
		})
	}
	if _, err := sqlite.Open(t.TempDir()); !errors.Is(err, host.ErrInvalidStore) {
		t.Fatalf("a folder gave %v", err)
	}
}

const writerVariable = "STEALTHSCAN_TEST_WRITER"

// TestMain is also the writer that gets killed. It prints the number of each write once that has returned.
func TestMain(m *testing.M) {
	path := os.Getenv(writerVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	store, err := sqlite.Open(path)
	for n := 1; err == nil; n++ {
		if err = store.Write(context.Background(), generation(n)); err == nil {
			_, err = fmt.Println(n)
		}
	}
	panic(err)
}

func TestAnotherProcessReadsWholeWritesDuringAndAfterAKill(t *testing.T) {
	path := newPath(t)
	for round := range 10 {
		writer := exec.CommandContext(t.Context(), os.Args[0])
		writer.Env, writer.Stderr = append(os.Environ(), writerVariable+"="+path), os.Stderr
		output, err := writer.StdoutPipe()
		noError(t, err)
		noError(t, writer.Start())
		lines := bufio.NewScanner(output)
		if !lines.Scan() {
			t.Fatal("the writer wrote nothing")
		}
		during := generationIn(t, mustOpen(t, sqlite.OpenReadOnly, path))
		time.Sleep(time.Duration(round) * 1300 * time.Microsecond) // to vary where the kill lands
		noError(t, writer.Process.Kill())
		acknowledged := 1
		for lines.Scan() {
			acknowledged++
		}
		_ = writer.Wait()
		after := generationIn(t, mustOpen(t, sqlite.OpenReadOnly, path))
		if after < during || after < acknowledged || after > acknowledged+1 {
			t.Fatalf("the store has write %d, after %d was read and %d acknowledged", after, during, acknowledged)
		}
	}
}
