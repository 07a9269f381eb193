//go:build wasip1 && !smallruntime

package main

import _ "unsafe" // for linkname

// runtime/debug would bring in fmt and os.
//
//go:linkname setGCPercent runtime/debug.setGCPercent
func setGCPercent(percent int32) int32

// A module's memory never shrinks, so it must not be left to double between collections.
func init() { setGCPercent(40) }

// Go's collector runs by itself.
func collect(bool) {}
