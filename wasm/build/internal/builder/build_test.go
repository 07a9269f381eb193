package builder

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReactorIgnoresTheUsersSettings(t *testing.T) {
	requireTestedGo(t)
	plain, err := Reactor("../kernelbench", Options{})
	if err != nil {
		t.Fatal(err)
	}
	// These are names in custom sections.
	for _, name := range []string{"generated.pairLadder", "\x09producers", "\x0ago:buildid"} {
		if bytes.Contains(plain, []byte(name)) {
			t.Errorf("the module holds %q", name)
		}
	}

	saved, _ := os.ReadFile(goEnvFile()) // it may say where modules come from
	settings := []string{"GOFLAGS=-ldflags=-s -gcflags=-N", "GOEXPERIMENT=nogreenteagc", "GOWASM=satconv"}
	file := filepath.Join(t.TempDir(), "env")
	if err := os.WriteFile(file, append(saved, "\n"+strings.Join(settings, "\n")...), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOENV", file)
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	if other, err := Reactor("../kernelbench", Options{}); !bytes.Equal(other, plain) {
		t.Errorf("the module differs (error: %v)", err)
	}
}

func goEnvFile() string {
	if path := os.Getenv("GOENV"); path != "" {
		return path
	}
	dir, _ := os.UserConfigDir()
	return filepath.Join(dir, "go", "env")
}

func TestReactorReportsTheCompilersError(t *testing.T) {
	requireTestedGo(t)
	if _, err := Reactor("./absent", Options{}); err == nil || !strings.Contains(err.Error(), "directory not found") {
		t.Errorf("got %v", err)
	}
}
