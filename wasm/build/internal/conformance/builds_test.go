//go:build !wasm

package conformance

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stealthscan/stealthscan/wasm/build/internal/builder"
)

var suiteWithKernels = sync.OnceValues(func() ([]byte, error) { return builder.Tests(".") })

func TestSuiteUnderWazero(t *testing.T) {
	t.Parallel()
	wazero := underWazero(t, must(suiteWithKernels()), "-scalar-ladder-too")
	wazero.Stdin = bytes.NewReader(vectorsText(t))
	runTests(t, 2, wazero)
}

func TestPageReaderUnderWazero(t *testing.T) {
	t.Parallel()
	runTests(t, 1, underWazero(t, must(builder.Tests("../../../internal/small/shape"))))
}

// underWazero runs tests in a process of their own, since the race detector slows wazero's compiler tenfold.
func underWazero(t *testing.T, tests []byte, arguments ...string) *exec.Cmd {
	module := filepath.Join(t.TempDir(), "tests.wasm")
	if err := os.WriteFile(module, tests, 0o600); err != nil {
		t.Fatal(err)
	}
	return exec.Command("go", append([]string{"run", "./wazerorun", module, "-test.v"}, arguments...)...)
}

func runTests(t *testing.T, passes int, cmd *exec.Cmd) {
	// go test caches a result until a file that the test looked at changes, and it never compiled the wasm-only ones.
	for _, path := range slices.Concat(must(filepath.Glob("../../../internal/kernel/*")), must(filepath.Glob("../../../internal/small/shape/*"))) {
		must(os.Stat(path))
	}
	output, err := cmd.CombinedOutput()
	if err != nil || strings.Count(string(output), "\nPASS\n") != passes {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
}
