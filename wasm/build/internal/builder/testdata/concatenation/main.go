// This program keeps a concatenation whose only operand that is not empty lies in a stack frame.
package main

func main() {}

var emptyPrefix, kept string

//go:noinline
func join(suffix []byte) string { return emptyPrefix + string(suffix) }

// firstLetter returns the first letter of a string, after another call has reused the frame that made it.
//
//go:wasmexport firstLetter
func firstLetter() uint32 {
	kept = join([]byte("GABC"))
	join([]byte("EVIL"))
	return uint32(kept[0])
}
