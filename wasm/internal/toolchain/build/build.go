// Package build compiles a Go package to WebAssembly, the same way on every machine.
package build

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/kernels"
	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/link"
)

// settings override whatever changes the output. Go reads an empty variable as
// unset and then falls back on "go env -w", so none is empty: a space or a comma is an empty list.
var settings = []string{
	"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOWORK=off", "GOFIPS140=off",
	"GOFLAGS= ", "GOEXPERIMENT=,", "GOWASM=,", "GOCOMPILEDEBUG=",
}

// Reactor builds pkg as a WASI reactor with the generated kernels linked in.
func Reactor(pkg string, keepNames bool) ([]byte, error) {
	return linked(pkg, keepNames, "build", "-buildmode=c-shared")
}

// Tests builds pkg's tests as a WASI command with the generated kernels linked in.
func Tests(pkg string) ([]byte, error) { return linked(pkg, true, "test", "-c", "-vet=off") }

func linked(pkg string, keepNames bool, command ...string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "toolchain")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "unlinked.wasm")
	cmd := exec.Command("go", append(command, "-tags=kernels", "-trimpath", "-buildvcs=false", "-ldflags=-buildid=", "-o", path, pkg)...)
	cmd.Env = append(os.Environ(), settings...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	unlinked, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	module, err := link.Link(unlinked, kernels.All(), keepNames)
	if err != nil {
		return nil, err
	}
	return append(module, kernels.FusedSection()...), nil
}
