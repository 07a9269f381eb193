// Package shareddata finds the reference data that tests compare against. It
// comes from other implementations, and lives in ../shared/data beside the checkout.
package shareddata

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stealthscan/stealthscan/internal/installed"
)

// Path returns the path of a reference file. Where the file is absent it skips
// the test, or fails it under CI=true.
func Path(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Checkout(t), "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		installed.Missing(t, "../shared/data/"+name+" is not beside this checkout")
	}
	return path
}

// JSON decodes a reference file into value.
func JSON(t testing.TB, name string, value any) {
	t.Helper()
	data, err := os.ReadFile(Path(t, name))
	if err == nil {
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Checkout returns the root of the checkout that the test runs in.
func Checkout(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "wasm", "internal")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside a checkout")
	return ""
}
