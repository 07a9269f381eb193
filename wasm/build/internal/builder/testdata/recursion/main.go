// This program recurses with nothing to keep in a frame.
package main

func main() {}

//go:noinline
func depthTo(last, depth uint64) uint64 {
	if depth == last {
		return 0
	}
	return depthTo(last, depth+1) + 1
}

//go:wasmexport descend
func descend(last uint64) uint64 { return depthTo(last, 0) }
