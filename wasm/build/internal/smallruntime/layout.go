package smallruntime

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Region is the addresses from Start up to End.
type Region struct{ Start, End int }

// Has says whether an address is in the region.
func (r Region) Has(address int64) bool { return int64(r.Start) <= address && address < int64(r.End) }

// Of returns the region's part of a memory.
func (r Region) Of(memory []byte) []byte { return memory[r.Start:r.End] }

// Layout says where Go's linker has put things.
type Layout struct {
	Stack Region
	// Types holds the descriptions of types, and the names of types and fields.
	Types Region
	// Functions is the table that tracebacks and Go's collector read. The small runtime reads none of it.
	Functions Region
	// Links lists types and method tables, for reflection and plugins.
	Links Region
	// Record is what only the toolchain reads of the layout's own record.
	Record Region
	// CompareAny is the address of the closure that compares any two values.
	CompareAny int64
	Type       TypeLayout

	functions functionsLayout
}

// TypeLayout is how Go describes a type.
type TypeLayout struct {
	// These are offsets in every description, and then in those of pointers and maps.
	PointerBytesAt, FlagsAt, AlignAt, KindAt, EqualAt, MaskAt, NamesAt int64
	PointeeAt, MapKeyAt, MapElemAt, GroupAt, HasherAt, MapSize         int64

	ArrayKind, InterfaceKind, MapKind, PointerKind, StructKind int64
	// MaskOnDemand flags a type whose pointers the compiler has not marked. It marks those of up to MaxMasked bytes.
	MaskOnDemand, MaxMasked int64
}

// functionsLayout has the first word of the table of functions, two offsets in its header, and one in each entry.
type functionsLayout struct{ Magic, CountAt, EntriesAt, ArgsAt int64 }

const layoutMark = "small runtime\xfe\xed\x01"

// record is smallLayout after its mark. Go's compiler has filled it in from the runtime's own source.
type record struct {
	Stack, Strings, Module, CompareAny int64
	// These are offsets in the Module's data.
	PCHeaderAt, TypesAt, FunctionsEndAt, TypelinksAt, ItablinksAt int64

	Functions functionsLayout
	Type      TypeLayout
}

// ReadLayout finds the layout in the initial memory of a module that has the small runtime.
func ReadLayout(memory []byte) (Layout, error) {
	const wordSize = 8
	word := func(address int64) int {
		if address < 0 || address >= int64(len(memory)) {
			return -1
		}
		var padded [wordSize]byte // the memory ends with its last byte that is not zero
		copy(padded[:], memory[address:])
		return int(binary.LittleEndian.Uint64(padded[:]))
	}
	_, rest, _ := bytes.Cut(memory, []byte(layoutMark))
	var r record
	padded := make([]byte, binary.Size(r))
	size := copy(padded, rest)
	_, _ = binary.Decode(padded, binary.LittleEndian, &r) // It has the right size.
	start := len(memory) - len(rest)
	itablinks := r.Module + r.ItablinksAt
	l := Layout{
		Stack:     Region{int(r.Stack), int(r.Stack) + StackSize},
		Types:     Region{word(r.Module + r.TypesAt), int(r.Strings)},
		Links:     Region{word(r.Module + r.TypelinksAt), word(itablinks) + wordSize*word(itablinks+wordSize)},
		Functions: Region{word(r.Module + r.PCHeaderAt), word(r.Module + r.FunctionsEndAt)},
		// The runtime reads the stack's address.
		Record:     Region{start + wordSize, start + size},
		CompareAny: r.CompareAny,
		Type:       r.Type,
		functions:  r.Functions,
	}
	inOrder := slices.IsSorted([]int{0, l.Types.Start, l.Types.End, l.Functions.Start, l.Functions.End, l.Links.Start, l.Links.End, len(memory)})
	if !inOrder || uint32(word(int64(l.Functions.Start))) != uint32(r.Functions.Magic) {
		return Layout{}, fmt.Errorf("the module's data is not laid out as package smallruntime expects: %+v", l)
	}
	return l, nil
}

// ArgSizes reads from the table of functions how many bytes of its caller's frame each one's arguments and results take.
func (l Layout) ArgSizes(m *wasmfile.Module, memory []byte) map[*wasmfile.Func]int64 {
	table, word := l.Functions.Of(memory), binary.LittleEndian.Uint32
	entries, sizes := table[word(table[l.functions.EntriesAt:]):], map[*wasmfile.Func]int64{}
	for i := range word(table[l.functions.CountAt:]) {
		index, description := word(entries[8*i:]), entries[word(entries[8*i+4:]):]
		sizes[m.Table[int(index)-m.TableStart]] = int64(int32(word(description[l.functions.ArgsAt:])))
	}
	return sizes
}
