package ssa

import (
	"slices"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Simplify removes variables, applies the rules until none fits, and drops what nothing needs.
func (f *Func) Simplify() {
	if f.variables != "" {
		f.removeVariables()
	}
	for changed := true; changed; {
		changed = false
		f.Each(func(v *Value) {
			for v.Op != same {
				for i, arg := range v.Args {
					v.Args[i] = arg.actual()
				}
				if !v.rewrite() {
					return
				}
				changed = true
			}
		})
		for _, b := range f.Blocks {
			changed = b.simplifyCond() || changed
		}
		f.dropUnreachable()
	}
	f.dropUnused()
}

func (b *Block) simplifyCond() (changed bool) {
	if b.Cond == nil {
		return false
	}
	for b.Cond = b.Cond.actual(); b.Cond.Op == w.I32Eqz; b.Cond = b.Cond.Args[0].actual() {
		slices.Reverse(b.Next)
	}
	if !b.Cond.IsConst() {
		return false
	}
	if b.Cond.N == 0 {
		b.dropEdge(0)
	} else {
		b.dropEdge(1)
	}
	return true
}

// dropUnreachable relies on the order: a block that no earlier one leads to is out of reach.
func (f *Func) dropUnreachable() {
	reached := map[*Block]bool{f.Blocks[0]: true}
	f.Blocks = slices.DeleteFunc(f.Blocks, func(b *Block) bool {
		for !reached[b] && len(b.Next) > 0 {
			b.dropEdge(0)
		}
		for _, next := range b.Next {
			reached[next] = true
		}
		return !reached[b]
	})
}

// dropUnused also counts uses.
func (f *Func) dropUnused() {
	for _, param := range f.Params {
		param.uses = 0
	}
	f.Each(func(v *Value) { v.uses = 0 })
	var use func(v *Value)
	useArgs := func(v *Value) {
		for _, arg := range v.Args {
			use(arg)
		}
	}
	use = func(v *Value) {
		if v.uses++; v.uses == 1 && !v.hasEffect() {
			useArgs(v)
		}
	}
	for _, b := range f.Blocks {
		for _, v := range b.Values {
			if v.hasEffect() {
				useArgs(v)
			}
		}
		if b.Cond != nil {
			use(b.Cond)
		}
	}
	unused := func(v *Value) bool { return v.uses == 0 && !v.hasEffect() }
	for _, b := range f.Blocks {
		b.Phis, b.Values = slices.DeleteFunc(b.Phis, unused), slices.DeleteFunc(b.Values, unused)
	}
}

// FoldTraps turns each branch to a bare panic into a Trap, and joins the blocks that then always run together.
// It must come after all that looks at what calls read.
func (f *Func) FoldTraps(needsNothing func(callee int64) bool) {
	for _, b := range f.Blocks {
		for way, to := range b.Next {
			if b.Cond == nil || len(to.Values) != 2 || to.Values[0].Op != GoCall || to.Values[1].Op != w.Unreachable || !needsNothing(to.Values[0].N) {
				continue
			}
			cond := b.Cond
			if way == 1 {
				cond = New(w.I32Eqz, 0, cond)
				b.Values = append(b.Values, cond)
			}
			b.Values = append(b.Values, &Value{Op: Trap, N: to.Values[0].N, Args: []*Value{cond}})
			b.dropEdge(way)
			break
		}
	}
	f.Simplify()
	for _, b := range f.Blocks {
		for len(b.Next) == 1 && len(b.Next[0].Prev) == 1 {
			joined := b.Next[0]
			b.Values, b.Cond, b.Next, joined.Next = append(b.Values, joined.Values...), joined.Cond, joined.Next, nil
			for _, next := range b.Next {
				next.Prev[slices.Index(next.Prev, joined)] = b
			}
		}
	}
	f.dropUnreachable()
}
