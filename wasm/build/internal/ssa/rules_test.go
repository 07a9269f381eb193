package ssa

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/stealthscan/stealthscan/wasm/build/internal/flow"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

var edges = []int64{0, 1, -1, 8, 32, 64, 127, 128, 255, 0xffff, math.MaxInt32, 1 << 31, math.MaxUint32, 1 << 32, math.MinInt64, 0x1234_5678_9abc_def0}

// expression is random code that leaves an I64. It reads and writes two locals, and the first words of memory.
func expression(r *rand.Rand, depth int) []w.Instr {
	pick := func(ops ...w.Op) w.Instr { return w.I(ops[r.IntN(len(ops))]) }
	if depth == 0 {
		return []w.Instr{[]w.Instr{w.I(w.I64Const, edges[r.IntN(len(edges))]), w.I(w.LocalGet, 1+r.Int64N(2))}[r.IntN(2)]}
	}
	x, y := expression(r, depth-1), expression(r, r.IntN(depth))
	place := w.I(w.I32Const, r.Int64N(9))
	switch r.IntN(9) {
	case 0:
		return append(x, pick(w.I64Extend8S, w.I64Extend16S, w.I64Extend32S))
	case 1:
		return append(x, pick(w.I32WrapI64, w.I64Eqz), pick(w.I64ExtendI32U, w.I64ExtendI32S))
	case 2:
		return append(append(x, y...), w.I(w.I64Eq+w.Op(r.IntN(10))), w.I(w.I32Eqz), w.I(w.I64ExtendI32U))
	case 3:
		return append(x, w.I(w.LocalTee, 1+r.Int64N(2)))
	case 4:
		x = append(append([]w.Instr{place}, x...), pick(w.I64Store, w.I64Store8, w.I64Store16, w.I64Store32))
		return append(x, y...)
	case 5:
		return append(append([]w.Instr{place, pick(w.I64Load, w.I64Load8U, w.I64Load16U, w.I64Load32U, w.I64Load8S)}, x...), pick(w.I64Add, w.I64And))
	}
	return append(append(x, y...), pick(w.I64Add, w.I64Sub, w.I64Mul, w.I64And, w.I64And, w.I64Or, w.I64Xor, w.I64Shl, w.I64ShrU))
}

func TestRandomCodeComputesTheSame(t *testing.T) {
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	memoryAfter := func(m *w.Module, g *flow.Graph) string {
		if err := flow.Write(m, map[*w.Func]*flow.Graph{m.Funcs[0]: g}); err != nil {
			t.Fatal(err)
		}
		instance, err := runtime.Instantiate(t.Context(), m.Encode(false))
		if err != nil {
			t.Fatal(err)
		}
		defer instance.Close(t.Context())
		instance.Memory().WriteString(0, "\xfe\x81random \xff\x80bytes")
		if _, err := instance.ExportedFunction("run").Call(t.Context(), 0); err != nil {
			t.Fatal(err)
		}
		data, _ := instance.Memory().Read(0, 32)
		return string(data)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 400 {
		// A loop that runs three times, with a choice in it.
		assign := func(local int64) []w.Instr { return append(expression(r, 4), w.I(w.LocalSet, local)) }
		exit := &flow.Block{Code: []w.Instr{w.I(w.I32Const, 16), w.I(w.LocalGet, 1), w.I(w.I64Store), w.I(w.I32Const, 24), w.I(w.LocalGet, 2), w.I(w.I64Store), w.I(w.Return)}}
		last := &flow.Block{Code: []w.Instr{w.I(w.LocalGet, 3), w.I(w.I64Const, 1), w.I(w.I64Add), w.I(w.LocalTee, 3), w.I(w.I64Const, 3), w.I(w.I64LtU)}}
		head := &flow.Block{Code: append(append(assign(1), expression(r, 2)...), w.I(w.I64Eqz)), Next: []*flow.Block{last, {Code: assign(2), Next: []*flow.Block{last}}}}
		last.Next = []*flow.Block{head, exit}
		prologue := []w.Instr{w.I(w.Nop), w.I(w.Nop), w.I(w.Nop), w.I(w.Nop)}
		g := &flow.Graph{Locals: w.I64 + w.I64 + w.I64, Entry: &flow.Block{Code: append(prologue, assign(2)...), Next: []*flow.Block{head}}}

		run := &w.Func{Signature: w.Signature{Params: w.I32}}
		m := &w.Module{Funcs: []*w.Func{run}, MemoryPages: 1, Exports: []w.Export{{Name: "run", Func: run}}}
		want := memoryAfter(m, g)
		f, err := Lift(m, nil, run, g)
		if err != nil {
			t.Fatal(err)
		}
		if got := memoryAfter(m, f.Lower(nil)); got != want {
			t.Fatalf("round %d: got %x, not %x", round, got, want)
		}
	}
}
