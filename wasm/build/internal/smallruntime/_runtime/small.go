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
	smallSeed  uint64
)

//go:linkname smallStrings go:string.*
var smallStrings byte

// smallLayout tells the toolchain where things are. It finds this by the mark.
var smallLayout = struct {
	mark           [16]byte
	stack, strings *byte
	module         *moduledata
}{[16]byte{'s', 'm', 'a', 'l', 'l', ' ', 'r', 'u', 'n', 't', 'i', 'm', 'e', 0xfe, 0xed, 1}, &smallStack[0], &smallStrings, &firstmoduledata}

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

// smallRand seeds maps. Their hash is also keyed with hashkey, which is what an attacker cannot know.
func smallRand() uint64 {
	smallSeed++
	return smallSeed * 0x9e3779b97f4a7c15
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
