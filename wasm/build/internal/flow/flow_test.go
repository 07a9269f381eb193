package flow

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/stealthscan/stealthscan/wasm/build/internal/plaincall"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// dispatching writes a random function as package plaincall leaves them. It returns a hash of the path that it takes.
func dispatching(r *rand.Rand) *w.Func {
	const hash = 0 // a global
	count := 2 + r.Int64N(9)
	code := []w.Instr{w.I(w.LocalGet, 0), w.I(w.I32Const, 8), w.I(w.I32Sub), w.I(w.LocalSet, 0), w.I(w.Loop, w.EmptyBlock)}
	table := w.Instr{Op: w.BrTable}
	for i := range int(count) {
		code, table.Depths = append(code, w.I(w.Block, w.EmptyBlock)), append(table.Depths, i)
	}
	code = append(code, w.I(w.LocalGet, plaincall.Place), table)
	for at := range count {
		when := func(below int64, then ...w.Instr) {
			code = append(code, w.I(w.GlobalGet, hash), w.I(w.I64Const, 6364136223846793005), w.I(w.I64Mul), w.I(w.I64Const, 2*at+1), w.I(w.I64Add), w.I(w.GlobalSet, hash),
				w.I(w.GlobalGet, hash), w.I(w.I64Const, below), w.I(w.I64LtS), w.I(w.If, w.EmptyBlock))
			code = append(append(code, then...), w.I(w.End))
		}
		jump := func(first, depth int64) []w.Instr {
			return []w.Instr{w.I(w.I32Const, first+r.Int64N(count-first)), w.I(w.LocalSet, plaincall.Place), w.I(w.Br, count-1-at+depth)}
		}
		code = append(code, w.I(w.End))
		switch kind := r.IntN(6); {
		case at == count-1:
			when(0, jump(1, 1)...)
			code = append(code, w.I(w.Return))
		case kind == 0:
			when(0, w.I(w.Return))
		case kind == 1:
			when(-1<<62, jump(1, 1)...)
		default:
			if when(0, jump(at+1, 1)...); kind == 2 {
				code = append(code, jump(at+1, 0)...)
			}
		}
	}
	code = append(code, w.I(w.End), w.I(w.Unreachable), w.I(w.End))
	return &w.Func{Name: "random", Signature: plaincall.Signature, Body: w.Code{Locals: w.I32, Instrs: code}.Encode()}
}

func TestRandomFunctionsTakeTheSamePaths(t *testing.T) {
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	paths := func(m *w.Module) (hashes [20]uint64) {
		instance, err := runtime.Instantiate(t.Context(), m.Encode(false))
		if err != nil {
			t.Fatal(err)
		}
		for i := range hashes {
			hashes[i] = must(instance.ExportedFunction("run").Call(t.Context()))[0]
		}
		return hashes
	}
	r, refused := rand.New(rand.NewPCG(1, 2)), 0
	const rounds = 500
	for round := range rounds {
		f, run := dispatching(r), &w.Func{Signature: w.Signature{Results: w.I64}}
		run.Body = w.Code{Instrs: []w.Instr{w.I(w.I32Const, 0), w.I(w.Call, 0), w.I(w.GlobalGet, 0), w.I(w.End)}}.Encode()
		m := &w.Module{Funcs: []*w.Func{f, run}, Globals: w.I64, Exports: []w.Export{{Name: "run", Func: run}}}
		want := paths(m)
		if err := Write(m, must(Read(m, map[*w.Func]int64{f: 8}))); err != nil {
			if refused++; !strings.Contains(err.Error(), "random has a loop with two ways in") {
				t.Fatal(err)
			}
		} else if paths(m) != want {
			t.Fatalf("round %d differs", round)
		}
	}
	if refused == 0 || refused > rounds*2/3 {
		t.Errorf("%d were refused", refused)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOtherJumpsAreRefusedByName(t *testing.T) {
	code := append(make([]w.Instr, plaincall.PrologueSize), w.I(w.Nop), w.I(w.Loop, w.EmptyBlock), w.I(w.Br, 0), w.I(w.End), w.I(w.End))
	f := &w.Func{Name: "assembly", Body: w.Code{Instrs: code}.Encode()}
	if _, err := Read(&w.Module{Funcs: []*w.Func{f}}, map[*w.Func]int64{f: 8}); err == nil || !strings.HasPrefix(err.Error(), "flow: assembly jumps") {
		t.Errorf("got %v", err)
	}
}
