package link

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// Section ids, from the WebAssembly specification.
const (
	customSection   = 0
	typeSection     = 1
	importSection   = 2
	functionSection = 3
	memorySection   = 5
	exportSection   = 7
	codeSection     = 10
	dataSection     = 11

	functionNames = 1 // a subsection of the custom section "name"
)

const header = "\x00asm\x01\x00\x00\x00"

var errMalformed = errors.New("the input is not a WebAssembly module as Go's linker writes them")

// module is a WebAssembly file, parsed only as far as linking needs.
type module struct {
	sections [][]byte // by id, without custom sections. Go writes them in the order of their ids
	imported int      // functions, which are numbered before the module's own
	bodies   [][]byte
	names    map[int]string
}

func newModule() *module {
	m := &module{sections: make([][]byte, dataSection+1), names: map[int]string{}}
	m.sections[typeSection], m.sections[functionSection] = []byte{0}, []byte{0}
	return m
}

func parse(file []byte) (*module, error) {
	rest, ok := bytes.CutPrefix(file, []byte(header))
	m := newModule()
	r := reader{rest, &ok}
	for r.more() {
		id, section := r.number(), r.sized()
		if id >= len(m.sections) {
			return nil, errMalformed
		}
		if id != customSection {
			m.sections[id] = section.data
		}
		switch id {
		case customSection:
			m.readNames(section)
		case typeSection, functionSection:
			section.number() // push relies on this count
		case importSection:
			for n := section.number(); n > 0 && ok; n-- {
				section.sized()
				section.sized()
				if isFunction := section.number() == 0; !isFunction {
					return nil, errMalformed
				}
				section.number()
				m.imported++
			}
		case codeSection:
			for n := section.number(); n > 0 && ok; n-- {
				m.bodies = append(m.bodies, section.sized().data)
			}
		}
	}
	if !ok {
		return nil, errMalformed
	}
	return m, nil
}

func (m *module) readNames(section *reader) {
	if string(section.sized().data) != "name" {
		return
	}
	for section.more() {
		if id, names := section.number(), section.sized(); id == functionNames {
			for names.number(); names.more(); {
				index := names.number()
				m.names[index] = string(names.sized().data)
			}
		}
	}
}

// push adds an entry to a section that is a vector, and returns its index.
func (m *module) push(id int, entry []byte) int {
	count, size := binary.Uvarint(m.sections[id])
	m.sections[id] = append(append(number(nil, int(count)+1), m.sections[id][size:]...), entry...)
	return int(count)
}

func (m *module) encode(keepNames bool) []byte {
	code := number(nil, len(m.bodies))
	for _, body := range m.bodies {
		code = sized(code, body)
	}
	m.sections[codeSection] = code

	file := []byte(header)
	for id, section := range m.sections {
		if section != nil {
			file = sized(append(file, byte(id)), section)
		}
	}
	if !keepNames {
		return file
	}
	names := number(nil, len(m.names))
	for index := range m.imported + len(m.bodies) {
		if name, ok := m.names[index]; ok {
			names = sized(number(names, index), []byte(name))
		}
	}
	return sized(append(file, customSection), sized(append(sized(nil, []byte("name")), functionNames), names))
}

func number(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func sized(out, data []byte) []byte { return append(number(out, len(data)), data...) }

// reader clears ok, which it shares with the readers of its parts, at the first fault.
type reader struct {
	data []byte
	ok   *bool
}

func (r *reader) more() bool { return *r.ok && len(r.data) > 0 }

func (r *reader) number() int {
	n, size := binary.Uvarint(r.data)
	if size <= 0 || n >= 1<<31 {
		*r.ok = false
		return 0
	}
	r.data = r.data[size:]
	return int(n)
}

func (r *reader) sized() *reader {
	n := r.number()
	if n > len(r.data) {
		*r.ok, n = false, 0
	}
	part := &reader{r.data[:n:n], r.ok}
	r.data = r.data[n:]
	return part
}
