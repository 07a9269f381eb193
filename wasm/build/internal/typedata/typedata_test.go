package typedata

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/wasm/build/internal/smallruntime"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

const allocated, inInterface, methods, unused, size = 128, 256, 384, 512, 128

var types = smallruntime.Region{Start: allocated, End: unused + size}

const (
	pointerBytesAt, flagsAt, alignAt, kindAt, mapKeyAt, mapElemAt, groupAt = 8, 20, 21, 23, 48, 56, 64
	interfaceKind, mapKind, structKind, maskOnDemand                       = 20, 21, 25, 16
)

var layout = &smallruntime.Layout{Types: types, Type: smallruntime.TypeLayout{
	PointerBytesAt: pointerBytesAt, FlagsAt: flagsAt, AlignAt: alignAt, KindAt: kindAt, EqualAt: 24, MaskAt: 32, NamesAt: 40,
	PointeeAt: 48, MapKeyAt: mapKeyAt, MapElemAt: mapElemAt, GroupAt: groupAt, HasherAt: 72, MapSize: 112,
	ArrayKind: 17, InterfaceKind: interfaceKind, MapKind: mapKind, PointerKind: 22, StructKind: structKind, MaskOnDemand: maskOnDemand,
}}

func sample(edit func(memory []byte)) *w.Module {
	memory := append(make([]byte, types.Start), bytes.Repeat([]byte{1}, 4*size)...)
	edit(memory)
	m := &w.Module{Funcs: []*w.Func{{Name: "user", Body: w.Code{Instrs: []w.Instr{w.I(w.I64Const, allocated), w.I(w.End)}}.Encode()}}}
	memory[methods+kindAt] = interfaceKind
	m.SetMemory(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(memory, methods), inInterface))
	return m
}

func TestOnlyWhatTheRuntimeReadsIsKept(t *testing.T) {
	m := sample(func([]byte) {})
	if err := Trim(m, layout); err != nil {
		t.Fatal(err)
	}
	for at, want := range map[int]int{allocated: 32, inInterface: 40, unused: 0} {
		if kept := bytes.Count(m.Memory()[at:][:size], []byte{1}); kept != want {
			t.Errorf("%d bytes are kept at %d", kept, at)
		}
	}
}

func TestATypeWithNoMaskIsRefused(t *testing.T) {
	for at, user := range map[int]string{allocated: "user", inInterface: "an interface"} {
		m := sample(func(memory []byte) {
			binary.LittleEndian.PutUint64(memory[at:], 200_000)
			binary.LittleEndian.PutUint64(memory[at+pointerBytesAt:], 200_000)
			memory[at+flagsAt], memory[at+alignAt], memory[at+kindAt] = maskOnDemand, 8, structKind
		})
		if err := Trim(m, layout); err == nil || !strings.Contains(err.Error(), user+" uses a type of 200000 bytes") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAMapOfATypeWithNoMaskIsRefused(t *testing.T) {
	for _, part := range []int{mapKeyAt, mapElemAt} {
		m := sample(func(memory []byte) {
			clear(memory[allocated:][:groupAt])
			memory[allocated+kindAt] = mapKind
			binary.LittleEndian.PutUint64(memory[allocated+part:], unused)
			// Below maxMasked, as if Go had lowered that.
			binary.LittleEndian.PutUint64(memory[unused:], 4096)
			binary.LittleEndian.PutUint64(memory[unused+pointerBytesAt:], 4096)
			memory[unused+flagsAt], memory[unused+alignAt], memory[unused+kindAt] = maskOnDemand, 8, structKind
		})
		if err := Trim(m, layout); err == nil || !strings.Contains(err.Error(), "user uses a type of 4096 bytes") {
			t.Errorf("at %d, got %v", part, err)
		}
	}
}

func TestANumberThatFallsAmongTheTypesIsNotRefused(t *testing.T) {
	m := sample(func(memory []byte) {
		binary.LittleEndian.PutUint64(memory[allocated:], 200_000)
		binary.LittleEndian.PutUint64(memory[allocated+pointerBytesAt:], 200_000)
		memory[allocated+flagsAt] = maskOnDemand
	})
	if err := Trim(m, layout); err != nil {
		t.Error(err)
	}
}

func TestANumberThatEqualsAComparisonsAddressIsKept(t *testing.T) {
	const tableIndex, number = 0x1037, 0x1037 << 16
	m := sample(func([]byte) {})
	comparison := &w.Func{Name: "runtime.nilinterequal", Body: w.Code{Instrs: []w.Instr{w.I(w.End)}}.Encode()}
	m.Funcs = append(m.Funcs, comparison)
	m.TableStart = tableIndex
	m.Table = []*w.Func{comparison}
	const at = unused + size + 16 // the first word after the sample
	memory := append(m.Memory(), make([]byte, 24)...)
	binary.LittleEndian.PutUint64(memory[at:], number)
	m.SetMemory(memory)

	if err := Trim(m, layout); err != nil {
		t.Fatal(err)
	}
	after := append(m.Memory(), make([]byte, 24)...)
	if got := binary.LittleEndian.Uint64(after[at:]); got != number {
		t.Errorf("the number became %#x", got)
	}
}
