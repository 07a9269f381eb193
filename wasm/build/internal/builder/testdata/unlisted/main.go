// This program needs a part of the runtime that nobody has checked.
package main

func main() {}

var divisor = 1 + 2i

//go:wasmexport divide
func divide(value float64) float64 { return real(complex(value, 1) / divisor) }
