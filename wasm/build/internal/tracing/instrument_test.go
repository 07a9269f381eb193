//go:build slow

package tracing

import (
	"slices"
	"strings"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

const v128 = "\x7b"

// instrument has a module hash every condition, address, length and divisor. Its export "trace" returns that hash, and starts another.
// Nothing is hashed during a call of a function whose name ends in one of untraced.
func instrument(m *w.Module, untraced ...string) error {
	hash, pauses := int64(len(m.Globals)), int64(len(m.Globals)+1)
	m.Globals += w.I64 + w.I32
	note := w.I(w.Call, int64(len(m.Funcs)))
	pause := func(by int64) []w.Instr {
		return []w.Instr{w.I(w.GlobalGet, pauses), w.I(w.I32Const, by), w.I(w.I32Add), w.I(w.GlobalSet, pauses)}
	}
	for _, f := range m.Funcs {
		if f.Import != nil {
			continue
		}
		code, err := f.Decode()
		if err != nil {
			return err
		}
		spare := w.I32 + w.I64 + w.F32 + w.F64 + v128 + w.I32
		first := int64(len(f.Params) + len(code.Locals))
		code.Locals += spare
		// below notes the operand that lies under one of a type.
		below := func(valueType string) []w.Instr {
			local := first + int64(strings.Index(spare, valueType))
			return []w.Instr{w.I(w.LocalSet, local), note, w.I(w.LocalGet, local)}
		}
		var out []w.Instr
		for _, in := range code.Instrs {
			signature, _ := in.Op.Signature()
			isVectorAccess, hasVectorOperand := in.VectorAccess()
			switch op := in.Op; {
			case op == w.Call && slices.ContainsFunc(untraced, func(name string) bool { return strings.HasSuffix(m.Funcs[in.N].Name, name) }):
				out = slices.Concat(out, pause(1), []w.Instr{in}, pause(-1))
				continue
			case op.IsStore():
				out = append(out, below(signature.Params[1:])...)
			case hasVectorOperand:
				out = append(out, below(v128)...)
			case op == w.MemoryCopy || op == w.MemoryFill:
				length := first + int64(len(spare)-1)
				out = append(out, note, w.I(w.LocalSet, length))
				if op == w.MemoryCopy {
					out = append(out, note)
				}
				out = append(append(out, below(w.I32)...), w.I(w.LocalGet, length))
			case 0x7f <= op && op <= 0x82: // the divisions of 64 bits
				out = append(out, w.I(w.LocalTee, first+1), w.I(w.LocalGet, first+1), w.I(w.I32WrapI64), note, w.I(w.Drop))
			case op == w.If || op == w.BrIf || op == w.Select:
				out = append(out, w.I(w.I32Eqz), w.I(w.I32Eqz), note)
			case op == w.BrTable || op == w.CallIndirect || op.IsLoad() || isVectorAccess || 0x6d <= op && op <= 0x70:
				out = append(out, note)
			}
			out = append(out, in)
		}
		code.Instrs = out
		f.Body = code.Encode()
	}

	const prime = 0x100000001b3
	noting := &w.Func{Signature: w.Signature{Params: w.I32, Results: w.I32}, Body: w.Code{Instrs: []w.Instr{
		w.I(w.GlobalGet, pauses), w.I(w.I32Eqz), w.I(w.If, w.EmptyBlock),
		w.I(w.GlobalGet, hash), w.I(w.LocalGet, 0), w.I(w.I64ExtendI32U), w.I(w.I64Xor), w.I(w.I64Const, prime), w.I(w.I64Mul), w.I(w.GlobalSet, hash),
		w.I(w.End), w.I(w.LocalGet, 0), w.I(w.End),
	}}.Encode()}
	taking := &w.Func{Signature: w.Signature{Results: w.I64}, Body: w.Code{Instrs: []w.Instr{
		w.I(w.GlobalGet, hash), w.I(w.I64Const, 1), w.I(w.GlobalSet, hash), w.I(w.End),
	}}.Encode()}
	m.Funcs = append(m.Funcs, noting, taking)
	m.Exports = append(m.Exports, w.Export{Name: "trace", Func: taking})
	return nil
}
