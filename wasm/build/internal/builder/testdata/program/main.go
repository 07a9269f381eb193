// This program uses what the core may use of Go, in the ways that could mislead a pass.
package main

import (
	"errors"
	"iter"
	"math"
	"strconv"
	"strings"
)

func main() {}

var sum uint64

//go:noinline
func note(values ...uint64) {
	for _, v := range values {
		sum = (sum^v)*0x100000001b3 + sum>>29
	}
}

func noteText(text string) {
	for _, r := range text {
		note(uint64(r))
	}
}

// run returns a checksum of all that it computes from the seed.
//
//go:wasmexport run
func run(seed uint64) uint64 {
	sum = seed
	for _, part := range []func(uint64){widths, structs, addresses, indirect, loops, containers, deferred} {
		part(sum)
	}
	return sum
}

//go:noinline
func narrow(a int8, b uint8, c int16, d bool, e uint32, f int32, g float32, h float64) (int8, bool, float32, int32, uint16, float64) {
	note(uint64(a), uint64(b), uint64(c), uint64(e), uint64(f))
	return a * int8(b), d != (c < 0), g + float32(a), f - int32(e), uint16(c) << 3, h / 3
}

func widths(x uint64) {
	small, word := int8(x>>3), int32(x>>7)*77
	a, b, c, d, e, f := narrow(small, uint8(x>>8), int16(x>>16), x&1 == 0, uint32(x>>20), word, float32(x%999), float64(x))
	if b {
		note(uint64(small), uint64(word))
	}
	note(uint64(a), uint64(math.Float32bits(c)), uint64(d), uint64(e), math.Float64bits(f), uint64(int64(x)/(int64(small)|1)), uint64(word>>(x%40)))
}

type (
	pair struct {
		a, b uint32
	}
	large struct {
		flag  bool
		words [7]uint64
		pair  pair
		name  string
	}
)

//go:noinline
func makeLarge() large {
	return large{words: [7]uint64{3: sum}, pair: pair{uint32(sum), 9}, name: "large"}
}

//go:noinline
func changeLarge(l large, x uint64) (large, pair, uint64) {
	l.words[x%7]++
	l.flag = !l.flag
	return l, pair{l.pair.b, l.pair.a}, l.words[3]
}

//go:noinline
func makePair() (pair, [3]byte) {
	return pair{uint32(sum), uint32(sum >> 32)}, [3]byte{1, byte(sum), 3}
}

//go:noinline
func takePair(p pair, b [3]byte) uint64 { return uint64(p.a-p.b) + uint64(b[p.a%3]) }

func structs(x uint64) {
	l, p, w := changeLarge(makeLarge(), x)
	note(takePair(makePair()), takePair(pair{}, [3]byte{}), takePair(p, [3]byte{2: 5}), makeLarge().words[x%7], w, x)
	note(l.words[:]...)
	noteText(l.name)
}

//go:noinline
func bump(p *uint64) { *p += sum }

//go:noinline
func throughPointers(a, b, c uint64) (first, second, third uint64) {
	first = a
	bump(&b)
	bump(&second)
	note(a, c)
	return first + c, second + b, b
}

func addresses(x uint64) {
	var words [3]uint64
	words[2] = 5
	bump(&words[x%3])
	a, b, c := throughPointers(x, words[2], words[1])
	note(a, b, c)
}

type (
	shape interface {
		grow(by uint64, name string) (uint64, string)
	}
	square  struct{ side uint64 }
	circle  uint16
	wrapped struct {
		_ int
		*square
	}
)

func (s *square) grow(by uint64, name string) (uint64, string) { s.side += by; return s.side, name[1:] }
func (c circle) grow(by uint64, name string) (uint64, string)  { return uint64(c) * by, name + "o" }

var (
	shapes  = []shape{&square{}, circle(7), &wrapped{square: &square{3}}, circle(7)}
	nothing = func() (uint64, string) { return sum, "nothing" }
	errOne  = errors.New("one")
)

func indirect(x uint64) {
	kept, name := x*3, "shapes"
	for _, s := range shapes {
		size, text := s.grow(nothing())
		grow := s.grow
		x, name = grow(size, name)
		noteText(text + name)
		if _, isCircle := s.(circle); isCircle || s == shapes[x%4] {
			kept++
		}
	}
	if err := []error{errOne, errors.New("one")}[x%2]; err == errOne {
		noteText(err.Error())
	}
	if boxes := []any{pair{1, uint32(x % 2)}, large{name: name}, pair{1, 1}, large{name: "oo"}}; boxes[x>>8%2] == boxes[2+x>>9%2] {
		kept += 7
	}
	note(kept, x)
}

func upTo(n uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

//go:noinline
func ackermann(m, n uint64) uint64 {
	switch {
	case m == 0:
		return n + 1
	case n == 0:
		return ackermann(m-1, 1)
	}
	return ackermann(m-1, ackermann(m, n-1))
}

func loops(x uint64) {
	a, b, c := x, x>>9, x>>17
outer:
	for i := range upTo(20) {
		for j := uint64(0); ; j++ {
			switch a, b, c = b, c, a+j; (a ^ c) % 11 {
			case 0:
				continue outer
			case 1:
				if i > 12 {
					break outer
				}
				fallthrough
			case 2, 3:
				note(a)
			}
			if j > 30 {
				return
			}
		}
	}
	for range x % 5 {
		a, b = b, a
	}
	note(a, b, c, ackermann(2, x%4))
}

func containers(x uint64) {
	counts, list := map[string]*pair{}, []string(nil)
	for i := range 40 + x%40 {
		key := strconv.Itoa(int((x + i*i) % 50))
		if counts[key] == nil {
			counts[key], list = new(pair), append(list, key)
		}
		counts[key].a++
		delete(counts, list[i%uint64(len(list))]+"0")
	}
	noteText(strings.Join(list, "é"))
	note(uint64(len(counts)))
}

//go:noinline
func withDefer(x uint64) (result uint64) {
	defer func() { result += x }()
	if x%2 == 0 {
		defer note(x)
		return 1
	}
	return 2
}

func deferred(x uint64) { note(withDefer(x), withDefer(x+1)) }

var hoard [][]byte

//go:noinline
func descend(depth uint32) uint64 {
	var frame [100]uint64
	bump(&frame[depth%100])
	return descend(depth+1) + frame[7]
}

var again func(uint32)

//go:wasmexport fail
func fail(how uint32) {
	switch how {
	case 0:
		descend(0)
	case 1:
		again = func(depth uint32) {
			var frame [100]uint64
			bump(&frame[depth%100])
			again(depth + 1)
		}
		again(0)
	case 2:
		for {
			hoard = append(hoard, make([]byte, 100_000))
		}
	case 3:
		panic("as asked " + strconv.Itoa(int(how)))
	case 4:
		note(uint64(len(hoard[how])))
	case 5:
		hoard = hoard[how:]
	case 6:
		again(0)
	case 7:
		note(sum / uint64(len(hoard)))
	case 8:
		note(uint64(shapes[0].(circle)))
	case 9:
		for _, p := range []*uint64{&sum, nil} {
			bump(p)
		}
	}
}
