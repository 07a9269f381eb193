//go:build amd64 && !purego

package conformance

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/avx2"
)

func TestNativeWithoutAVX2(t *testing.T) {
	if !avx2.Supported {
		t.Skip("skipped: the other tests already run without it")
	}
	t.Parallel()
	again := exec.Command(os.Args[0], "-test.v", "-test.skip=UnderWazero|UnderNode|FusedLadderIn")
	again.Env = append(os.Environ(), "GODEBUG=cpu.fma=off")
	runTests(t, 1, again)
}
