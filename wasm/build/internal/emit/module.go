package emit

// SideModule returns a module that exports some functions, and imports its memory as main.memory.
func SideModule(exports []*Func) []byte {
	var funcs []*Func
	index := map[*Func]int{}
	var add func(f *Func)
	add = func(f *Func) {
		if _, done := index[f]; !done {
			index[f], funcs = len(funcs), append(funcs, f)
			for _, callee := range f.Callees() {
				add(callee)
			}
		}
	}
	for _, f := range exports {
		add(f)
	}

	const typeSection, importSection, functionSection, exportSection, codeSection = 1, 2, 3, 7, 10
	const function, memory, noMaximum = 0, 2, 0
	file := []byte("\x00asm\x01\x00\x00\x00")
	section := func(id byte, of []*Func, entry func(f *Func) []byte) {
		entries := unsigned(nil, len(of))
		for _, f := range of {
			entries = append(entries, entry(f)...)
		}
		file = sized(append(file, id), entries)
	}
	section(typeSection, funcs, (*Func).Type)
	file = sized(append(file, importSection), append(sized(sized([]byte{1}, []byte("main")), []byte("memory")), memory, noMaximum, 0))
	section(functionSection, funcs, func(f *Func) []byte { return unsigned(nil, index[f]) })
	section(exportSection, exports, func(f *Func) []byte { return unsigned(append(sized(nil, []byte(f.Name)), function), index[f]) })
	section(codeSection, funcs, func(f *Func) []byte { return sized(nil, f.Body(index)) })
	return file
}

// CustomSection returns a section that can be appended to any module. Engines do not look inside it.
func CustomSection(name string, contents []byte) []byte {
	return sized([]byte{0}, append(sized(nil, []byte(name)), contents...))
}

func sized(out, data []byte) []byte { return append(unsigned(out, len(data)), data...) }
