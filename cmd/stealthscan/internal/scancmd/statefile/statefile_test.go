package statefile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func nothing() error { return nil }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestWritesAtIntervalsAndAtTheEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	synctest.Test(t, func(t *testing.T) {
		writes := 0
		file, err := Open(path, func() error { writes++; return nil })
		check(t, err)
		for i := range 100 {
			check(t, file.Save(fmt.Sprint(i)))
			time.Sleep(writeInterval / 25)
		}
		time.Sleep(writeInterval)
		synctest.Wait()
		if got := content(path); got != "99\n" || writes < 3 || writes > 6 {
			t.Errorf("%d writes left %q", writes, got)
		}
		check(t, file.Save("last"))
		check(t, file.Close())
	})
	if got := content(path); got != "last\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestOneRunAtATimeUnderAnyName(t *testing.T) {
	folder := t.TempDir()
	path, link := filepath.Join(folder, "state"), filepath.Join(folder, "link")
	check(t, os.Symlink("state", link))
	first, err := Open(link, nothing)
	check(t, err)
	if _, err := Open(path, nothing); err == nil || !strings.Contains(err.Error(), "another scan") {
		t.Errorf("a second Open gave %v", err)
	}
	check(t, first.Save("saved"))
	check(t, first.Close())
	second, err := Open(path, nothing)
	check(t, err)
	check(t, second.Close())
	if second.Checkpoint != "saved" {
		t.Errorf("the link was not followed: got %q", second.Checkpoint)
	}
}

func save(t *testing.T, path, checkpoint string) {
	t.Helper()
	file, err := Open(path, nothing)
	check(t, err)
	check(t, file.Save(checkpoint))
	check(t, file.Close())
}

func TestALinkThatClimbsOutOfALinkedFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll("disk/links", 0o700))
	check(t, os.Mkdir("disk/states", 0o700))
	check(t, os.Symlink("disk/links", "shortcut"))
	check(t, os.Symlink("../states/state", "disk/links/state"))
	save(t, "shortcut/state", "saved")
	if got := content("disk/states/state"); got != "saved\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestWhatAKilledRunLeftIsRemoved(t *testing.T) {
	for _, stray := range []string{"state1.tmp", "state1.tmp/.state15577006791947779410"} {
		t.Chdir(t.TempDir())
		check(t, os.MkdirAll(filepath.Dir(stray), 0o700))
		check(t, os.WriteFile(stray, []byte("half"), 0o600))
		save(t, "state1", "saved")
		if files, _ := filepath.Glob("*"); strings.Join(files, " ") != "state1 state1.lock" {
			t.Errorf("after %s the folder holds %q", stray, files)
		}
	}
}

func TestAFailedWriteKeepsTheOldCheckpoint(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	check(t, os.WriteFile(path, []byte("old"), 0o600))
	full := errors.New("disk full")
	file, err := Open(path, func() error { return full })
	check(t, err)
	for file.Save("new") == nil {
		time.Sleep(time.Millisecond)
	}
	if err := file.Close(); !errors.Is(err, full) || content(path) != "old" {
		t.Errorf("%v, leaving %q", err, content(path))
	}
}

func TestOpen(t *testing.T) {
	for saved, want := range map[string]string{
		"\ufeff{\r\n  \"a\": 1\r\n}\r\n": `{"a":1}`,
		" \n":                            "it is empty",
		strings.Repeat("x", maxSize+1):   "larger than the limit",
	} {
		path := filepath.Join(t.TempDir(), "state")
		check(t, os.WriteFile(path, []byte(saved), 0o600))
		file, err := Open(path, nothing)
		got := fmt.Sprint(err)
		if err == nil {
			got = file.Checkpoint
			check(t, file.Close())
		}
		if !strings.Contains(got, want) || content(path) != saved {
			t.Errorf("got %q, want %q and the file as it was", got, want)
		}
	}
	if _, err := Open(t.TempDir(), nothing); err == nil {
		t.Error("a folder was accepted")
	}
}
