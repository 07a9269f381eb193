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

// Offsets in abi.Type, and in the descriptions that start with one.
const (
	pointerBytesAt, flagsAt, alignAt, kindAt, equalAt, maskAt, namesAt = 8, 20, 21, 23, 24, 32, 40
	pointeeAt                                                          = 48
	mapKeyAt, mapElemAt, groupAt, hasherAt, mapSize                    = 48, 56, 64, 72, 112
)

const (
	arrayKind, interfaceKind, mapKind, pointerKind, structKind = 17, 20, 21, 22, 25
	maskOnDemand                                               = 1 << 4
	// maxMasked is how far into a type Go's compiler marks pointers by itself.
	maxMasked = 128 << 10
	// closureSize is that of a function to compare or hash so many bytes.
	closureSize = 16
)

// Trim keeps the types whose address is, or could be, a constant in code or a word in other data.
func Trim(m *w.Module, types smallruntime.Region) error {
	// A value in an interface is compared through its type. With methods, that is named in a table of them.
	// Without, it may be any type, but that matters only if the module can compare such values at all.
	whole := m.Data
	if err := trim(m, types, false); err != nil {
		return err
	}
	reach, err := prune.Find(m)
	if _, comparesAny := reach.From[m.Func("runtime.efaceeq")]; err != nil || !comparesAny {
		return err
	}
	m.Data = whole
	return trim(m, types, true)
}

func trim(m *w.Module, types smallruntime.Region, comparesAny bool) error {
	memory := m.Memory()
	t := trimmer{memory: memory, types: types, kept: make([]byte, len(memory)), maps: map[int64]bool{}}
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
			inTable := at > 0 && types.Has(t.word(at-8)) && memory[t.word(at-8)+kindAt] == interfaceKind
			t.keep(t.word(at), comparesAny || inTable)
			if err := t.requireMasks(t.word(at), "a generic function or an interface"); err != nil {
				return err
			}
		}
	}
	copy(types.Of(memory), types.Of(t.kept))
	t.dropComparisons(m, referenced)
	m.SetMemory(memory)
	return nil
}

// dropComparisons zeroes the closure of the function that compares any two values, if nothing refers to it any more.
// It lies outside the types. Other closures stay, since a program's own number could equal the address of their function.
func (t *trimmer) dropComparisons(m *w.Module, referenced map[int64]bool) {
	for at := int64(0); at < int64(len(t.memory)); at += 8 {
		referenced[t.word(at)] = true
	}
	for at := int64(t.types.End) &^ 7; at < int64(len(t.memory)); at += 8 {
		if f := m.AtAddress(t.word(at)); f != nil && !referenced[at] && f.Name == "runtime.nilinterequal" {
			clear(t.memory[at:][:4])
		}
	}
}

type trimmer struct {
	memory, kept []byte
	types        smallruntime.Region
	maps         map[int64]bool // that are kept
}

func (t *trimmer) word(at int64) int64 {
	var word [8]byte
	copy(word[:], t.memory[at:])
	return int64(binary.LittleEndian.Uint64(word[:]))
}

func (t *trimmer) keepBytes(at, size int64) {
	if t.types.Has(at) {
		copy(t.kept[at:], t.memory[at:][:size])
	}
}

// requireMasks refuses a type whose pointers the collector could not find. A map allocates its
// large keys and elements by their types, which no code need name.
func (t *trimmer) requireMasks(at int64, user string) error {
	if t.types.Has(at) && t.memory[at+kindAt] == mapKind {
		return cmp.Or(t.requireMask(t.word(at+mapKeyAt), user), t.requireMask(t.word(at+mapElemAt), user))
	}
	return t.requireMask(at, user)
}

// requireMask goes by the type's flag and not by maxMasked, which a new Go may lower.
func (t *trimmer) requireMask(at int64, user string) error {
	if !t.types.Has(at) || t.memory[at+flagsAt]&maskOnDemand == 0 {
		return nil
	}
	// Any number may fall among the types. A large one with pointers is an aligned array or struct.
	if kind := t.memory[at+kindAt]; at%8 != 0 || t.memory[at+alignAt] != 8 || kind != arrayKind && kind != structKind {
		return nil
	}
	if size, pointerBytes := t.word(at), t.word(at+pointerBytesAt); 0 < pointerBytes && pointerBytes <= size && size < 1<<31 {
		return fmt.Errorf("typedata: %s uses a type of %d bytes with a pointer past the first %d, which the collector would miss. "+
			"Put its pointers first, or its arrays behind pointers", user, size, maxMasked)
	}
	return nil
}

// keep takes at for a type. If it is not one, more is kept than need be.
func (t *trimmer) keep(at int64, compared bool) {
	if !t.types.Has(at) {
		return
	}
	t.keepBytes(at, equalAt)
	t.keepBytes(at+maskAt, namesAt-maskAt)
	if compared {
		t.keepBytes(at+equalAt, 8)
		t.keepBytes(t.word(at+equalAt), closureSize)
	}
	switch t.memory[at+kindAt] {
	case pointerKind:
		t.keepBytes(at+pointeeAt, 8)
	case mapKind:
		if t.maps[at] {
			break
		}
		t.maps[at] = true
		t.keepBytes(at+mapKeyAt, mapSize-mapKeyAt)
		t.keepBytes(t.word(at+hasherAt), closureSize)
		for part := int64(mapKeyAt); part <= groupAt; part += 8 {
			t.keep(t.word(at+part), part == mapKeyAt)
		}
	}
}
