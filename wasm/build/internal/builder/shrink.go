package builder

import (
	"github.com/stealthscan/stealthscan/wasm/build/internal/flow"
	"github.com/stealthscan/stealthscan/wasm/build/internal/plaincall"
	"github.com/stealthscan/stealthscan/wasm/build/internal/prune"
	"github.com/stealthscan/stealthscan/wasm/build/internal/smallruntime"
	"github.com/stealthscan/stealthscan/wasm/build/internal/typedata"
	"github.com/stealthscan/stealthscan/wasm/build/internal/unstack"
	"github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// shrink runs the passes over a module that has the small runtime.
func shrink(m *wasmfile.Module) error {
	memory := m.Memory()
	layout, err := smallruntime.ReadLayout(memory)
	if err != nil {
		return err
	}
	argSizes := layout.ArgSizes(m, memory)
	clear(layout.Functions.Of(memory))
	clear(layout.Links.Of(memory))
	clear(layout.Record.Of(memory))
	m.SetMemory(memory)

	var frames map[*wasmfile.Func]int64
	var graphs map[*wasmfile.Func]*flow.Graph
	overflow := m.Func(smallruntime.Overflow)
	// Each pass leaves more functions dead. Before plaincall, every one still seems to have its address taken.
	for _, pass := range []func() error{
		func() error { return checkReach(m, smallruntime.Check) },
		func() error { return prune.Funcs(m) },
		func() error { return typedata.Trim(m, &layout) },
		func() error { return prune.Funcs(m) },
		func() (err error) { frames, err = plaincall.Rewrite(m); return err },
		func() error { return prune.Funcs(m, overflow) },
		func() (err error) { graphs, err = flow.Read(m, frames); return err },
		func() error { return unstack.Rewrite(m, graphs, frames, argSizes) },
		func() error { return flow.Write(m, graphs) },
		func() error {
			return plaincall.Guard(m, frames, int64(layout.Stack.Start), int64(layout.Stack.End), overflow)
		},
		func() error { return prune.Funcs(m) },
		func() error { return checkReach(m, smallruntime.CheckAllowed) },
	} {
		if err := pass(); err != nil {
			return err
		}
	}
	return nil
}

func checkReach(m *wasmfile.Module, check func([]*wasmfile.Func, map[*wasmfile.Func]*wasmfile.Func) error) error {
	reach, err := prune.Find(m)
	if err != nil {
		return err
	}
	return check(reach.Funcs, reach.From)
}
