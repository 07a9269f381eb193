package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/floatfield"
)

// A routine takes its elements' addresses in these, and the mask in a register that nothing else uses.
var elementRegisters = []string{"AX", "BX", "CX", "DX"}

const maskRegister = 15

// translator writes one routine. Loads and constants stay in memory until an
// instruction needs them in a register. Nothing is spilled: the description has to fit.
type translator struct {
	*file
	constants *[]uint64 // four lanes of each

	place    []string // where each value is
	usesLeft []int
	busy     [maskRegister]bool
}

func (f *file) routine(routine *floatfield.Routine, constants *[]uint64) {
	size := len(routine.Code)
	t := translator{file: f, constants: constants, place: make([]string, size), usesLeft: make([]int, size)}
	for _, in := range routine.Code {
		for _, arg := range in.Args {
			t.usesLeft[arg]++
		}
	}
	fmt.Fprintf(f, "\nTEXT %s<>(SB), NOSPLIT|NOFRAME, $0\n", routine.Name)
	for i, in := range routine.Code {
		t.place[i] = t.translate(in)
	}
	f.op("RET")
}

// translate returns where the result is.
func (t *translator) translate(in floatfield.Instruction) string {
	limb := at(elementRegisters[in.Element], vectorSize*in.Limb)
	switch in.Op {
	case floatfield.Load:
		return limb
	case floatfield.Constant:
		bits := math.Float64bits(in.Number)
		if !slices.Contains(*t.constants, bits) {
			*t.constants = append(*t.constants, bits, bits, bits, bits)
		}
		return inTable("constants", 8*slices.Index(*t.constants, bits))
	case floatfield.Mask:
		return vector(maskRegister)
	case floatfield.Store:
		t.op("VMOVUPD", t.inRegister(in.Args[0]), limb)
		t.release(in.Args...)
		return ""
	case floatfield.MulAdd:
		return t.mulAdd(in.Args[0], in.Args[1], in.Args[2])
	case floatfield.Choose:
		return t.write("VBLENDVPD", in.Args, t.place[in.Args[0]], t.place[in.Args[1]], t.inRegister(in.Args[2]))
	}
	name := map[floatfield.Op]string{floatfield.Add: "VADDPD", floatfield.Sub: "VSUBPD", floatfield.Mul: "VMULPD"}[in.Op]
	first := t.inRegister(in.Args[0])
	return t.write(name, in.Args, t.place[in.Args[1]], first)
}

// write writes an instruction whose result may take the register of an argument that it uses up.
func (t *translator) write(name string, args []floatfield.Value, operands ...string) string {
	t.release(args...)
	result := t.allocate()
	t.op(name, append(operands, result)...)
	return result
}

// mulAdd overwrites the addend if this is its last use, and otherwise a copy of b.
func (t *translator) mulAdd(a, b, addend floatfield.Value) string {
	first := t.inRegister(a)
	if result := t.place[addend]; t.usesLeft[addend] == 1 && isRegister(result) {
		t.op("VFMADD231PD", t.place[b], first, result)
		t.release(a, b)
		return result
	}
	result := t.allocate()
	t.op("VMOVUPD", t.place[b], result)
	t.op("VFMADD213PD", t.place[addend], first, result)
	t.release(a, b, addend)
	return result
}

func isRegister(place string) bool { return strings.HasPrefix(place, "Y") }

func (t *translator) inRegister(v floatfield.Value) string {
	if !isRegister(t.place[v]) {
		register := t.allocate()
		t.op("VMOVUPD", t.place[v], register)
		t.place[v] = register
	}
	return t.place[v]
}

func (t *translator) allocate() string {
	free := slices.Index(t.busy[:], false)
	if free < 0 {
		panic("assembly: a routine needs more registers than AVX2 has")
	}
	t.busy[free] = true
	return vector(free)
}

func (t *translator) release(values ...floatfield.Value) {
	for _, v := range values {
		t.usesLeft[v]--
		for register := range t.busy {
			if t.usesLeft[v] == 0 && t.place[v] == vector(register) {
				t.busy[register] = false
			}
		}
	}
}
