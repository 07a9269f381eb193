package unstack

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/build/internal/ssa"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// written returns the part of f's frame that v may change without a pointer.
func (p *program) written(f *function, v *ssa.Value) span {
	switch s, inFrame := slotOf(v); {
	case inFrame && v.Op.IsStore():
		return s.span
	case v.Op == ssa.GoCall:
		return span{0, p.funcs[v.N].argSize}
	case v.Op == w.CallIndirect:
		return span{0, f.indirectArgs}
	}
	s, _ := blockOf(v, 0)
	return s
}

// forwardStores replaces a load by the stored value, where every path to it has stored one.
func (p *program) forwardStores(f *function) {
	var slots []slot // those that are loaded. Each gets a variable
	var variables []int64
	f.Each(func(v *ssa.Value) {
		if s, isPrivate := f.exposure.private(v); isPrivate && v.Op.IsLoad() && !slices.Contains(slots, s) {
			slots, variables = append(slots, s), append(variables, f.Variable(s.valueType))
		}
	})
	// step notes which variables v makes differ from their slots, and which it gives a value.
	step := func(v *ssa.Value, differs ssa.Set, assign func(i int, offset int64)) {
		written := p.written(f, v)
		if written.start == written.end {
			return
		}
		stored, isPrivate := f.exposure.private(v)
		for i, s := range slots {
			if written.overlaps(s.span) {
				known := isPrivate && v.Args[1].Type == s.valueType && (stored == s || s.valueType == w.I64 && stored.contains(s.span))
				if differs.Put(i, !known); known {
					assign(i, s.start-stored.start)
				}
			}
		}
	}
	atStart := map[*ssa.Block]ssa.Set{}
	for _, b := range f.Blocks {
		atStart[b] = ssa.NewSet(len(slots))
	}
	for i := range slots {
		atStart[f.Blocks[0]].Put(i, true)
	}
	for grew := true; grew; {
		grew = false
		for _, b := range f.Blocks {
			differs := slices.Clone(atStart[b])
			for _, v := range b.Values {
				step(v, differs, func(int, int64) {})
			}
			for _, next := range b.Next {
				grew = atStart[next].Add(differs) || grew
			}
		}
	}
	for _, b := range f.Blocks {
		var values builder
		for _, v := range b.Values {
			if s, isPrivate := f.exposure.private(v); isPrivate && v.Op.IsLoad() {
				if i := slices.Index(slots, s); !atStart[b].Has(i) {
					v.Replace(values.asLoaded(v, values.add(&ssa.Value{Op: w.LocalGet, N: variables[i], Type: s.valueType})))
					continue
				}
			}
			values.add(v)
			step(v, atStart[b], func(i int, offset int64) {
				part := v.Args[1]
				if offset > 0 {
					part = values.add(ssa.New(w.I64ShrU, 0, part, ssa.Const(w.I64, 8*offset)))
				}
				values.add(ssa.New(w.LocalSet, variables[i], part))
			})
		}
		b.Values = values
	}
	f.Simplify()
}

type builder []*ssa.Value

func (b *builder) add(v *ssa.Value) *ssa.Value {
	*b = append(*b, v)
	return v
}

var signExtensions = map[w.Op]w.Op{
	w.I64Load8S: w.I64Extend8S, w.I64Load16S: w.I64Extend16S, w.I64Load32S: w.I64Extend32S, w.I32Load8S: w.I64Extend8S, w.I32Load16S: w.I64Extend16S,
}

// asLoaded cuts and extends a stored value as load would.
func (b *builder) asLoaded(load, stored *ssa.Value) *ssa.Value {
	if extension, isSigned := signExtensions[load.Op]; isSigned {
		stored = b.add(ssa.New(extension, 0, stored))
	} else if size := load.Op.AccessSize(); size < 8 && stored.Type == w.I64 {
		stored = b.add(ssa.New(w.I64And, 0, stored, ssa.Const(w.I64, 1<<(8*size)-1)))
	}
	if load.Type == w.I32 {
		return b.add(ssa.New(w.I32WrapI64, 0, stored))
	}
	return stored
}

// dropStores removes those that nothing reads. It keeps any that zeroes a variable, which may be wiping a key.
func (p *program) dropStores(f *function) {
	size := int(f.Frame + f.argSize)
	put := func(live ssa.Set, s span, in bool) {
		for at := int(s.start); at < min(int(s.end), size); at++ {
			live.Put(at, in)
		}
	}
	passed := slices.Concat(f.params, f.results)
	isPassed := func(s slot) bool { return slices.Contains(passed, slot{s.shifted(-f.Frame), s.valueType}) }
	// step goes back over v, and says whether it is needed.
	step := func(v *ssa.Value, live ssa.Set) (needed bool) {
		switch s, inFrame := slotOf(v); {
		case inFrame && v.Op.IsLoad():
			put(live, s.span, true)
		case inFrame:
			_, isPrivate := f.exposure.private(v)
			needed = !isPrivate || !v.Direct && v.Args[1].IsConst() && v.Args[1].N == 0 && !isPassed(s)
			for at := int(s.start); at < int(s.end); at++ {
				needed = needed || at >= size || live.Has(at)
			}
			put(live, s.span, false)
			return needed
		case v.Op == ssa.GoCall:
			put(live, p.written(f, v), false)
			for _, s := range p.funcs[v.N].reads {
				put(live, s, true)
			}
		case v.Op == w.CallIndirect:
			put(live, p.written(f, v), true)
		case v.Op == w.Return:
			put(live, span{f.Frame, int64(size)}, true)
			for _, s := range passed {
				put(live, s.shifted(f.Frame), false)
			}
		default:
			written, _ := blockOf(v, 0)
			read, _ := blockOf(v, 1)
			put(live, written, false)
			put(live, read, true)
		}
		return true
	}
	atEnd := map[*ssa.Block]ssa.Set{}
	for _, b := range f.Blocks {
		atEnd[b] = ssa.NewSet(size)
	}
	for grew := true; grew; {
		grew = false
		for _, b := range slices.Backward(f.Blocks) {
			live := slices.Clone(atEnd[b])
			for _, v := range slices.Backward(b.Values) {
				step(v, live)
			}
			for _, prev := range b.Prev {
				grew = atEnd[prev].Add(live) || grew
			}
		}
	}
	for _, b := range f.Blocks {
		slices.Reverse(b.Values)
		b.Values = slices.DeleteFunc(b.Values, func(v *ssa.Value) bool { return !step(v, atEnd[b]) })
		slices.Reverse(b.Values)
	}
	f.Simplify()
}
