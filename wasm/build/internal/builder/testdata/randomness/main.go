// This program draws numbers that must differ from one instance to the next.
package main

import (
	"hash/maphash"
	"math/rand/v2"
)

func main() {}

//go:wasmexport draw
func draw(which uint32) uint64 {
	if which == 0 {
		return rand.Uint64()
	}
	return maphash.String(maphash.MakeSeed(), "text")
}
