//go:build !wasm

package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/shareddata"
	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/build"
)

func TestGeneratedKernelsUnderWazero(t *testing.T) {
	t.Parallel()
	// The suite here runs once with each ladder. The page reader has a kernel too.
	for pkg, passes := range map[string]int{".": 2, "../../shape": 1} {
		module := filepath.Join(t.TempDir(), "tests.wasm")
		if err := os.WriteFile(module, must(build.Tests(pkg)), 0o600); err != nil {
			t.Fatal(err)
		}
		// In a process of its own, since the race detector slows wazero's compiler tenfold.
		checkout := shareddata.Checkout(t)
		runTests(t, passes, exec.Command("go", "run", "github.com/tetratelabs/wazero/cmd/wazero", "run",
			"-mount="+filepath.Dir(checkout)+":/parent:ro", "-env=PWD=/parent/"+filepath.Base(checkout), "-env=CI="+os.Getenv("CI"),
			module, "-test.v"))
	}
}

func TestPortableGoUnderNode(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("node"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal("node is required in CI")
		}
		t.Skip("skipped: node is not on the PATH, so the GOOS=js build is untested")
	}
	module := filepath.Join(t.TempDir(), "tests.wasm")
	compile := exec.Command("go", "test", "-c", "-vet=off", "-trimpath", "-o", module)
	compile.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "GOFLAGS= ")
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	goroot := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	node := exec.Command("node", filepath.Join(goroot, "lib", "wasm", "wasm_exec_node.js"), module, "-test.v")
	node.Env = []string{"CI=" + os.Getenv("CI")} // the module has little room for variables
	runTests(t, 1, node)
}

func runTests(t *testing.T, passes int, cmd *exec.Cmd) {
	// go test caches a result until a file that the test looked at changes, and it never compiled the wasm-only ones.
	for _, path := range slices.Concat(must(filepath.Glob("../*")), must(filepath.Glob("../../shape/*"))) {
		must(os.Stat(path))
	}
	output, err := cmd.CombinedOutput()
	if err != nil || strings.Count(string(output), "\nPASS\n") != passes {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
}
