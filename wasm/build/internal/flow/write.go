package flow

import (
	"fmt"
	"slices"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Write makes each graph the body of its function.
func Write(m *w.Module, graphs map[*w.Func]*Graph) error {
	for _, f := range m.Funcs {
		if g := graphs[f]; g != nil {
			if err := write(f, g); err != nil {
				return err
			}
		}
	}
	return nil
}

// write follows Ramsey's "Beyond Relooper" (2022). A block is nested in the one that dominates it.
func write(f *w.Func, g *Graph) error {
	blocks := g.Blocks()
	nodes := map[*Block]*node{}
	for i, b := range blocks {
		nodes[b] = &node{code: b.Code, order: i}
	}
	for _, b := range blocks {
		from := nodes[b]
		for _, next := range b.Next {
			if !from.link(nodes[next]) {
				return fmt.Errorf("flow: %s has a loop with two ways in. Write it without goto", f.Name)
			}
		}
	}
	for _, b := range blocks {
		if n := nodes[b]; n.arrivals > 1 {
			n.dominator.joins = append(n.dominator.joins, n)
		}
	}
	code := resolve(nodes[g.Entry].tree(nil).items)
	switch last := len(code) - 1; {
	case code[last].Op == w.Return:
		code = code[:last]
	case code[last].Op == w.End && f.Results != "":
		code = append(code, w.I(w.Unreachable))
	}
	f.Body = w.Code{Locals: g.Locals, Instrs: append(code, w.I(w.End))}.Encode()
	return nil
}

type node struct {
	code      []w.Instr
	next      []*node
	order     int
	dominator *node
	arrivals  int // by forward jumps
	isLoop    bool
	joins     []*node // those that it dominates, and that have several arrivals
}

// link must be called in order. It says whether the graph is still reducible.
func (n *node) link(to *node) bool {
	n.next = append(n.next, to)
	if to.order <= n.order {
		to.isLoop = true
		return commonDominator(n, to) == to
	}
	if to.arrivals++; to.dominator == nil {
		to.dominator = n
	}
	to.dominator = commonDominator(n, to.dominator)
	return true
}

func commonDominator(a, b *node) *node {
	for a != b {
		if a.order < b.order {
			a, b = b, a
		}
		a = a.dominator
	}
	return a
}

// An item is an instruction whose depth is not yet known. A branch goes to its label, as does one that names a block, loop or if.
type item struct {
	w.Instr
	label *node
}

// A piece is nested code. It is written knowing what runs after it, and falls through to that if it can.
type piece struct {
	items        []item
	fallsThrough bool
}

func mark(op w.Op, label *node) []item { return []item{{w.I(op, w.EmptyBlock), label}} }

func (n *node) tree(after *node) piece {
	p := n.within(n.joins, after)
	if n.isLoop {
		p.items = slices.Concat(mark(w.Loop, n), p.items, mark(w.End, nil))
	}
	return p
}

func (n *node) within(joins []*node, after *node) piece {
	if last := len(joins) - 1; last >= 0 {
		p := joins[last].tree(after)
		p.items = slices.Concat(mark(w.Block, joins[last]), n.within(joins[:last], joins[last]).items, mark(w.End, nil), p.items)
		return p
	}
	var items []item
	for _, in := range n.code {
		items = append(items, item{Instr: in})
	}
	switch len(n.next) {
	case 0:
		return piece{items, false}
	case 1:
		return n.jump(n.next[0], after).behind(items)
	}
	return n.choose(items, after)
}

func (p piece) behind(items ...[]item) piece {
	return piece{append(slices.Concat(items...), p.items...), p.fallsThrough}
}

func (n *node) holds(to *node) bool { return to.order > n.order && to.arrivals == 1 }

func (n *node) jump(to, after *node) piece {
	switch {
	case n.holds(to):
		return to.tree(after)
	case to == after:
		return piece{nil, true}
	}
	return piece{mark(w.Br, to), false}
}

// choose takes the shortest form for a condition, which ends test.
func (n *node) choose(test []item, after *node) piece {
	ways := [2]piece{n.jump(n.next[0], after), n.jump(n.next[1], after)}
	when := func(way int) []item {
		if way == 0 {
			return test
		}
		return negate(test)
	}
	for way, to := range n.next {
		if !n.holds(to) && to != after {
			return ways[1-way].behind(when(way), mark(w.BrIf, to))
		}
	}
	for way, to := range n.next {
		if to == after {
			return piece{slices.Concat(when(1-way), mark(w.If, after), ways[1-way].items, mark(w.End, nil)), true}
		}
	}
	shorter := 0
	if len(ways[1].items) < len(ways[0].items) {
		shorter = 1
	}
	for _, way := range []int{shorter, 1 - shorter} {
		if !ways[way].fallsThrough {
			return ways[1-way].behind(when(way), mark(w.If, nil), ways[way].items, mark(w.End, nil))
		}
	}
	return piece{slices.Concat(test, mark(w.If, after), ways[0].items, mark(w.Else, nil), ways[1].items, mark(w.End, nil)), true}
}

func negate(test []item) []item {
	last := len(test) - 1
	if test[last].Op == w.I32Eqz {
		return test[:last]
	}
	if opposite, known := test[last].Op.Opposite(); known {
		return append(test[:last:last], item{Instr: w.I(opposite)})
	}
	return append(slices.Clip(test), item{Instr: w.I(w.I32Eqz)})
}

// resolve sends each branch to the nearest construct with its label, and leaves out the blocks that none goes to.
func resolve(items []item) (code []w.Instr) {
	var open []int
	target, used := make([]int, len(items)), make([]bool, len(items))
	for i, it := range items {
		switch it.Op {
		case w.Block, w.Loop, w.If:
			open, used[i] = append(open, i), it.Op != w.Block
		case w.End:
			target[i], open = open[len(open)-1], open[:len(open)-1]
		case w.Br, w.BrIf:
			at := len(open) - 1
			for items[open[at]].label != it.label {
				at--
			}
			target[i], used[open[at]] = open[at], true
		}
	}
	for i, it := range items {
		switch it.Op {
		case w.Block, w.Loop, w.If:
			if !used[i] {
				continue
			}
			open = append(open, i)
		case w.End:
			if !used[target[i]] {
				continue
			}
			open = open[:len(open)-1]
		case w.Br, w.BrIf:
			it.N = int64(len(open) - 1 - slices.Index(open, target[i]))
		}
		code = append(code, it.Instr)
	}
	return code
}
