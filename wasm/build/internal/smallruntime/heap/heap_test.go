package heap

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

// testHeap has memory of its own, and notes how much of it was ever asked for.
type testHeap struct {
	Heap
	peak uintptr
}

func newHeap(limit uintptr) *testHeap {
	h := new(testHeap)
	h.Start = unsafe.Pointer(&make([]byte, limit)[0])
	h.Grow = func(size uintptr) uintptr {
		h.peak = max(h.peak, min(size, limit))
		return h.peak
	}
	return h
}

// A cell has one pointer, between words that are not.
type cell struct{ before, next, after uintptr }

var (
	cellMask = byte(0b010)
	cellType = Type{Size: unsafe.Sizeof(cell{}), PointerBytes: 16, Mask: &cellMask}
)

func (h *testHeap) cells(n int) []cell {
	return unsafe.Slice((*cell)(h.Alloc(uintptr(n)*cellType.Size, &cellType, false)), n)
}

func (h *testHeap) bytes(n int) []byte {
	return unsafe.Slice((*byte)(h.Alloc(uintptr(n), nil, true)), n)
}

func addressOf[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

func TestOnlyPointersAreFollowed(t *testing.T) {
	h := newHeap(1 << 20)
	holder, text := h.cells(3), h.bytes(8)
	kept, lookalike, inText := h.bytes(20_000), h.bytes(1), h.bytes(1)
	holder[2] = cell{before: addressOf(&lookalike[0]), next: addressOf(&kept[19_999]), after: addressOf(&lookalike[0])}
	*(*uintptr)(unsafe.Pointer(&text[0])) = addressOf(&inText[0])
	h.Collect(true, []uintptr{addressOf(&holder[1].after), addressOf(&text[0]), 0, ^uintptr(0)})
	if kept[0] != 0 || lookalike[0] != Poison || inText[0] != Poison {
		t.Errorf("got %#x, %#x and %#x", kept[0], lookalike[0], inText[0])
	}
}

func TestAgainstAModel(t *testing.T) {
	type object struct {
		cells []cell
		links []*object
		data  []byte
		fill  byte
	}
	h, r := newHeap(64<<20), rand.New(rand.NewPCG(1, 2))
	var live []*object
	for round := range 60 {
		for range 60 {
			o := &object{cells: h.cells(2 + r.IntN(1<<r.IntN(10))), data: h.bytes(1 + r.IntN(1<<r.IntN(16))), fill: byte(1 + r.IntN(200))}
			if slices.ContainsFunc(o.cells, func(c cell) bool { return c != cell{} }) || bytes.Count(o.data, []byte{0}) != len(o.data) {
				t.Fatal("new memory is not zero")
			}
			copy(o.data, bytes.Repeat([]byte{o.fill}, len(o.data)))
			o.cells[0] = cell{uintptr(o.fill), addressOf(&o.data[r.IntN(len(o.data))]), 0}
			o.links, live = make([]*object, len(o.cells)), append(live, o)
			from := live[r.IntN(len(live))]
			at, to := 1+r.IntN(len(from.cells)-1), live[r.IntN(len(live))]
			from.links[at], from.cells[at].next = to, addressOf(&to.cells[r.IntN(len(to.cells))])
		}
		var roots []uintptr
		all := live
		r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		live = slices.Clone(all[:30])
		for _, o := range live {
			roots = append(roots, addressOf(&o.cells[0]))
		}
		for i := 0; i < len(live); i++ {
			for _, to := range live[i].links {
				if to != nil && !slices.Contains(live, to) {
					live = append(live, to)
				}
			}
		}
		poison := round%2 == 0
		h.Collect(poison, roots)
		for _, o := range all {
			intact := o.cells[0].before == uintptr(o.fill) && bytes.Count(o.data, []byte{o.fill}) == len(o.data)
			if isLive := slices.Contains(live, o); isLive && !intact || !isLive && poison && o.data[0] != Poison {
				t.Fatalf("round %d: live %t, intact %t", round, isLive, intact)
			}
		}
	}
	if h.peak > 6<<20 {
		t.Errorf("the heap grew to %d bytes", h.peak)
	}
}

func TestExhaustionIsReportedAndPasses(t *testing.T) {
	h := newHeap(1 << 20)
	for _, size := range []uintptr{1 << 20, 1 << 40, ^uintptr(0)} {
		if h.Alloc(size, &cellType, true) != nil {
			t.Errorf("got %d bytes", size)
		}
	}
	count := 0
	for h.Alloc(1000, nil, false) != nil {
		count++
	}
	if h.Collect(false); count < 900 || h.Alloc(500_000, nil, false) == nil {
		t.Errorf("%d slots fitted, or their pages were not freed", count)
	}
}

func TestACollectionIsDueInProportionToWhatLives(t *testing.T) {
	h := newHeap(32 << 20)
	large := h.bytes(9 << 20)
	h.Collect(false, []uintptr{addressOf(&large[0])})
	for megabytes := range 6 {
		if h.Due() != (megabytes >= 4) {
			t.Errorf("after %d MiB: %t", megabytes, h.Due())
		}
		h.bytes(1 << 20)
	}
}
