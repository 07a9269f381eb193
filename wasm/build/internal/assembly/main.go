// Assembly writes the AVX2 kernels into the current folder. Run it with
//
//	go generate ./wasm/internal/kernel/avx2
package main

import (
	"log"
	"os"
)

var files = map[string]func() string{"curve_amd64.s": curve, "sha256_amd64.s": sha256}

func main() {
	for name, generate := range files {
		if err := os.WriteFile(name, []byte(generate()), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
