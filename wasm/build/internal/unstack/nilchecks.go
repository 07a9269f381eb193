package unstack

import (
	"maps"

	"github.com/stealthscan/stealthscan/wasm/build/internal/ssa"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// dropNilChecks removes the checks of pointers that have passed one, or that no caller gives as nil.
// check is the function that a failed check calls, and allocate is one that returns a new pointer.
func (p *program) dropNilChecks(check, allocate int64) {
	mayBeNil := map[*ssa.Value]bool{} // of parameters
	p.each(func(_ int64, f *function) {
		for _, param := range f.Params {
			mayBeNil[param] = f.fixed
		}
	})
	isNotNil := func(v *ssa.Value) bool {
		switch v.Op {
		case ssa.Param:
			return !mayBeNil[v]
		case ssa.Result:
			return v.Args[0].N == allocate
		case w.I64Add: // a field or an element, for which Go has made its own check
			by := v.Args[1]
			return by.IsConst() && by.N > 0 || by.Op == w.I64Mul || by.Op == w.I64Shl
		}
		return v.IsAddress() || v.IsConst() && v.N != 0
	}
	for grew := true; grew; {
		grew = false
		p.each(func(_ int64, f *function) {
			f.eachWithChecked(check, func(v *ssa.Value, checked map[*ssa.Value]bool) {
				for i, arg := range v.Args {
					if v.Op == ssa.GoCall && !checked[arg] && !isNotNil(arg) {
						param := p.funcs[v.N].Params[i]
						grew, mayBeNil[param] = grew || !mayBeNil[param], true
					}
				}
			})
		})
	}
	p.each(func(_ int64, f *function) {
		f.eachWithChecked(check, func(v *ssa.Value, checked map[*ssa.Value]bool) {
			if pointer := checkedBy(v, check); pointer != nil && (checked[pointer] || isNotNil(pointer)) {
				v.Replace(v.Args[0])
			}
		})
		f.Simplify()
	})
}

func checkedBy(v *ssa.Value, check int64) *ssa.Value {
	if v.Op == ssa.Trap && v.N == check && v.Args[0].Op == w.I64Eqz {
		return v.Args[0].Args[0]
	}
	return nil
}

// eachWithChecked visits the values, with the pointers that every path so far has found not to be nil.
func (f *function) eachWithChecked(check int64, visit func(v *ssa.Value, checked map[*ssa.Value]bool)) {
	atEnd := map[*ssa.Block]map[*ssa.Value]bool{}
	for _, b := range f.Blocks {
		checked, first := map[*ssa.Value]bool{}, true
		for _, prev := range b.Prev {
			// A block that closes a loop comes later, and can only have checked more.
			if earlier := atEnd[prev]; earlier != nil && first {
				checked, first = maps.Clone(earlier), false
			} else if earlier != nil {
				maps.DeleteFunc(checked, func(v *ssa.Value, _ bool) bool { return !earlier[v] })
			}
		}
		if len(b.Prev) == 1 {
			if prev := b.Prev[0]; prev.Cond != nil && prev.Cond.Op == w.I64Eqz && prev.Next[1] == b {
				checked[prev.Cond.Args[0]] = true
			}
		}
		for _, v := range b.Values {
			pointer := checkedBy(v, check)
			if visit(v, checked); pointer != nil {
				checked[pointer] = true
			}
		}
		atEnd[b] = checked
	}
}
