// Package heap is the module's allocator and collector. It is compiled into Go's runtime, so it may not allocate or import much.
//
// A page holds slots of one size, or is part of a run that is one large slot. Either all of a page's slots hold pointers, or
// none does. The former end with their type, and the collector reads only the words that it calls pointers. So it never sees a secret.
package heap

import (
	"math/bits"
	"unsafe"
)

const (
	pageSize = 8 << 10
	minSlot  = 16
	maxSlot  = 2 << 10
	maxSize  = 1 << 31
	wordSize = 8

	// A module's memory never shrinks, so the heap must not be left to double between collections.
	minGarbage     = 1 << 20
	garbagePercent = 40

	// Poison fills freed slots when Collect is asked to.
	Poison = 0xdb
)

// Type is the start of Go's description of a type.
type Type struct {
	Size, PointerBytes uintptr // only the first PointerBytes may hold pointers
	_                  [2]uintptr
	Mask               *byte // a bit for each of those words
}

type bitmap [pageSize / minSlot / 64]uint64

type page struct {
	slotSize uint32 // 0 in a free page
	slots    uint32 // 1 in a run
	first    uint32 // the page that starts this run, or this page. Only that one has the fields below
	next     link   // in Heap.open or Heap.unscanned
	pointers bool
	queued   bool // in Heap.unscanned
	// While marking, a slot is unvisited if it is only used, waits for its scan if it is both, and is done if it is only marked.
	used, marked bitmap
}

// link is a page's index plus one, or 0 at the end of a list.
type link uint32

// Heap hands out the memory from Start on.
type Heap struct {
	// Start is aligned to 16 bytes.
	Start unsafe.Pointer
	// Grow makes at least size bytes from Start usable, and returns how many are. It returns fewer if it cannot.
	Grow func(size uintptr) uintptr

	pages     []page // itself a run in the heap
	firstFree int    // no earlier page is free
	// open lists the pages that may have a free slot, without and with pointers, by size.
	open      [2][maxSlot/minSlot + 1]link
	unscanned link

	live, allocated uintptr // at the last collection, and since
}

// Alloc returns size bytes, at least one, or nil if memory is exhausted. They are for values of type t, which may be nil
// if it has no pointers. They are zero if it has some, or if zeroed is set.
func (h *Heap) Alloc(size uintptr, t *Type, zeroed bool) (slot unsafe.Pointer) {
	if size > maxSize {
		return nil
	}
	pointers := t != nil && t.PointerBytes != 0
	if pointers {
		size += wordSize
	}
	if size <= maxSlot {
		// Four sizes to each doubling.
		size = roundUp(size, max(minSlot, uintptr(1)<<bits.Len(uint(size-1))/8))
		slot = h.allocSlot(size, pointers)
	} else {
		size = roundUp(size, pageSize)
		slot = h.allocRun(size, pointers)
	}
	if slot == nil {
		return nil
	}
	if zeroed || pointers {
		clear(unsafe.Slice((*byte)(slot), size))
	}
	if pointers {
		*typeOf(slot, size) = t
	}
	h.allocated += size
	return slot
}

func typeOf(slot unsafe.Pointer, size uintptr) **Type {
	return (**Type)(unsafe.Add(slot, size-wordSize))
}

func roundUp(n, powerOfTwo uintptr) uintptr { return (n + powerOfTwo - 1) &^ (powerOfTwo - 1) }

func (h *Heap) openList(slotSize uintptr, pointers bool) *link {
	if pointers {
		return &h.open[1][slotSize/minSlot]
	}
	return &h.open[0][slotSize/minSlot]
}

func (h *Heap) address(page int, slot uint32) unsafe.Pointer {
	return unsafe.Add(h.Start, page*pageSize+int(slot*h.pages[page].slotSize))
}

func (h *Heap) allocSlot(size uintptr, pointers bool) unsafe.Pointer {
	for list := h.openList(size, pointers); ; {
		if *list == 0 {
			index := h.findPages(1)
			if index < 0 {
				return nil
			}
			h.take(index, size, pointers)
			*list = link(index + 1)
		}
		index := int(*list - 1)
		p := &h.pages[index]
		word := 0
		for word < len(p.used)-1 && ^p.used[word] == 0 {
			word++
		}
		bit := bits.TrailingZeros64(^p.used[word])
		if slot := uint32(64*word + bit); slot < p.slots {
			p.used[word] |= 1 << bit
			return h.address(index, slot)
		}
		*list = p.next
	}
}

func (h *Heap) allocRun(size uintptr, pointers bool) unsafe.Pointer {
	index := h.findPages(int(size / pageSize))
	if index < 0 {
		return nil
	}
	h.take(index, size, pointers).used[0] = 1
	return h.address(index, 0)
}

func pagesFor(size uintptr) int { return int(roundUp(size, pageSize) / pageSize) }

// take gives free pages to slots of one size, and returns the first.
func (h *Heap) take(index int, slotSize uintptr, pointers bool) *page {
	for i := range pagesFor(slotSize) {
		p := &h.pages[index+i]
		p.slotSize, p.first = uint32(slotSize), uint32(index)
	}
	p := &h.pages[index]
	p.slots, p.pointers, p.next = uint32(max(1, pageSize/slotSize)), pointers, 0
	return p
}

// findPages returns the first of count free pages in a row, or -1.
func (h *Heap) findPages(count int) int {
	for {
		for h.firstFree < len(h.pages) && h.pages[h.firstFree].slotSize != 0 {
			h.firstFree++
		}
		start := h.firstFree
		for i := start; i < len(h.pages); {
			if taken := h.pages[i].slotSize; taken != 0 {
				i += pagesFor(uintptr(taken))
				start = i
			} else if i++; i-start == count {
				return start
			}
		}
		if !h.extend(start + count) {
			return -1
		}
	}
}

// extend adds free pages up to the index end, or beyond it.
func (h *Heap) extend(end int) bool {
	// A larger table goes at the very end, where it splits no free pages. The old one is then garbage.
	capacity, tablePages := cap(h.pages), 0
	if end > capacity {
		capacity = 2*end + 256
		tablePages = pagesFor(uintptr(capacity) * unsafe.Sizeof(page{}))
	}
	usable := min(int(h.Grow(uintptr(end+tablePages)*pageSize)/pageSize), capacity)
	if usable < end+tablePages {
		return false
	}
	if tablePages == 0 {
		h.pages = h.pages[:usable]
		return true
	}
	at := usable - tablePages
	table := unsafe.Slice((*page)(unsafe.Add(h.Start, at*pageSize)), capacity)
	clear(table[copy(table, h.pages):])
	h.pages = table[:usable]
	h.take(at, uintptr(tablePages)*pageSize, false).used[0] = 1
	return true
}
