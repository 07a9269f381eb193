package engine

import (
	"bytes"
	"crypto/rand"
	"slices"

	"github.com/stealthscan/stealthscan/wasm"
)

// Offline is the imports of an instance that runs no scan and no inbox.
// Such an instance needs only randomness, so the other imports are left nil.
type Offline struct{ wasm.Imports }

// Random implements wasm.Imports.
func (Offline) Random(out []byte) { _, _ = rand.Read(out) }

// CallOnce calls one export on an instance of its own, with the parts joined as its input.
// The instance is native, since these calls are too quick to be worth a module.
func CallOnce(export string, arg uint32, parts ...[]byte) ([]byte, error) {
	core := newNativeInstance(Offline{})
	defer core.Close()
	input := slices.Concat(parts...)
	defer clear(input)
	reply, err := core.Call(export, arg, input)
	if err != nil {
		return nil, err
	}
	return bytes.Clone(reply), nil
}
