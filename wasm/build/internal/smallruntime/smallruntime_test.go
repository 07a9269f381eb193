package smallruntime

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnUntestedReleaseIsRefused(t *testing.T) {
	if _, err := Overlay(t.TempDir(), "go1.27.0"); err == nil || !strings.Contains(err.Error(), "tested with "+GoVersion+", and this is go1.27.0") {
		t.Errorf("got %v", err)
	}
}

func TestPatching(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "p.go")
	if err := os.WriteFile(file, []byte("package p\nfunc f(a, b int) { g() }\nfunc (*T) goOn() {}\nfunc g() {}\nvar v = 1 + 2"), 0o600); err != nil {
		t.Fatal(err)
	}
	files := map[string][]byte{}
	err := patchPackage(dir, []patch{{"h($1)", "f"}, {"return", "T.go*"}, {"0", "v"}}, files)
	if want := "package p\nfunc f(a, b int) {h(b); g() }\nfunc (*T) goOn() {return;}\nfunc g() {}\nvar v = 0"; err != nil || string(files[file]) != want {
		t.Errorf("got %s, %v", files[file], err)
	}
	if err := patchPackage(dir, []patch{{"return", "g renamed"}}, files); err == nil || !strings.Contains(err.Error(), "no function renamed") {
		t.Errorf("got %v", err)
	}
}

func TestAnUnknownLayoutIsRefused(t *testing.T) {
	for _, memory := range []string{"", layoutMark, layoutMark + strings.Repeat("\x01", 500)} {
		if _, err := ReadLayout([]byte(memory)); err == nil {
			t.Errorf("%q was accepted", memory)
		}
	}
}
