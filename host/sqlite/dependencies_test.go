package sqlite_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// dependencies lists what a package links, with cgo on offer, and marks those outside the standard library that take it.
func dependencies(t *testing.T, path string) string {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}}{{if and .CgoFiles (not .Standard)}} uses cgo{{end}}`, path)
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=1"), os.Stderr
	listed, err := list.Output()
	noError(t, err)
	return string(listed)
}

func TestSQLiteNeedsNoCgoAndHostLinksNoneOfIt(t *testing.T) {
	if ours := dependencies(t, "."); !strings.Contains(ours, "go-sqlite3") || strings.Contains(ours, "uses cgo") {
		t.Errorf("the package links:\n%s", ours)
	}
	if hosts := dependencies(t, ".."); strings.Contains(hosts, "sqlite") {
		t.Errorf("package host links:\n%s", hosts)
	}
}
