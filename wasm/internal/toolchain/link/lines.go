package link

import (
	"bytes"
	"encoding/binary"
)

// pcHeader is how Go's table of functions starts, since Go 1.20, with 8-byte pointers.
const pcHeader = "\xf1\xff\xff\xff\x00\x00\x01\x08"

// dropLines zeroes the source files and line numbers in Go's table of functions
// (runtime.pcHeader and runtime._func). Only tracebacks read them, and hosts
// show none, since one could hold parts of a key. The stack maps beside them stay.
func dropLines(data []byte) (err error) {
	start := bytes.Index(data, []byte(pcHeader))
	if start < 0 {
		return nil
	}
	defer func() {
		if recover() != nil { // an offset led outside the data
			err = errMalformed
		}
	}()
	table, word := data[start:], binary.LittleEndian.Uint32
	const functionsAt, unitsAt, valuesAt, entriesAt = 8, 40, 56, 64
	values, entries := table[word(table[valuesAt:]):word(table[entriesAt:])], table[word(table[entriesAt:]):]

	// Functions share tables of values, so copy those that are still needed.
	kept := make([]byte, len(values))
	keep := func(offset uint32) {
		if offset != 0 {
			copy(kept[offset:], values[offset:][:valueTableSize(values[offset:])])
		}
	}
	const stackSizesAt, filesAt, tableCountAt, firstLineAt, tablesAt = 16, 20, 28, 36, 44
	for i := range word(table[functionsAt:]) {
		function := entries[word(entries[8*i+4:]):]
		keep(word(function[stackSizesAt:]))
		for k := range word(function[tableCountAt:]) {
			keep(word(function[tablesAt+4*k:]))
		}
		clear(function[filesAt:tableCountAt]) // its files, and its lines
		clear(function[firstLineAt:][:4])
	}
	copy(values, kept)
	clear(table[word(table[unitsAt:]):word(table[valuesAt:])]) // the files' names
	return nil
}

// valueTableSize measures pairs of varints, up to a zero in place of any pair but the first.
func valueTableSize(table []byte) (size int) {
	for first := true; first || table[size] != 0; first = false {
		for range 2 {
			for table[size] >= 0x80 {
				size++
			}
			size++
		}
	}
	return size + 1
}
