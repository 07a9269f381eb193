package wasmfile

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
)

var sampleCode = Code{Locals: I64 + I64 + F64, Instrs: []Instr{
	I(Block, EmptyBlock), I(LocalGet, 0), {Op: BrTable, Depths: []int{0, 0}}, I(End),
	I(I32Const, -1), I(I64Const, -1<<63), I(I64Store8, 300), I(F64Const, 1<<62), I(Drop),
	I(I32Const, 64), I(I32Const, -65), I(I32Const, 63), I(MemoryCopy), I(MemorySize), I(CallIndirect, 0), I(End),
}}

func sample() *Module {
	imported := &Func{Import: &Import{"host", "tell"}}
	own := &Func{Name: "own", Signature: Signature{Params: I32}, Body: sampleCode.Encode()}
	return &Module{
		Types: []Signature{{}, own.Signature}, Funcs: []*Func{imported, own}, Table: []*Func{own, nil, nil, own}, TableStart: 4096,
		MemoryPages: 1, Globals: I32 + I64, Exports: []Export{{"run", own}}, Data: []Segment{{200, []byte("data")}},
	}
}

func TestAModuleIsValidAndReadsBack(t *testing.T) {
	file := sample().Encode(true)
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	if _, err := runtime.CompileModule(t.Context(), file); err != nil {
		t.Fatal(err)
	}
	m, err := Parse(file)
	if err != nil || !reflect.DeepEqual(m, sample()) {
		t.Fatalf("got %+v, %v", m, err)
	}
	if code, err := m.Func("own").Decode(); err != nil || !reflect.DeepEqual(code, sampleCode) {
		t.Errorf("got %+v, %v", code, err)
	}
}

func TestDecodeNamesAFunctionWithAnUnknownInstruction(t *testing.T) {
	if _, err := (&Func{Name: "odd", Body: []byte{0, 0x06}}).Decode(); err == nil || !strings.Contains(err.Error(), "odd has the unknown instruction 0x6") {
		t.Errorf("got %v", err)
	}
}

func TestSetMemoryJoinsSegmentsThatAreClose(t *testing.T) {
	m := &Module{Data: []Segment{{9000, []byte("d")}, {197, []byte("c")}, {192, []byte("ab")}}}
	m.SetMemory(m.Memory())
	if want := []Segment{{192, []byte("ab\x00\x00\x00c")}, {9000, []byte("d")}}; !reflect.DeepEqual(m.Data, want) {
		t.Errorf("got %v", m.Data)
	}
}

func FuzzParse(f *testing.F) {
	file := sample().Encode(true)
	for length := range len(file) + 1 {
		f.Add(file[:length])
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		m, err := Parse(file)
		if err != nil {
			return
		}
		for _, f := range m.Funcs {
			if code, err := f.Decode(); err == nil {
				f.Body = code.Encode()
			}
		}
		written := m.Encode(true)
		if again, err := Parse(written); err != nil || !bytes.Equal(again.Memory(), m.Memory()) {
			t.Errorf("the output does not read back: %v", err)
		}
	})
}
