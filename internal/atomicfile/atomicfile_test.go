package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWriteReplacesAFileAndLeavesNoOther(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "file")
	check(t, Write(path, []byte("the older text"), 0o600))
	check(t, Write(path, []byte("new"), 0o600))
	text, err := os.ReadFile(path)
	check(t, err)
	if files, _ := os.ReadDir(folder); string(text) != "new" || len(files) != 1 {
		t.Errorf("got %q, among %v", text, files)
	}
}

func TestAFailureIsTheSystemsErrorAndLeavesNoFile(t *testing.T) {
	folder := t.TempDir()
	err := Write(filepath.Join(folder, "absent", "file"), nil, 0o600)
	if !errors.As(err, new(*fs.PathError)) || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing folder gave %v", err)
	}
	taken := filepath.Join(folder, "taken")
	check(t, os.Mkdir(taken, 0o700))
	err = Write(taken, nil, 0o600)
	if files, _ := os.ReadDir(folder); !errors.As(err, new(*os.LinkError)) || len(files) != 1 {
		t.Errorf("a folder in the way gave %v, leaving %v", err, files)
	}
}

func TestDestinationKnowsARealTemporaryFile(t *testing.T) {
	staging := t.TempDir()
	file, err := newPendingFile(staging, filepath.Join(t.TempDir(), "1-2.pack"))
	check(t, err)
	defer func() { check(t, file.Cleanup()) }()
	if name, ok := Destination(filepath.Base(file.Name())); !ok || name != "1-2.pack" || filepath.Dir(file.Name()) != staging {
		t.Errorf("%s gave %q, %t", file.Name(), name, ok)
	}
	for _, other := range []string{".lock", "1-2.pack", "notes1"} {
		if _, ok := Destination(other); ok {
			t.Errorf("%s was taken for a temporary file", other)
		}
	}
}
