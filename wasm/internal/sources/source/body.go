package source

import (
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
)

// Body is a fetch.Reader that gathers a whole response.
type Body struct {
	Bytes []byte
	// Most bounds the size. Overflowed is set once the response has passed it.
	Most       int
	Overflowed bool
	// Expected is the size if it is known ahead, and otherwise zero.
	Expected int
}

// Head implements fetch.Reader.
func (b *Body) Head(status uint32) bool { return status == fetch.StatusOK }

// Write implements fetch.Reader.
func (b *Body) Write(chunk []byte) (news, more bool) {
	b.Overflowed = len(b.Bytes)+len(chunk) > b.Most
	if b.Overflowed {
		return false, false
	}
	b.Bytes = append(b.Bytes, chunk...)
	return true, true
}

// Size implements fetch.Reader.
func (b *Body) Size() int { return b.Expected }
