// Package installed gives tests the programs of the machine that they need.
package installed

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of the first of the programs that exists.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0]+" is not installed")
	return ""
}

// Missing skips a test that lacks something. Under CI=true it fails it, so that CI cannot pass by skipping.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI may not skip this test: %s", why)
	}
	t.Skipf("skipped: %s", why)
}
