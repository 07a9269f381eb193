// Package avx2 holds the native kernels for x86-64: four curve operations at
// once on fused multiply-add, and eight hashes at once. Callers check Supported first.
package avx2

//go:generate go run ../../../build/internal/assembly
