// This program keeps a key beside a pointer in one global, and apart from it in others.
package main

func main() {}

type holder struct {
	name string
	keys [2]struct{ seed [32]byte }
}

var (
	mixed  holder
	behind = new(holder)
	alone  [32]byte
)

//go:wasmexport mix
func mix() uint32 { return uint32(mixed.keys[0].seed[0] + behind.keys[1].seed[0] + alone[0]) }
