package heap

import (
	"math/bits"
	"unsafe"
)

// Due says whether enough has been allocated to be worth a collection.
func (h *Heap) Due() bool {
	return h.allocated > max(minGarbage, h.live/100*garbagePercent)
}

// Collect frees every slot that the roots do not lead to. Any word of a root may be a pointer. No stack may hold one.
func (h *Heap) Collect(poison bool, roots ...[]uintptr) {
	h.mark(uintptr(unsafe.Pointer(unsafe.SliceData(h.pages))))
	for _, words := range roots {
		for _, word := range words {
			h.mark(word)
		}
	}
	for h.unscanned != 0 {
		h.scanPage(int(h.unscanned - 1))
	}
	h.sweep(poison)
}

// scan takes a slot for as many values as fit. What was not asked for is still zero.
func (h *Heap) scan(slot unsafe.Pointer, size uintptr) {
	t := *typeOf(slot, size)
	mask := unsafe.Slice(t.Mask, (t.PointerBytes/wordSize+7)/8)
	for start := uintptr(0); start+t.Size <= size-wordSize; start += t.Size {
		for i, pointers := range mask {
			for ; pointers != 0; pointers &= pointers - 1 {
				h.mark(*(*uintptr)(unsafe.Add(slot, start+uintptr(8*i+bits.TrailingZeros8(pointers))*wordSize)))
			}
		}
	}
}

func (h *Heap) mark(address uintptr) {
	offset := address - uintptr(h.Start)
	if offset/pageSize >= uintptr(len(h.pages)) || h.pages[offset/pageSize].slotSize == 0 {
		return
	}
	first := h.pages[offset/pageSize].first
	p := &h.pages[first]
	slot := (uint32(offset) - first*pageSize) / p.slotSize
	word, bit := slot/64, uint64(1)<<(slot%64)
	if p.used[word]&^p.marked[word]&bit == 0 {
		return
	}
	p.marked[word] |= bit
	if !p.pointers {
		p.used[word] &^= bit
	} else if !p.queued {
		p.queued, p.next, h.unscanned = true, h.unscanned, link(first+1)
	}
}

// scanPage takes the first page off the queue. A slot that it marks there queues it again.
func (h *Heap) scanPage(index int) {
	p := &h.pages[index]
	p.queued, h.unscanned = false, p.next
	for word := range p.used {
		for waiting := p.used[word] & p.marked[word]; waiting != 0; waiting = p.used[word] & p.marked[word] {
			bit := bits.TrailingZeros64(waiting)
			p.used[word] &^= 1 << bit
			h.scan(h.address(index, uint32(64*word+bit)), uintptr(p.slotSize))
		}
	}
}

// sweep goes downwards, so that the lowest pages fill first and the highest can empty.
func (h *Heap) sweep(poison bool) {
	clear(h.open[:])
	h.live, h.allocated, h.firstFree = 0, 0, 0
	for index := len(h.pages) - 1; index >= 0; index-- {
		if h.pages[index].slotSize == 0 {
			continue
		}
		index = int(h.pages[index].first)
		p := &h.pages[index]
		if poison {
			h.poison(index)
		}
		live, size := uint32(0), uintptr(p.slotSize)
		for word, marked := range &p.marked {
			live += uint32(bits.OnesCount64(marked))
			p.used[word], p.marked[word] = marked, 0
		}
		h.live += uintptr(live) * size
		if live == 0 {
			for i := range pagesFor(size) {
				h.pages[index+i].slotSize = 0
			}
		} else if live < p.slots {
			list := h.openList(size, p.pointers)
			p.next, *list = *list, link(index+1)
		}
	}
}

func (h *Heap) poison(index int) {
	p := &h.pages[index]
	for word, dead := range &p.used {
		for ; dead != 0; dead &= dead - 1 {
			slot := unsafe.Slice((*byte)(h.address(index, uint32(64*word+bits.TrailingZeros64(dead)))), p.slotSize)
			slot[0] = Poison
			for done := 1; done < len(slot); done *= 2 {
				copy(slot[done:], slot[:done])
			}
		}
	}
}
