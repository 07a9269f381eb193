package plaincall

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	w "github.com/stealthscan/stealthscan/wasm/build/internal/wasmfile"
)

// Package build runs what Go's compiler really writes.

func goFunc(name string, parts ...pattern) *w.Func {
	code := slices.Concat(reload, slices.Concat(parts...), end)
	for i := range code {
		if code[i].N == anything {
			code[i].N = 0
		}
	}
	return &w.Func{Name: name, Signature: goSignature, Body: w.Code{Locals: w.I32, Instrs: code}.Encode()}
}

func TestACallTakesOnlyTheStackPointer(t *testing.T) {
	f := goFunc("f", largeCheck, pushReturn, directCall, unwind, end, moveSP(w.I32Sub, 200),
		pushReturn, directCall, unwind, popFrame(200), moveSP(w.I32Add, ReturnSlot), returnZero)
	frames, err := Rewrite(&w.Module{Funcs: []*w.Func{f}})
	if err != nil || frames[f] != 208 || f.Signature != Signature {
		t.Fatal(frames, err)
	}
	sp := w.I(w.LocalGet, SP)
	want := []w.Instr{sp, w.I(w.I32Const, 208), w.I(w.I32Sub), w.I(w.LocalSet, SP), sp, w.I(w.Call, 0), w.I(w.Return), w.I(w.End)}
	if code, _ := f.Decode(); !reflect.DeepEqual(code.Instrs, want) {
		t.Errorf("got %v", code.Instrs)
	}
}

func TestOtherUsesOfTheStackAreRefusedByName(t *testing.T) {
	for _, f := range []*w.Func{
		goFunc("unwinds", moveSP(w.I32Add, ReturnSlot), pattern{w.I(w.I32Const, 1), w.I(w.Return)}),
		goFunc("switches", pattern{w.I(w.I32Const, 64), w.I(w.LocalTee, goSP), w.I(w.GlobalSet, globalSP)}),
		goFunc("pops_too_much", moveSP(w.I32Sub, 16), popFrame(24), moveSP(w.I32Add, ReturnSlot), returnZero),
		goFunc("calls_bare", directCall),
		{Name: "kernel", Body: w.Code{Instrs: []w.Instr{w.I(w.GlobalGet, globalSP), w.I(w.End)}}.Encode()},
	} {
		if _, err := Rewrite(&w.Module{Funcs: []*w.Func{f}}); err == nil || !strings.HasPrefix(err.Error(), "plaincall: "+f.Name+" ") {
			t.Errorf("%s: got %v", f.Name, err)
		}
	}
}

func TestGuardChecksOnlyCyclesAndTheTable(t *testing.T) {
	m, frames := new(w.Module), map[*w.Func]int64{}
	add := func(name string, frame int64, callees ...int64) {
		var code []w.Instr
		for _, callee := range callees {
			code = append(code, w.I(w.Call, callee))
		}
		m.Funcs = append(m.Funcs, &w.Func{Name: name, Body: w.Code{Instrs: append(code, w.I(w.End))}.Encode()})
		frames[m.Func(name)] = frame
	}
	add("overflow", 8)
	add("leaf", 100)
	add("even", 10, 3)
	add("odd", 20, 2, 1)
	add("method", 15, 1)
	m.Table = m.Funcs[4:]
	if err := Guard(m, frames, 1000, 2000, m.Funcs[0]); err != nil {
		t.Fatal(err)
	}
	for _, f := range m.Funcs {
		code, _ := f.Decode()
		if checks := code.Instrs[0].Op == w.LocalGet; checks != (f.Name == "even" || f.Name == "method") || checks && code.Instrs[1].N != 1130 {
			t.Errorf("%s is %v", f.Name, code.Instrs)
		}
	}
	if err := Guard(m, frames, 1000, 1200, m.Funcs[0]); err == nil || !strings.Contains(err.Error(), "even and what it calls take 130 bytes") {
		t.Errorf("got %v", err)
	}
}
