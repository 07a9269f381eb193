package builder

import (
	"crypto/rand"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/stealthscan/stealthscan/internal/installed"
	"github.com/stealthscan/stealthscan/wasm/build/internal/smallruntime"
)

func requireTestedGo(t *testing.T) {
	if runtime.Version() != smallruntime.GoVersion {
		installed.Missing(t, "set GOTOOLCHAIN="+smallruntime.GoVersion)
	}
}

var program = sync.OnceValues(func() ([]byte, error) { return Reactor("./testdata/program", Options{}) })

// start interprets a module, since the race detector slows wazero's compiler tenfold.
func start(t *testing.T, build func() ([]byte, error)) (_ api.Module, stderr *strings.Builder) {
	requireTestedGo(t)
	file, err := build()
	if err != nil {
		t.Fatal(err)
	}
	engine := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter().WithMemoryLimitPages(200))
	t.Cleanup(func() { engine.Close(t.Context()) })
	wasi_snapshot_preview1.MustInstantiate(t.Context(), engine)
	stderr = new(strings.Builder)
	instance, err := engine.InstantiateWithConfig(t.Context(), file, wazero.NewModuleConfig().WithStartFunctions("_initialize").WithStderr(stderr).WithRandSource(rand.Reader))
	if err != nil {
		t.Fatal(err, stderr)
	}
	return instance, stderr
}

func TestAProgramComputesAsOnGosRuntime(t *testing.T) {
	small, stderr := start(t, program)
	plain, _ := start(t, func() ([]byte, error) { return Reactor("./testdata/program", Options{GoRuntime: true}) })
	for seed := range uint64(16) {
		want, err := plain.ExportedFunction("run").Call(t.Context(), seed)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := small.ExportedFunction("run").Call(t.Context(), seed); err != nil || got[0] != want[0] {
			t.Fatalf("seed %d: got %d, not %d: %v %s", seed, got, want, err, stderr)
		}
	}
}

func TestEachFaultIsOneLineAndATrap(t *testing.T) {
	for how, want := range []string{
		"stack overflow", "stack overflow", "out of memory", "as asked 3", "index out of range",
		"slice bounds out of range", "nil pointer dereference", "integer divide by zero", "failed type assertion", "nil pointer dereference",
	} {
		instance, stderr := start(t, program)
		if _, err := instance.ExportedFunction("fail").Call(t.Context(), uint64(how)); err == nil || stderr.String() != "panic: "+want+"\n" {
			t.Errorf("fault %d: got %q and %v", how, stderr, err)
		}
	}
}

func TestARemovedPartOfTheRuntimeIsRefused(t *testing.T) {
	requireTestedGo(t)
	_, err := Reactor("./testdata/goroutine", Options{})
	if err == nil || !strings.Contains(err.Error(), "cannot use a go statement") || !strings.Contains(err.Error(), "main.inBackground\n\truntime.newproc") {
		t.Errorf("got %v", err)
	}
}

func TestAConcatenationOutlivesTheFrameOfItsOperand(t *testing.T) {
	instance, stderr := start(t, func() ([]byte, error) { return Reactor("./testdata/concatenation", Options{}) })
	got, err := instance.ExportedFunction("firstLetter").Call(t.Context())
	if err != nil || got[0] != 'G' {
		t.Errorf("got %c and %v %s", got, err, stderr)
	}
}

func built(name string) func() ([]byte, error) {
	return sync.OnceValues(func() ([]byte, error) { return Reactor("./testdata/"+name, Options{}) })
}

func TestRandomNumbersDifferBetweenInstances(t *testing.T) {
	build := built("randomness")
	drawn := map[uint64]bool{}
	for range 2 {
		instance, stderr := start(t, build)
		for which := range uint64(2) {
			got, err := instance.ExportedFunction("draw").Call(t.Context(), which)
			if err != nil || drawn[got[0]] {
				t.Fatalf("got %d again, or %v %s", got, err, stderr)
			}
			drawn[got[0]] = true
		}
	}
}

func TestRecursionWithNoFrameIsGuarded(t *testing.T) {
	instance, stderr := start(t, built("recursion"))
	if got, err := instance.ExportedFunction("descend").Call(t.Context(), 500); err != nil || got[0] != 500 {
		t.Fatalf("got %d and %v", got, err)
	}
	if _, err := instance.ExportedFunction("descend").Call(t.Context(), 1<<40); err == nil || stderr.String() != "panic: stack overflow\n" {
		t.Errorf("got %q and %v", stderr, err)
	}
}

func TestWhatWouldGoWrongIsRefusedByName(t *testing.T) {
	requireTestedGo(t)
	for name, phrases := range map[string][]string{
		"pointerdown":  {"main.go:11:21: the module cannot use arithmetic on a pointer", "main.go:12:26: the module cannot"},
		"secretglobal": {"the global mixed holds both"},
		"unlisted":     {"reaches runtime.complex128div", "main.divide"},
	} {
		_, err := built(name)()
		for _, phrase := range phrases {
			if err == nil || !strings.Contains(err.Error(), phrase) || strings.Count(err.Error(), "the global") > 1 {
				t.Errorf("%s: got %v, want %q", name, err, phrase)
			}
		}
	}
}
