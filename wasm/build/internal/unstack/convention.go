package unstack

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/wasm/build/internal/ssa"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// chooseConvention decides which slots of f's arguments become parameters and results, and notes what else of them it reads.
// A slot qualifies if no pointer reaches it and it is only ever used whole.
func (f *function) chooseConvention() {
	type usage struct{ loaded, stored, asVariable bool }
	usages := map[slot]usage{}
	var shared, read []span
	f.Each(func(v *ssa.Value) {
		if s, inFrame := slotOf(v); inFrame && s.start >= f.Frame {
			u := usages[s]
			usages[s] = usage{u.loaded || v.Op.IsLoad(), u.stored || v.Op.IsStore(), u.asVariable || !v.Direct}
			if _, isPrivate := f.exposure.private(v); !isPrivate {
				shared = append(shared, s.span)
			}
		}
		for i := range v.Args {
			if s, inFrame := blockOf(v, i); inFrame && s.start >= f.Frame {
				if shared = append(shared, s); i == 1 {
					read = append(read, s)
				}
			}
		}
	})
	for s, u := range usages {
		qualifies := !f.fixed && !slices.ContainsFunc(shared, s.overlaps)
		for other := range usages {
			qualifies = qualifies && (other == s || !other.overlaps(s.span))
		}
		switch own := (slot{s.shifted(-f.Frame), s.valueType}); {
		case qualifies && !u.loaded:
			f.results = append(f.results, own)
		case qualifies && !u.asVariable: // a result that is read back is a variable, so this is an argument
			f.params = append(f.params, own)
		case u.loaded:
			read = append(read, s.span)
		}
	}
	if f.exposure.all {
		read = append(read, span{0, f.argSize}.shifted(f.Frame))
	} else if f.exposure.args != nowhere {
		read = append(read, span{f.exposure.args, f.Frame + f.argSize})
	}
	for _, s := range read {
		f.reads = append(f.reads, s.shifted(-f.Frame))
	}
	byStart := func(a, b slot) int { return cmp.Compare(a.start, b.start) }
	slices.SortFunc(f.params, byStart)
	slices.SortFunc(f.results, byStart)
}

// adoptConventions passes values as chosen. Both sides of a call still keep them in their slots, until those loads and stores are removed.
func (p *program) adoptConventions(f *function) {
	var start []*ssa.Value
	for _, s := range f.params {
		param := &ssa.Value{Op: ssa.Param, Type: s.valueType, Bits: s.bits()}
		f.Params, start = append(f.Params, param), append(start, s.access(f.Frame, param))
	}
	for _, s := range f.results {
		f.Results += s.valueType
	}
	for _, b := range f.Blocks {
		values := start
		pass := func(v *ssa.Value, slots []slot, base int64) {
			for _, s := range slots {
				v.Args = append(v.Args, s.access(base))
			}
			values = append(append(values, v.Args...), v)
		}
		for _, v := range b.Values {
			switch v.Op {
			case w.Return:
				pass(v, f.results, f.Frame)
			case ssa.GoCall:
				callee := p.funcs[v.N]
				pass(v, callee.params, 0)
				var stores []*ssa.Value
				for i, s := range callee.results {
					result := &ssa.Value{Op: ssa.Result, N: int64(i), Args: []*ssa.Value{v}, Type: s.valueType, Bits: s.bits()}
					values, stores = append(values, result), append(stores, s.access(0, result))
				}
				values = append(values, stores...)
			default:
				values = append(values, v)
			}
		}
		b.Values, start = values, nil
	}
}

// trimSignatures drops the parameters that are unused or always the same constant, and the results that no caller uses.
func (p *program) trimSignatures() (changed bool) {
	type site struct {
		caller *function
		call   *ssa.Value
	}
	sites, results := map[int64][]site{}, map[int64][]*ssa.Value{}
	p.each(func(_ int64, f *function) {
		f.Each(func(v *ssa.Value) {
			switch v.Op {
			case ssa.GoCall:
				sites[v.N] = append(sites[v.N], site{f, v})
			case ssa.Result:
				results[v.Args[0].N] = append(results[v.Args[0].N], v)
			}
		})
	})
	stale := map[*function]bool{}
	p.each(func(index int64, f *function) {
		for i := len(f.Params) - 1; i >= 0 && len(sites[index]) > 0; i-- {
			first := sites[index][0].call.Args[i]
			varies := slices.ContainsFunc(sites[index], func(s site) bool { return !s.call.Args[i].IsConst() || s.call.Args[i].N != first.N })
			if varies && f.Params[i].Used() {
				continue
			}
			if !varies {
				f.Params[i].Replace(first)
			}
			f.Params, stale[f] = slices.Delete(f.Params, i, i+1), true
			for _, s := range sites[index] {
				s.call.Args, stale[s.caller] = slices.Delete(s.call.Args, i, i+1), true
			}
		}
		for i := len(f.Results) - 1; i >= 0; i-- {
			if !slices.ContainsFunc(results[index], func(v *ssa.Value) bool { return v.N == int64(i) }) {
				f.dropResult(i, results[index])
				stale[f] = true
			}
		}
	})
	for f := range stale {
		f.Simplify()
	}
	return len(stale) > 0
}

func (f *function) dropResult(i int, others []*ssa.Value) {
	f.Results = f.Results[:i] + f.Results[i+1:]
	f.Each(func(v *ssa.Value) {
		if v.Op == w.Return {
			v.Args = slices.Delete(v.Args, i, i+1)
		}
	})
	for _, v := range others {
		if v.N > int64(i) {
			v.N--
		}
	}
}
