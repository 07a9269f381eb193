//go:build slow

package randomprograms

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/stealthscan/stealthscan/wasm/build/internal/builder"
)

var (
	count     = flag.Uint64("programs", 50, "how many random programs to try")
	firstSeed = flag.Uint64("first", 0, "the seed of the first")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRandomProgramsComputeAsTheyDoNatively(t *testing.T) {
	const inOneBuild = 50
	for first, end := *firstSeed, *firstSeed+*count; first < end; first += inOneBuild {
		t.Run(fmt.Sprint(first), func(t *testing.T) { compare(t, first, min(inOneBuild, end-first)) })
	}
}

func compare(t *testing.T, first, count uint64) {
	t.Chdir(t.TempDir())
	writeFiles(t, ".", map[string]string{
		"go.mod":       "module random\ngo 1.26\n",
		"programs.go":  programs(first, count),
		"main.go":      fmt.Sprintf("//go:build !wasm\npackage main\nfunc main() { for i := range uint64(%d) { println(run(%d + i)) } }", count, first),
		"main_wasm.go": "package main\nfunc main() {}\n//go:wasmexport run\nfunc exported(seed uint64) uint64 { return run(seed) }",
	})
	native, err := exec.Command("go", "run", ".").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, native)
	}
	engine := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer engine.Close(t.Context())
	wasi_snapshot_preview1.MustInstantiate(t.Context(), engine)
	config := wazero.NewModuleConfig().WithStartFunctions("_initialize").WithStderr(t.Output())
	instance := must(engine.InstantiateWithConfig(t.Context(), must(builder.Reactor(".", builder.Options{})), config))
	for i, want := range strings.Fields(string(native)) {
		seed := first + uint64(i)
		if got, err := instance.ExportedFunction("run").Call(t.Context(), seed); err != nil || fmt.Sprint(got[0]) != want {
			t.Errorf("the program of -first %d differs: got %v and %v, want %s", seed, got, err, want)
		}
	}
}

// Without the stack's bounds, the runtime lets a concatenation point into a dead frame.
func TestTheProgramsNoticeADanglingString(t *testing.T) {
	const fix = "g0.stack.hi = g0.stack.lo + smallStackSize"
	runtime := must(filepath.Abs("../smallruntime/_runtime/small.go"))
	source := string(must(os.ReadFile(runtime)))
	if !strings.Contains(source, fix) {
		t.Fatalf("the runtime lacks %q", fix)
	}
	dir := t.TempDir()
	overlay := must(json.Marshal(map[string]any{"Replace": map[string]string{runtime: filepath.Join(dir, "small.go")}}))
	writeFiles(t, dir, map[string]string{"small.go": strings.Replace(source, fix, "", 1), "overlay.json": string(overlay)})
	output, _ := exec.Command("go", "test", "-tags=slow", "-overlay="+filepath.Join(dir, "overlay.json"), "-run=AsTheyDoNatively", ".").CombinedOutput()
	if !strings.Contains(string(output), "differs: got") {
		t.Errorf("no program noticed: %s", output)
	}
}
