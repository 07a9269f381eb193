package flow

import (
	"errors"
	"fmt"

	"github.com/stealthscan/stealthscan/wasm/build/internal/plaincall"
	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Read returns the graphs of the functions that package plaincall has rewritten, which are the keys of frames.
// A block ends at a call that never returns.
func Read(m *w.Module, frames map[*w.Func]int64) (map[*w.Func]*Graph, error) {
	graphs, calls := map[*w.Func]*Graph{}, map[*Block]*w.Func{}
	for _, f := range m.Funcs {
		if _, rewritten := frames[f]; !rewritten {
			continue
		}
		code, err := f.Decode()
		if err != nil {
			return nil, err
		}
		graphs[f] = &Graph{Locals: code.Locals, Entry: new(Block)}
		r := reader{module: m, frames: frames, calls: calls, current: graphs[f].Entry}
		if err := r.read(code.Instrs); err != nil {
			return nil, fmt.Errorf("flow: %s %w", f.Name, err)
		}
	}
	// Go lets the code after a panic run on into whatever it has put next.
	returns := findReturning(m, graphs, calls)
	for b, callee := range calls {
		if !returns[callee] {
			b.Code, b.Next = append(b.Code, w.I(w.Unreachable)), nil
		}
	}
	for _, g := range graphs {
		g.Tidy()
	}
	return graphs, nil
}

// findReturning finds the functions with a path to a return, on which every call can return too.
func findReturning(m *w.Module, graphs map[*w.Func]*Graph, calls map[*Block]*w.Func) map[*w.Func]bool {
	returns, seen := map[*w.Func]bool{}, map[*Block]bool{}
	waiting := map[*w.Func][]func(){}
	var visit func(f *w.Func, b *Block)
	visit = func(f *w.Func, b *Block) {
		if callee := calls[b]; callee != nil && !returns[callee] {
			waiting[callee] = append(waiting[callee], func() { visit(f, b) })
			return
		}
		if seen[b] || returns[f] {
			return
		}
		seen[b] = true
		if len(b.Next) == 0 && b.Code[len(b.Code)-1].Op == w.Return {
			returns[f] = true
			for _, resume := range waiting[f] {
				resume()
			}
		}
		for _, next := range b.Next {
			visit(f, next)
		}
	}
	for _, f := range m.Funcs {
		if g := graphs[f]; g != nil {
			visit(f, g.Entry)
		}
	}
	return returns
}

var errShape = errors.New("jumps in a way that compiled Go does not. Keep the core from reaching it, or teach this pass")

type reader struct {
	module  *w.Module
	frames  map[*w.Func]int64
	calls   map[*Block]*w.Func // of the blocks that end with a direct call
	current *Block

	places   []int    // the br_table: a segment for each value of plaincall.Place
	segments []*Block // one starts after the end of each block around the br_table
	started  int
	joins    []*Block // what follows each open if
}

func (r *reader) read(code []w.Instr) error {
	r.current.Code, code = code[:plaincall.PrologueSize:plaincall.PrologueSize], code[plaincall.PrologueSize:]
	loops := code[0].Op == w.Loop
	if loops {
		code = code[1:]
	}
	for ; code[0].Op == w.Block; code = code[1:] {
		r.segments = append(r.segments, new(Block))
	}
	if len(r.segments) > 0 {
		if len(code) < 3 || !isPlace(code[0], w.LocalGet) || code[1].Op != w.BrTable || code[1].Depths[0] != 0 || code[2].Op != w.End {
			return errShape
		}
		r.places, code = code[1].Depths, code[2:]
	}
	for ; len(code) > 0; code = code[1:] {
		switch in := code[0]; in.Op {
		case w.Nop:
		case w.If:
			r.joins = append(r.joins, new(Block))
			r.goOn(new(Block), r.joins[len(r.joins)-1])
		case w.End:
			r.end()
		case w.Return, w.Unreachable:
			r.current.Code = append(r.current.Code, in)
			r.current = new(Block)
		case w.Block, w.Loop, w.Else, w.Br, w.BrIf, w.BrTable:
			return errShape
		default:
			if in.Op == w.I32Const && len(code) > 2 && isPlace(code[1], w.LocalSet) && code[2].Op == w.Br {
				if !loops || r.places == nil || int(code[2].N) != len(r.joins)+len(r.segments)-r.started {
					return errShape
				}
				r.current.Next = []*Block{r.segments[r.places[min(int(in.N), len(r.places)-1)]]}
				r.current, code = new(Block), code[2:]
				continue
			}
			r.current.Code = append(r.current.Code, in)
			if in.Op == w.Call && r.frames[r.module.Funcs[in.N]] != 0 {
				r.calls[r.current] = r.module.Funcs[in.N]
				r.goOn(new(Block))
			}
		}
	}
	return nil
}

func isPlace(in w.Instr, op w.Op) bool { return in.Op == op && in.N == plaincall.Place }

// goOn ends the current block, and continues in the first that follows it.
func (r *reader) goOn(next ...*Block) { r.current.Next, r.current = next, next[0] }

func (r *reader) end() {
	switch last := len(r.joins) - 1; {
	case last >= 0:
		r.goOn(r.joins[last])
		r.joins = r.joins[:last]
	case r.started < len(r.segments):
		r.goOn(r.segments[r.started])
		r.started++
	default: // of the loop, or of the function
		r.current.Code = append(r.current.Code, w.I(w.Unreachable))
		r.current = new(Block)
	}
}
