// Package randomprograms tests the toolchain against native Go, on random programs that keep to what the core may use.
package randomprograms
