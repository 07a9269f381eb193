// Toolchain builds a Go package as a WASI reactor, and links the generated kernels into it.
//
//	go run ./wasm/internal/toolchain [-names] -o OUT.wasm PACKAGE
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/build"
)

func main() {
	out := flag.String("o", "", "the `file` to write")
	keepNames := flag.Bool("names", false, "keep function names, for profiling")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: toolchain [-names] -o OUT.wasm PACKAGE")
		flag.PrintDefaults()
	}
	flag.Parse()
	if *out == "" || flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	module, err := build.Reactor(flag.Arg(0), *keepNames)
	if err == nil {
		err = os.WriteFile(*out, module, 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "toolchain:", err)
		os.Exit(1)
	}
}
