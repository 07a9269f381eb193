// Wazerorun runs a package's tests, built with the generated kernels, under wazero.
//
//	wazerorun TESTS.wasm ARGUMENT…
package main

import (
	"context"
	"log"
	"os"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

func main() {
	module, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	runtime := wazero.NewRuntime(ctx)
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	_, err = runtime.NewHostModuleBuilder("stealthscan").
		NewFunctionBuilder().WithFunc(func(uint32) uint32 { return 0 }).Export("ladders").
		NewFunctionBuilder().WithFunc(func(uint32) {}).Export("fused_ladder").
		Instantiate(ctx)
	if err == nil {
		config := wazero.NewModuleConfig().WithArgs(os.Args[1:]...).WithStdin(os.Stdin).WithStdout(os.Stdout).WithStderr(os.Stderr)
		_, err = runtime.InstantiateWithConfig(ctx, module, config.WithSysNanotime())
	}
	if err != nil {
		log.Fatal(err)
	}
}
