package ssa

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/build/internal/flow"
	"github.com/stealthscan/stealthscan/wasm/build/internal/plaincall"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// shareLocals gives one index to locals that are never needed together, and first to those that are copies of each other.
func shareLocals(g *flow.Graph, types string, params int) {
	blocks := g.Blocks()
	a := allocator{types: types, params: params, clashes: make([]Set, len(types)), leader: make([]int, len(types))}
	for i := range types {
		a.clashes[i], a.leader[i] = NewSet(len(types)), i
	}
	a.findClashes(blocks)
	for _, b := range blocks {
		for i := range b.Code {
			if from, isCopy := copied(b.Code, i); isCopy {
				a.merge(from, int(b.Code[i].N))
			}
		}
	}
	var index []int64
	index, g.Locals = a.number(blocks)
	for _, b := range blocks {
		for i, in := range b.Code {
			if isLocal(in) {
				b.Code[i].N = index[a.find(int(in.N))]
			}
		}
	}
	dropNeedlessAssignments(blocks, params+len(g.Locals))
}

func isLocal(in w.Instr) bool { return w.LocalGet <= in.Op && in.Op <= w.LocalTee }

func assigns(in w.Instr) bool { return in.Op == w.LocalSet || in.Op == w.LocalTee }

// copied returns the local that instruction i assigns to another.
func copied(code []w.Instr, i int) (from int, isCopy bool) {
	if i == 0 || !assigns(code[i]) || code[i-1].Op != w.LocalGet && code[i-1].Op != w.LocalTee {
		return 0, false
	}
	return int(code[i-1].N), true
}

// eachLive calls visit for each instruction, backwards, with the locals that are read after it.
func eachLive(blocks []*flow.Block, count int, visit func(b *flow.Block, i int, live Set)) {
	atStart := map[*flow.Block]Set{}
	for _, b := range blocks {
		atStart[b] = NewSet(count)
	}
	live := NewSet(count)
	sweep := func(visit func(*flow.Block, int, Set)) (grew bool) {
		for _, b := range slices.Backward(blocks) {
			clear(live)
			for _, next := range b.Next {
				live.Add(atStart[next])
			}
			for i, in := range slices.Backward(b.Code) {
				if isLocal(in) {
					visit(b, i, live)
					live.Put(int(in.N), in.Op == w.LocalGet)
				}
			}
			grew = atStart[b].Add(live) || grew
		}
		return grew
	}
	for sweep(func(*flow.Block, int, Set) {}) {
	}
	sweep(visit)
}

func (s Set) each(visit func(n int)) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			visit(64*i + bits.TrailingZeros64(word))
		}
	}
}

type allocator struct {
	types   string
	params  int
	clashes []Set // by leader
	leader  []int // of merged locals, the lowest
}

func (a *allocator) clash(x, y int) {
	a.clashes[x].Put(y, true)
	a.clashes[y].Put(x, true)
}

func (a *allocator) findClashes(blocks []*flow.Block) {
	eachLive(blocks, len(a.types), func(b *flow.Block, i int, live Set) {
		if in := b.Code[i]; assigns(in) {
			from, isCopy := copied(b.Code, i)
			live.each(func(other int) {
				if other != int(in.N) && (!isCopy || other != from) {
					a.clash(int(in.N), other)
				}
			})
		}
	})
}

func (a *allocator) find(local int) int {
	for a.leader[local] != local {
		local = a.leader[local]
	}
	return local
}

func (a *allocator) merge(x, y int) {
	x, y = min(a.find(x), a.find(y)), max(a.find(x), a.find(y))
	if x == y || x == plaincall.SP || y < a.params || a.clashes[x].Has(y) {
		return
	}
	a.leader[y] = x
	a.clashes[y].each(func(other int) { a.clash(x, other) })
}

// number returns an index for each leader, and the types of the locals that follow the parameters.
func (a *allocator) number(blocks []*flow.Block) (index []int64, locals string) {
	slots, slotOf := a.types[:a.params], slices.Repeat([]int{-1}, len(a.types))
	for i := range a.params {
		slotOf[i] = i
	}
	taken := NewSet(len(a.types))
	for _, b := range blocks {
		for _, in := range b.Code {
			if !isLocal(in) || slotOf[a.find(int(in.N))] >= 0 {
				continue
			}
			local := a.find(int(in.N))
			clear(taken)
			a.clashes[local].each(func(other int) {
				if slot := slotOf[a.find(other)]; slot >= 0 {
					taken.Put(slot, true)
				}
			})
			slot := plaincall.SP + 1
			for slot < len(slots) && (taken.Has(slot) || slots[slot] != a.types[local]) {
				slot++
			}
			if slotOf[local] = slot; slot == len(slots) {
				slots += a.types[local:][:1]
			}
		}
	}
	// Locals of one type are declared together.
	for _, valueType := range []string{w.I64, w.I32, w.F64, w.F32} {
		locals += strings.Repeat(valueType, strings.Count(slots[a.params:], valueType))
	}
	index = make([]int64, len(a.types))
	for local, slot := range slotOf {
		if index[local] = int64(slot); slot >= a.params {
			valueType := slots[slot:][:1]
			index[local] = int64(a.params + strings.Index(locals, valueType) + strings.Count(slots[a.params:slot], valueType))
		}
	}
	return index, locals
}

// dropNeedlessAssignments removes those of a local to itself, and keeps on the operand stack what is only passed through a local.
func dropNeedlessAssignments(blocks []*flow.Block, count int) {
	for changed := true; changed; {
		changed = false
		for _, b := range blocks {
			kept := b.Code[:0]
			for _, in := range b.Code {
				last := len(kept) - 1
				sameLocal := last >= 0 && isLocal(in) && isLocal(kept[last]) && in.N == kept[last].N
				switch {
				case in.Op == w.Nop:
				case !sameLocal || (in.Op == w.LocalGet) != (kept[last].Op == w.LocalSet): // they handle two values
					kept = append(kept, in)
				case in.Op == w.LocalGet: // set, get
					kept[last].Op = w.LocalTee
				case in.Op == w.LocalTee: // get or tee, tee
				case kept[last].Op == w.LocalGet: // get, set
					kept = kept[:last]
				default: // tee, set
					kept[last].Op = w.LocalSet
				}
			}
			b.Code = kept
		}
		eachLive(blocks, count, func(b *flow.Block, i int, live Set) {
			if in := b.Code[i]; in.Op == w.LocalTee && !live.Has(int(in.N)) {
				b.Code[i], changed = w.I(w.Nop), true
			}
		})
	}
}
