package link

import (
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/emit"
)

// withStub imitates Go's output: a stack pointer at 64, and a stub that traps.
func withStub(keepNames bool) []byte {
	const globalSection, unreachable = 6, 0
	stub := emit.NewFunc("stub", new(emit.Value))
	stub.Return(emit.Op(emit.I32, unreachable))
	m, _ := parse(Standalone([]Kernel{{Func: stub}}, 1))
	m.sections[globalSection] = []byte{1, 0x7f, 1, 0x41, 0xc0, 0, 0x0b}
	m.sections[dataSection] = []byte{2, 0, 0x41, 0xc5, 1, 0x0b, 1, 'c', 0, 0x41, 0xc0, 1, 0x0b, 2, 'a', 'b'} // out of order
	m.names[0] = "example.com_a_b.subtract"
	return m.encode(keepNames)
}

func subtractKernel() []Kernel {
	var a, b emit.Value
	inner := emit.NewFunc("inner", &a, &b)
	inner.Return(a.Sub(b))
	outer := emit.NewFunc("subtract", &a, &b)
	outer.Return(outer.Call(inner, a, b))
	return []Kernel{{"example.com/a-b", outer}, {"example.com/unused", outer}}
}

func TestStubPassesArgumentsAndResultOnGosStack(t *testing.T) {
	linked, err := Link(withStub(true), subtractKernel(), false)
	if err != nil {
		t.Fatal(err)
	}
	runtime := wazero.NewRuntime(t.Context())
	defer runtime.Close(t.Context())
	instance, err := runtime.Instantiate(t.Context(), linked)
	if err != nil {
		t.Fatal(err)
	}
	// Each call pops a return address, so the second finds its arguments 8 bytes further on.
	for _, sp := range []uint32{64, 72} {
		instance.Memory().WriteUint64Le(sp+8, 5)
		instance.Memory().WriteUint64Le(sp+16, 7)
		unwinding, err := instance.ExportedFunction("stub").Call(t.Context(), 0)
		if result, _ := instance.Memory().ReadUint64Le(sp + 24); err != nil || unwinding[0] != 0 || int64(result) != -2 {
			t.Fatalf("got %d, %v, %v", int64(result), unwinding, err)
		}
	}
}

func TestLinkMergesDataSegments(t *testing.T) {
	linked, err := Link(withStub(true), nil, false)
	if want := "\x01\x00\x41\xc0\x01\x0b\x06ab\x00\x00\x00c"; !strings.HasSuffix(string(linked), want) {
		t.Errorf("got %x, %v", linked, err)
	}
}

func TestLinkNeedsNames(t *testing.T) {
	if _, err := Link(withStub(false), subtractKernel(), false); err == nil || !strings.Contains(err.Error(), "no name section") {
		t.Errorf("got %v", err)
	}
}

func FuzzLink(f *testing.F) {
	file := withStub(true)
	for length := range len(file) + 1 {
		f.Add(file[:length])
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		linked, err := Link(file, subtractKernel(), true)
		if err != nil {
			return
		}
		if _, err := parse(linked); err != nil {
			t.Errorf("the output does not parse: %v", err)
		}
	})
}
