package prune

import (
	"encoding/binary"
	"slices"
	"testing"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

func function(name string, code ...w.Instr) *w.Func {
	return &w.Func{Name: name, Body: w.Code{Instrs: append(code, w.I(w.End))}.Encode()}
}

func TestFuncsKeepsWhatIsCalledOrAddressed(t *testing.T) {
	address := func(index int64) int64 { return (4096 + index) << 16 }
	funcs := []*w.Func{
		function("dead", w.I(w.Call, 5)),
		function("exported", w.I(w.Call, 2), w.I(w.I64Const, address(0)+1)),
		function("called", w.I(w.I64Const, address(3))),
		function("in code"),
		function("in data"),
		function("called by the dead"),
	}
	m := &w.Module{Funcs: funcs, Table: slices.Clone(funcs), TableStart: 4096, Exports: []w.Export{{Name: "run", Func: funcs[1]}}}
	m.SetMemory(binary.LittleEndian.AppendUint64(make([]byte, 64), uint64(address(4))))
	if err := Funcs(m); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(m.Funcs, funcs[1:5]) || !slices.Equal(m.Table, []*w.Func{nil, nil, nil, funcs[3], funcs[4], nil}) {
		t.Errorf("got %v and %v", m.Funcs, m.Table)
	}
	if code, _ := funcs[1].Decode(); m.Funcs[code.Instrs[0].N] != funcs[2] {
		t.Error("the call was not renumbered")
	}
}
