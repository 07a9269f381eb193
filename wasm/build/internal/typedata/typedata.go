// Package typedata zeroes what the small runtime never reads of Go's descriptions of types: names, fields and
// methods, and every type that nothing refers to. The functions that compare a type go with it.
package typedata

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/stealthscan/stealthscan/wasm/build/internal/prune"
	"github.com/stealthscan/stealthscan/wasm/build/internal/smallruntime"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// closureSize is that of a function to compare or hash so many bytes: its address, and that number.
const closureSize = 16

// Trim keeps the types whose address is, or could be, a constant in code or a word in other data.
func Trim(m *w.Module, layout *smallruntime.Layout) error {
	// A value in an interface is compared through its type. With methods, that is named in a table of them.
	// Without, it may be any type, but that matters only if the module can compare such values at all.
	whole := m.Data
	if err := trim(m, layout, false); err != nil {
		return err
	}
	reach, err := prune.Find(m)
	if _, comparesAny := reach.From[m.Func("runtime.efaceeq")]; err != nil || !comparesAny {
		return err
	}
	m.Data = whole
	return trim(m, layout, true)
}

func trim(m *w.Module, layout *smallruntime.Layout, comparesAny bool) error {
	types := layout.Types
	memory := m.Memory()
	t := trimmer{TypeLayout: layout.Type, memory: memory, types: types, kept: make([]byte, len(memory)), maps: map[int64]bool{}}
	referenced := map[int64]bool{}
	for _, f := range m.Funcs {
		if f.Import != nil {
			continue
		}
		code, err := f.Decode()
		if err != nil {
			return err
		}
		for _, in := range code.Instrs {
			if in.Op != w.I64Const && in.Op != w.I32Const {
				continue
			}
			referenced[in.N] = true
			t.keep(in.N, comparesAny)
			if err := t.requireMasks(in.N, f.Name); err != nil {
				return err
			}
		}
	}
	for at := int64(0); at < int64(len(memory)); at += 8 {
		if !types.Has(at) {
			// A table of methods starts with an interface, and then the type that has them.
			inTable := at > 0 && types.Has(t.word(at-8)) && t.kindOf(t.word(at-8)) == t.InterfaceKind
			t.keep(t.word(at), comparesAny || inTable)
			if err := t.requireMasks(t.word(at), "a generic function or an interface"); err != nil {
				return err
			}
		}
	}
	copy(types.Of(memory), types.Of(t.kept))
	t.dropComparison(layout.CompareAny, referenced)
	m.SetMemory(memory)
	return nil
}

// dropComparison zeroes the closure of the function that compares any two values, if nothing refers to it any more. It lies outside the types.
func (t *trimmer) dropComparison(closure int64, referenced map[int64]bool) {
	for at := int64(0); at < int64(len(t.memory)); at += 8 {
		referenced[t.word(at)] = true
	}
	if closure != 0 && !referenced[closure] {
		clear(t.memory[closure:][:4])
	}
}

type trimmer struct {
	smallruntime.TypeLayout
	memory, kept []byte
	types        smallruntime.Region
	maps         map[int64]bool // that are kept
}

func (t *trimmer) word(at int64) int64 {
	var word [8]byte
	copy(word[:], t.memory[at:])
	return int64(binary.LittleEndian.Uint64(word[:]))
}

func (t *trimmer) kindOf(at int64) int64 { return int64(t.memory[at+t.KindAt]) }

func (t *trimmer) keepBytes(at, size int64) {
	if t.types.Has(at) {
		copy(t.kept[at:], t.memory[at:][:size])
	}
}

// requireMasks refuses a type whose pointers the collector could not find. A map allocates its
// large keys and elements by their types, which no code need name.
func (t *trimmer) requireMasks(at int64, user string) error {
	if t.types.Has(at) && t.kindOf(at) == t.MapKind {
		return cmp.Or(t.requireMask(t.word(at+t.MapKeyAt), user), t.requireMask(t.word(at+t.MapElemAt), user))
	}
	return t.requireMask(at, user)
}

// requireMask goes by the type's flag and not by MaxMasked, which a new Go may lower.
func (t *trimmer) requireMask(at int64, user string) error {
	if !t.types.Has(at) || int64(t.memory[at+t.FlagsAt])&t.MaskOnDemand == 0 {
		return nil
	}
	// Any number may fall among the types. A large one with pointers is an aligned array or struct.
	if kind := t.kindOf(at); at%8 != 0 || t.memory[at+t.AlignAt] != 8 || kind != t.ArrayKind && kind != t.StructKind {
		return nil
	}
	if size, pointerBytes := t.word(at), t.word(at+t.PointerBytesAt); 0 < pointerBytes && pointerBytes <= size && size < 1<<31 {
		return fmt.Errorf("typedata: %s uses a type of %d bytes with a pointer past the first %d, which the collector would miss. "+
			"Put its pointers first, or its arrays behind pointers", user, size, t.MaxMasked)
	}
	return nil
}

// keep takes at for a type. If it is not one, more is kept than need be.
func (t *trimmer) keep(at int64, compared bool) {
	if !t.types.Has(at) {
		return
	}
	t.keepBytes(at, t.EqualAt)
	t.keepBytes(at+t.MaskAt, t.NamesAt-t.MaskAt)
	if compared {
		t.keepBytes(at+t.EqualAt, 8)
		t.keepBytes(t.word(at+t.EqualAt), closureSize)
	}
	switch t.kindOf(at) {
	case t.PointerKind:
		t.keepBytes(at+t.PointeeAt, 8)
	case t.MapKind:
		if t.maps[at] {
			break
		}
		t.maps[at] = true
		t.keepBytes(at+t.MapKeyAt, t.MapSize-t.MapKeyAt)
		t.keepBytes(t.word(at+t.HasherAt), closureSize)
		for part := t.MapKeyAt; part <= t.GroupAt; part += 8 {
			t.keep(t.word(at+part), part == t.MapKeyAt)
		}
	}
}
