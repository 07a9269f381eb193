package build

import (
	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/prune"
	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/smallruntime"
	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/wasmfile"
)

// shrink runs the passes over a module that has the small runtime.
func shrink(m *wasmfile.Module) error {
	memory := m.Memory()
	layout, err := smallruntime.ReadLayout(memory)
	if err != nil {
		return err
	}
	clear(layout.Functions.Of(memory))
	m.SetMemory(memory)
	reach, err := prune.Find(m)
	if err != nil {
		return err
	}
	if err := smallruntime.Check(reach.Funcs, reach.From); err != nil {
		return err
	}
	return prune.Funcs(m)
}
