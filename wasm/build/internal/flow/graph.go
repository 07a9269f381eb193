// Package flow gives functions structured control flow. Go compiles each to a loop around one br_table, through
// which every jump goes. Read recovers the graph of those jumps, and Write nests it as blocks, loops and ifs.
package flow

import (
	"slices"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Block is code that runs from its start to its end.
type Block struct {
	Code []w.Instr
	// Next is empty if Code ends by returning or trapping. If there are two,
	// Code leaves a condition, and the first is taken unless that is zero.
	Next []*Block
}

// Graph is a function's code.
type Graph struct {
	Locals string
	Entry  *Block
}

// Blocks lists those that can be reached, in reverse postorder: only the jumps that close a loop go backwards.
func (g *Graph) Blocks() []*Block {
	var order []*Block
	seen := map[*Block]bool{}
	var visit func(b *Block)
	visit = func(b *Block) {
		if seen[b] {
			return
		}
		seen[b] = true
		for _, next := range slices.Backward(b.Next) {
			visit(next)
		}
		order = append(order, b)
	}
	visit(g.Entry)
	slices.Reverse(order)
	return order
}

// Tidy sends jumps past empty blocks, and joins the blocks that always run together.
func (g *Graph) Tidy() {
	blocks := g.Blocks()
	for _, b := range slices.Backward(blocks) {
		for i := range b.Next {
			// The count ends a loop that is all empty.
			for hops := 0; len(b.Next[i].Code) == 0 && hops < len(blocks); hops++ {
				b.Next[i] = b.Next[i].Next[0]
			}
		}
		if len(b.Next) == 2 && b.Next[0] == b.Next[1] {
			b.Code, b.Next = append(b.Code, w.I(w.Drop)), b.Next[:1]
		}
	}
	blocks = g.Blocks()
	arrivals := map[*Block]int{g.Entry: 1}
	for _, b := range blocks {
		for _, next := range b.Next {
			arrivals[next]++
		}
	}
	for _, b := range blocks {
		for len(b.Next) == 1 && arrivals[b.Next[0]] == 1 {
			joined := b.Next[0]
			b.Code, b.Next = append(b.Code, joined.Code...), joined.Next
			joined.Next = nil
		}
	}
}
