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
}

const layoutMark = "small runtime\xfe\xed\x01"

// Offsets in runtime.moduledata.
const pcHeaderAt, typesAt, epclntabAt, typelinksAt, itablinksAt = 0, 296, 328, 360, 384

// ReadLayout finds the layout in the initial memory of a module that has the small runtime.
func ReadLayout(memory []byte) (Layout, error) {
	word := func(address int) int {
		if address < 0 || address >= len(memory) {
			return -1
		}
		var padded [8]byte // the memory ends with its last byte that is not zero
		copy(padded[:], memory[address:])
		return int(binary.LittleEndian.Uint64(padded[:]))
	}
	record := bytes.Index(memory, []byte(layoutMark)) + len(layoutMark)
	stack, strings, module := word(record), word(record+8), word(record+16)
	l := Layout{
		Stack:     Region{stack, stack + StackSize},
		Types:     Region{word(module + typesAt), strings},
		Links:     Region{word(module + typelinksAt), word(module+itablinksAt) + 8*word(module+itablinksAt+8)},
		Functions: Region{word(module + pcHeaderAt), word(module + epclntabAt)},
	}
	const pcHeader = 0x0801_0000_ffff_fff1 // since Go 1.20, with 8-byte pointers
	inOrder := slices.IsSorted([]int{0, l.Types.Start, l.Types.End, l.Functions.Start, l.Functions.End, l.Links.Start, l.Links.End, len(memory)})
	if !inOrder || word(l.Functions.Start) != pcHeader {
		return Layout{}, fmt.Errorf("the module's data is not laid out as package smallruntime expects: %+v", l)
	}
	return l, nil
}

// ArgSizes reads from the table of functions how many bytes of its caller's frame each one's arguments and results take.
func (l Layout) ArgSizes(m *wasmfile.Module, memory []byte) map[*wasmfile.Func]int64 {
	// Offsets in runtime.pcHeader and runtime._func.
	const countAt, entriesAt, argsAt = 8, 64, 8
	table, word := l.Functions.Of(memory), binary.LittleEndian.Uint32
	entries, sizes := table[word(table[entriesAt:]):], map[*wasmfile.Func]int64{}
	for i := range word(table[countAt:]) {
		index, description := word(entries[8*i:]), entries[word(entries[8*i+4:]):]
		sizes[m.Table[int(index)-m.TableStart]] = int64(int32(word(description[argsAt:])))
	}
	return sizes
}
