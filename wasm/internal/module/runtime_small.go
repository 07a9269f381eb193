//go:build wasip1 && smallruntime

package main

import _ "unsafe" // for linkname

// collect frees garbage if that is due, or in any case if it is to poison it.
// Only globals are roots, so it must come first in an export.
//
//go:linkname collect runtime.smallCollect
func collect(poison bool)
