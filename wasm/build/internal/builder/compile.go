package builder

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/build/internal/smallruntime"
	"github.com/stealthscan/stealthscan/wasm/build/internal/subset"
)

// settings override whatever changes the output. Go reads an empty variable as
// unset and then falls back on "go env -w", so none is empty: a space or a comma is an empty list.
var settings = []string{
	"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOWORK=off", "GOFIPS140=off",
	"GOFLAGS= ", "GOEXPERIMENT=,", "GOWASM=,", "GOCOMPILEDEBUG=",
}

// compile runs Go's compiler and linker.
func compile(pkg string, goRuntime bool, command []string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "toolchain")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "unlinked.wasm")
	cmd := exec.Command("go", append(command, "-tags=kernels", "-trimpath", "-buildvcs=false", "-ldflags=-buildid=", "-o", path)...)
	cmd.Env = append(os.Environ(), settings...)
	if !goRuntime {
		if err := useSmallRuntime(cmd, dir); err != nil {
			return nil, err
		}
	}
	cmd.Args = append(cmd.Args, pkg)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building %s: %w\n%s", pkg, err, output)
	}
	if !goRuntime {
		if err := checkSource(cmd, len(command)); err != nil {
			return nil, err
		}
	}
	return os.ReadFile(path)
}

// checkSource lists the packages that a build has just compiled, and checks those. The build's first so many arguments are its own command.
func checkSource(build *exec.Cmd, commandLength int) error {
	flags := slices.Clone(build.Args[1+commandLength:])
	output := slices.Index(flags, "-o")
	flags = slices.Delete(flags, output, output+2)
	list := exec.Command(build.Path, append([]string{"list", "-deps", "-export", "-json=" + subset.ListFields}, flags...)...)
	list.Env = build.Env
	listing, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	return subset.Check(listing)
}

// hot lists the packages of the core that handle each announcement.
var hot = []string{"format/event", "format/pack", "kernel/...", "matching/matcher", "small/json", "small/shape", "small/xxh64"}

// compilerFlags leave out write barriers, and the code that tries to keep a growing slice on the stack.
// Of our own packages, only the hot ones may inline. The last flag that fits a package counts.
func compilerFlags() []string {
	const project, small = "github.com/stealthscan/stealthscan/", "=-wb=false -d=variablemakethreshold=0,rangefunccheck=0"
	flags := []string{"-gcflags=all" + small, "-gcflags=" + project + "..." + small + " -l"}
	for _, pkg := range hot {
		flags = append(flags, "-gcflags="+project+"wasm/internal/"+pkg+small)
	}
	return flags
}

// useSmallRuntime writes the overlay into dir, and makes cmd use it.
func useSmallRuntime(cmd *exec.Cmd, dir string) error {
	said, err := exec.Command("go", "env", "GOVERSION", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("go env: %w", err)
	}
	version, installed, _ := strings.Cut(strings.TrimSpace(string(said)), "\n")
	// Go refuses an overlay under GOMODCACHE, which is where GOTOOLCHAIN puts a release. A link gives it another name.
	goroot := filepath.Join(dir, "go")
	if err := os.Symlink(installed, goroot); err != nil {
		return err
	}
	files, err := smallruntime.Overlay(goroot, version)
	if err != nil {
		return err
	}
	replace := map[string]string{}
	for path, contents := range files {
		replace[path] = filepath.Join(dir, strconv.Itoa(len(replace))+filepath.Ext(path))
		if err := os.WriteFile(replace[path], contents, 0o600); err != nil {
			return err
		}
	}
	overlay := filepath.Join(dir, "overlay.json")
	list, _ := json.Marshal(map[string]any{"Replace": replace})
	cmd.Path = filepath.Join(goroot, "bin", filepath.Base(cmd.Path))
	cmd.Args = append(cmd.Args, "-tags=kernels,smallruntime", "-overlay="+overlay)
	cmd.Args = append(cmd.Args, compilerFlags()...)
	cmd.Env = append(cmd.Env, "GOROOT="+goroot, "GOTOOLCHAIN=local")
	return os.WriteFile(overlay, list, 0o600)
}
