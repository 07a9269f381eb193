// This program moves a pointer down inside an array, in the two ways that Go allows.
package main

import "unsafe"

func main() {}

//go:wasmexport first
func first(value uint64) uint64 {
	pair := [2]uint64{value, 1}
	added := (*uint64)(unsafe.Add(unsafe.Pointer(&pair[1]), -8))
	subtracted := (*uint64)(unsafe.Pointer(uintptr(unsafe.Pointer(&pair[1])) - 8))
	return *added + *subtracted
}
