package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
)

var scalarLadderToo = flag.Bool("scalar-ladder-too", false, "run everything again with the scalar ladder")

func TestMain(m *testing.M) {
	code := m.Run()
	if code == 0 && *scalarLadderToo {
		fmt.Println("again, with the scalar ladder")
		kernel.UseScalarLadder()
		code = m.Run()
	}
	os.Exit(code)
}

type source struct{ *rand.ChaCha8 }

func seeded(seed byte) source { return source{rand.NewChaCha8([32]byte{seed})} }

func (s source) bytes() (out [32]byte) {
	_, _ = s.Read(out[:])
	return out
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
