// Package engine makes instances of the core, under wazero or as native code.
package engine

import (
	"github.com/stealthscan/stealthscan/wasm"
)

// Engine makes instances. It is safe for concurrent use.
type Engine interface {
	Instantiate(imports wasm.Imports) (Instance, error)
	// Close frees what the engine holds, as soon as no instance needs it.
	Close()
}

// Instance is one instance of the core. It is for one goroutine.
type Instance interface {
	// Call calls an export. The reply is valid until the next call. If the core
	// refuses, the error is a Refusal. After any other error, only Close may be called.
	Call(export string, arg uint32, input []byte) ([]byte, error)
	// Close wipes the keys and frees the instance.
	Close()
}

// Refusal is an error that the core returned, as its JSON.
type Refusal string

func (r Refusal) Error() string { return string(r) }
