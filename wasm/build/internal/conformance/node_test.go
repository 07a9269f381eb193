//go:build slow && !wasm

package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/installed"
)

func TestPortableGoUnderNode(t *testing.T) {
	t.Parallel()
	program := installed.Program(t, "node")
	module := filepath.Join(t.TempDir(), "tests.wasm")
	compile := exec.Command("go", "test", "-c", "-vet=off", "-trimpath", "-o", module)
	compile.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "GOFLAGS= ")
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	goroot := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	node := exec.Command(program, filepath.Join(goroot, "lib", "wasm", "wasm_exec_node.js"), module, "-test.v")
	node.Env = []string{"CI=" + os.Getenv("CI")} // the module has little room for variables
	runTests(t, 1, node)
}
