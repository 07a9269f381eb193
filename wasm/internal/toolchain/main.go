// Toolchain builds a Go package as a WASI reactor, and links the generated kernels into it.
//
//	go run ./wasm/internal/toolchain [-names] [-go-runtime] -o OUT.wasm PACKAGE
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/build"
)

func main() {
	out := flag.String("o", "", "the `file` to write")
	var options build.Options
	flag.BoolVar(&options.KeepNames, "names", false, "keep function names, for profiling")
	flag.BoolVar(&options.GoRuntime, "go-runtime", false, "keep Go's own runtime, and rewrite no code")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: toolchain [-names] [-go-runtime] -o OUT.wasm PACKAGE")
		flag.PrintDefaults()
	}
	flag.Parse()
	if *out == "" || flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	module, err := build.Reactor(flag.Arg(0), options)
	if err == nil {
		err = os.WriteFile(*out, module, 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "toolchain:", err)
		os.Exit(1)
	}
}
