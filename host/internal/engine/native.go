package engine

import (
	"fmt"

	"github.com/stealthscan/stealthscan/wasm"
)

// Native runs the core as part of this program.
type Native struct{}

// Instantiate implements Engine.
func (Native) Instantiate(imports wasm.Imports) (Instance, error) {
	return newNativeInstance(imports), nil
}

// Close implements Engine.
func (Native) Close() {}

type nativeInstance struct{ core *wasm.Core }

func newNativeInstance(imports wasm.Imports) nativeInstance {
	return nativeInstance{core: wasm.NewCore(imports)}
}

func (n nativeInstance) Call(export string, arg uint32, input []byte) (reply []byte, err error) {
	// A panic fails one scan, as a trap does. It must not end the process, whose stack trace could print words of a key.
	defer func() {
		if cause := recover(); cause != nil {
			reply = nil
			err = fmt.Errorf("the core panicked in %s: %v", export, cause)
		}
	}()
	reply, ok := n.core.Call(export, arg, input)
	if !ok {
		return nil, Refusal(reply)
	}
	return reply, nil
}

func (n nativeInstance) Close() { n.core.Wipe() }
