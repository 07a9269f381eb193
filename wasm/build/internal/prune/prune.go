// Package prune removes the functions that a module cannot reach.
package prune

import (
	"encoding/binary"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Reach is what a module can call.
type Reach struct {
	// Funcs are in the order of their finding, which starts from the exports.
	Funcs []*w.Func
	// From says what first led to a function. It is nil for an export, or an address in data.
	From map[*w.Func]*w.Func

	addressed map[*w.Func]bool
}

// Find follows calls from the exports and the wanted functions. Any constant or word of data that could be a function's address counts as a call.
func Find(m *w.Module, wanted ...*w.Func) (Reach, error) {
	r := Reach{From: map[*w.Func]*w.Func{}, addressed: map[*w.Func]bool{}}
	for _, export := range m.Exports {
		r.add(export.Func, nil)
	}
	for _, f := range wanted {
		r.add(f, nil)
	}
	done, err := r.follow(m, 0)
	if err != nil {
		return Reach{}, err
	}
	for memory := m.Memory(); len(memory) > 0; memory = memory[min(8, len(memory)):] {
		var word [8]byte
		copy(word[:], memory)
		r.addAddress(m, int64(binary.LittleEndian.Uint64(word[:])), nil)
	}
	_, err = r.follow(m, done)
	return r, err
}

func (r *Reach) follow(m *w.Module, done int) (int, error) {
	for ; done < len(r.Funcs); done++ {
		f := r.Funcs[done]
		if f.Import != nil {
			continue
		}
		code, err := f.Decode()
		if err != nil {
			return 0, err
		}
		for _, in := range code.Instrs {
			switch in.Op {
			case w.Call:
				r.add(m.Funcs[in.N], f)
			case w.I64Const:
				r.addAddress(m, in.N, f)
			}
		}
	}
	return done, nil
}

func (r *Reach) add(f, from *w.Func) {
	if _, known := r.From[f]; !known {
		r.Funcs, r.From[f] = append(r.Funcs, f), from
	}
}

func (r *Reach) addAddress(m *w.Module, address int64, from *w.Func) {
	if f := m.AtAddress(address); f != nil {
		r.addressed[f] = true
		r.add(f, from)
	}
}

// Funcs removes what Find does not find. The table keeps only the functions whose address is known, each in its place.
func Funcs(m *w.Module, wanted ...*w.Func) error {
	r, err := Find(m, wanted...)
	if err != nil {
		return err
	}
	var kept []*w.Func
	renumbered := make([]int64, len(m.Funcs))
	for i, f := range m.Funcs {
		if _, live := r.From[f]; live {
			renumbered[i], kept = int64(len(kept)), append(kept, f)
		}
	}
	for _, f := range kept {
		if f.Import != nil {
			continue
		}
		code, _ := f.Decode() // as Find has
		for i := range code.Instrs {
			if in := &code.Instrs[i]; in.Op == w.Call {
				in.N = renumbered[in.N]
			}
		}
		f.Body = code.Encode()
	}
	for i, f := range m.Table {
		if !r.addressed[f] {
			m.Table[i] = nil
		}
	}
	m.Funcs = kept
	return nil
}
