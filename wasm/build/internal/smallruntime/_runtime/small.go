// This file is added to package runtime. The table in patches.go sends Go's own functions here.

package runtime

import (
	"internal/abi"
	"internal/runtime/heap"
	"unsafe"
)

var (
	smallStack [smallStackSize]byte
	smallHeap  heap.Heap
)

//go:linkname smallStrings go:string.*
var smallStrings byte

// smallLayout tells the toolchain where things are, so that it has no offset of its own. It finds this by the mark, and reads the rest as a record in layout.go.
var smallLayout = struct {
	mark           [16]byte
	stack, strings *byte
	module         *moduledata
	compareAny     func(p, q unsafe.Pointer) bool
	numbers        [29]uintptr
}{
	[16]byte{'s', 'm', 'a', 'l', 'l', ' ', 'r', 'u', 'n', 't', 'i', 'm', 'e', 0xfe, 0xed, 1},
	&smallStack[0], &smallStrings, &firstmoduledata, nilinterequal,
	[...]uintptr{
		unsafe.Offsetof(firstmoduledata.pcHeader), unsafe.Offsetof(firstmoduledata.types), unsafe.Offsetof(firstmoduledata.epclntab),
		unsafe.Offsetof(firstmoduledata.typelinks), unsafe.Offsetof(firstmoduledata.itablinks),
		uintptr(abi.CurrentPCLnTabMagic), unsafe.Offsetof(pcHeader{}.nfunc), unsafe.Offsetof(pcHeader{}.pclnOffset), unsafe.Offsetof(_func{}.args),

		unsafe.Offsetof(_type{}.PtrBytes), unsafe.Offsetof(_type{}.TFlag), unsafe.Offsetof(_type{}.Align_), unsafe.Offsetof(_type{}.Kind_),
		unsafe.Offsetof(_type{}.Equal), unsafe.Offsetof(_type{}.GCData), unsafe.Offsetof(_type{}.Str), unsafe.Offsetof(abi.PtrType{}.Elem),
		unsafe.Offsetof(abi.MapType{}.Key), unsafe.Offsetof(abi.MapType{}.Elem), unsafe.Offsetof(abi.MapType{}.Group), unsafe.Offsetof(abi.MapType{}.Hasher), unsafe.Sizeof(abi.MapType{}),
		uintptr(abi.Array), uintptr(abi.Interface), uintptr(abi.Map), uintptr(abi.Pointer), uintptr(abi.Struct),
		uintptr(abi.TFlagGCMaskOnDemand), abi.MaxPtrmaskBytes * 8 * unsafe.Sizeof(uintptr(0)),
	},
}

// The heap reads a type by a struct of its own. Each of these compiles only if a field of that is where Go has it.
var (
	_ = [1]bool{}[unsafe.Offsetof(heap.Type{}.Size)-unsafe.Offsetof(_type{}.Size_)]
	_ = [1]bool{}[unsafe.Offsetof(heap.Type{}.PointerBytes)-unsafe.Offsetof(_type{}.PtrBytes)]
	_ = [1]bool{}[unsafe.Offsetof(heap.Type{}.Mask)-unsafe.Offsetof(_type{}.GCData)]
)

// smallStart runs in place of the scheduler. Everything afterwards runs on g0.
//
//go:nosplit
func smallStart() {
	g0.m, m0.g0 = &m0, &g0
	// A concatenation reads these bounds, to know whether it must copy its only operand off the stack.
	g0.stack.lo = uintptr(unsafe.Pointer(smallLayout.stack))
	g0.stack.hi = g0.stack.lo + smallStackSize
	g0.stackguard0 = g0.stack.lo + stackGuard
	smallHeap.Start, smallHeap.Grow = unsafe.Pointer(smallHeapStart()), smallGrow
	if random_get((*byte)(unsafe.Pointer(&hashkey)), size(unsafe.Sizeof(hashkey))) != 0 {
		smallFail("the host has no random bytes")
	}
	for _, task := range firstmoduledata.inittasks {
		for i := range uintptr(task.nfns) {
			code := add(unsafe.Pointer(task), 8+8*i)
			(*(*func())(unsafe.Pointer(&code)))()
		}
	}
}

func smallHeapStart() uintptr { return alignUp(firstmoduledata.end, 64) }

// smallGrow takes an eighth more than is needed if it can, since engines are slow to grow a memory.
func smallGrow(size uintptr) uintptr {
	const pageSize = 64 << 10
	pages, needed := uintptr(currentMemory()), divRoundUp(smallHeapStart()+size, pageSize)
	if needed > pages {
		if grown := growMemory(int32(needed + needed/8 - pages)); grown < 0 {
			growMemory(int32(needed - pages))
		}
	}
	return uintptr(currentMemory())*pageSize - smallHeapStart()
}

func smallAlloc(size uintptr, typ *_type, zeroed bool) unsafe.Pointer {
	if size == 0 {
		return unsafe.Pointer(&zerobase)
	}
	slot := smallHeap.Alloc(size, (*heap.Type)(unsafe.Pointer(typ)), zeroed)
	if slot == nil {
		smallFail("out of memory")
	}
	return slot
}

// smallCollect collects if that is due, or in any case if it is to poison what it frees.
// Only globals are roots, so its callers must hold no pointer to the heap.
//
//go:linkname smallCollect
func smallCollect(poison bool) {
	if poison || smallHeap.Due() {
		m := &firstmoduledata
		smallHeap.Collect(poison, smallWords(m.data, m.edata), smallWords(m.bss, m.ebss))
	}
}

func smallWords(start, end uintptr) []uintptr {
	return unsafe.Slice((*uintptr)(unsafe.Pointer(start)), (end-start)/8)
}

// smallRand seeds maps and hashes, and is all of math/rand's default source.
func smallRand() uint64 {
	var drawn uint64
	if random_get((*byte)(unsafe.Pointer(&drawn)), size(unsafe.Sizeof(drawn))) != 0 {
		smallFail("the host has no random bytes")
	}
	return drawn
}

// smallPanic shows a value only if it is a string, which is what the core and the runtime panic with.
func smallPanic(value any) {
	e := efaceOf(&value)
	if e._type != nil && e._type.Kind() == abi.String {
		smallFail(*(*string)(e.data))
	}
	smallFail("with a value that is not text")
}

// smallFail writes one line and traps. It must work when the stack is full.
//
//go:nosplit
//go:noinline
func smallFail(message string) {
	smallWrite("panic: ")
	smallWrite(message)
	smallWrite("\n")
	for {
		abort()
	}
}

//go:nosplit
//go:noinline
func smallWrite(text string) {
	part := iovec{uintptr32(uintptr(unsafe.Pointer(unsafe.StringData(text)))), size(len(text))}
	var written size
	fd_write(2, unsafe.Pointer(&part), 1, &written)
}
