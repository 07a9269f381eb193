package link

import (
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/stealthscan/stealthscan/wasm/build/internal/emit"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

func TestStubPassesArgumentsAndResultOnGosStack(t *testing.T) {
	var a, b emit.Value
	inner := emit.NewFunc("inner", &a, &b)
	inner.Return(a.Sub(b))
	outer := emit.NewFunc("subtract", &a, &b)
	outer.Return(outer.Call(inner, a, b))

	stub := &w.Func{Name: "example.com_a_b.subtract", Signature: w.Signature{Params: w.I32, Results: w.I32}}
	m := &w.Module{Funcs: []*w.Func{stub}, MemoryPages: 1, Globals: w.I32, Exports: []w.Export{{Name: "stub", Func: stub}}}
	Link(m, []Kernel{{"example.com/a-b", outer}, {"example.com/unused", emit.NewFunc("other")}})
	if len(m.Funcs) != 3 {
		t.Errorf("there are %d functions", len(m.Funcs))
	}
	runtime := wazero.NewRuntime(t.Context())
	defer runtime.Close(t.Context())
	instance, err := runtime.Instantiate(t.Context(), m.Encode(false))
	if err != nil {
		t.Fatal(err)
	}
	// Each call pops a return address, so the second finds its arguments 8 bytes further on.
	for _, sp := range []uint32{0, 8} {
		instance.Memory().WriteUint64Le(sp+8, 5)
		instance.Memory().WriteUint64Le(sp+16, 7)
		unwinding, err := instance.ExportedFunction("stub").Call(t.Context(), 0)
		if result, _ := instance.Memory().ReadUint64Le(sp + 24); err != nil || unwinding[0] != 0 || int64(result) != -2 {
			t.Fatalf("got %d, %v, %v", int64(result), unwinding, err)
		}
	}
}
