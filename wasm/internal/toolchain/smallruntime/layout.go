package smallruntime

import (
	"bytes"
	"encoding/binary"
	"errors"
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
}

const layoutMark = "small runtime\xfe\xed\x01"

// Offsets in runtime.moduledata.
const pcHeaderAt, typesAt, epclntabAt = 0, 296, 328

// ReadLayout finds the layout in the initial memory of a module that has the small runtime.
func ReadLayout(memory []byte) (Layout, error) {
	word := func(address int) int {
		if address < 0 || address+8 > len(memory) {
			return -1
		}
		return int(binary.LittleEndian.Uint64(memory[address:]))
	}
	record := bytes.Index(memory, []byte(layoutMark)) + len(layoutMark)
	stack, strings, module := word(record), word(record+8), word(record+16)
	l := Layout{
		Stack:     Region{stack, stack + StackSize},
		Types:     Region{word(module + typesAt), strings},
		Functions: Region{word(module + pcHeaderAt), word(module + epclntabAt)},
	}
	const pcHeader = 0x0801_0000_ffff_fff1 // since Go 1.20, with 8-byte pointers
	inOrder := 0 < l.Types.Start && l.Types.Start < l.Types.End && l.Types.End < l.Functions.Start && l.Functions.Start < l.Functions.End && l.Functions.End < len(memory)
	if !inOrder || word(l.Functions.Start) != pcHeader {
		return Layout{}, errors.New("the module's data is not laid out as package smallruntime expects")
	}
	return l, nil
}
