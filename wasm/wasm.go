// Package wasm holds the scanner's core for package host: as a WebAssembly
// module, and as native code with the same exports.
//
// Programs should use package host. The names and byte layouts that Core.Call
// takes are private between a host and the core of the same release.
package wasm

import (
	_ "embed"
	"maps"

	"github.com/stealthscan/stealthscan/wasm/internal/abi"
)

//go:embed stealthscan.wasm
var module string

// Module returns a copy of stealthscan.wasm.
func Module() []byte { return []byte(module) }

// Imports is what the core asks of its host. No method may keep its bytes or call the Core.
type Imports interface {
	Fetch(request, source, method uint32, payload []byte)
	Cancel(request uint32)
	SetTimer(ms uint32)
	RunJob(job uint32, data []byte)
	Deliver(kind uint32, data []byte)
	Now() (unixMilliseconds int64)
	Random(out []byte)
}

// Core is a native instance of the core. It is not safe for concurrent use.
type Core struct{ core *abi.Core }

// calls has the module's exports, and the calls that only a native core answers.
var calls = allCalls()

func allCalls() map[string]abi.Export {
	all := abi.Exports()
	maps.Copy(all, abi.NativeCalls())
	return all
}

// NewCore returns an instance.
func NewCore(imports Imports) *Core { return &Core{abi.New(imports)} }

// Call calls an export. If ok is false, the reply is the JSON of an error. It is valid until the next call.
func (c *Core) Call(export string, arg uint32, input []byte) (reply []byte, ok bool) {
	reply, err := calls[export](c.core, arg, input)
	if err != nil {
		return err.JSON(), false
	}
	return reply, true
}

// Wipe zeroes the keys that the instance holds.
func (c *Core) Wipe() { c.core.Wipe() }
