package kernels

import (
	"github.com/stealthscan/stealthscan/wasm/build/internal/emit"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel/sha2"
)

// hasher emits SHA-256 (FIPS 180-4, section 6.2) on I32 for one message, or on I32x4 for four.
type hasher struct {
	f     *emit.Func
	state [8]value // the variables that hold a to h. Eight rounds bring them back to their places
	bXorC value
	t1    value
}

func newHasher(f *emit.Func, word func(i int) value) *hasher {
	h := &hasher{f: f}
	for i := range h.state {
		h.state[i] = f.Let(word(i))
	}
	h.bXorC = f.Let(h.state[1].Xor(h.state[2]))
	h.t1 = f.Let(h.bXorC)
	return h
}

// round takes the round's word with its constant added.
func (s *hasher) round(word value) {
	a, b, c, d, e, f, g, h := s.state[0], s.state[1], s.state[2], s.state[3], s.state[4], s.state[5], s.state[6], s.state[7]
	// What depends on the last round comes last in each sum, to keep the critical path short.
	s.f.Set(s.t1, sum(h, word, pick(e, f, g), mix(e, 0, 6, 11, 25)))
	s.f.Set(d, d.Add(s.t1))
	s.f.Set(h, sum(b.Xor(a.Xor(b).And(s.bXorC)), mix(a, 0, 2, 13, 22), s.t1))
	s.f.Set(s.bXorC, a.Xor(b))
	s.state = [8]value{h, a, b, c, d, e, f, g}
}

// addToState ends a block, given the state that it began with.
func (s *hasher) addToState(word func(i int) value) {
	for i, variable := range s.state {
		s.f.Set(variable, variable.Add(word(i)))
	}
	s.f.Set(s.bXorC, s.state[1].Xor(s.state[2]))
}

// nextWord extends the schedule, given the words before it.
func nextWord(back func(n int) value) value {
	return sum(back(16), back(7), mix(back(15), 3, 7, 18), mix(back(2), 10, 17, 19))
}

// mix is one of the four sigma functions: the XOR of some rotations, and of a shift unless that is 0.
func mix(x value, shift int, rotations ...int) value {
	var terms []value
	if shift != 0 {
		terms = append(terms, x.Shr(shift))
	}
	for _, n := range rotations {
		if x.Kind == emit.I32 {
			terms = append(terms, x.Rotr(n))
		} else {
			terms = append(terms, x.Shr(n), x.Shl(32-n))
		}
	}
	for len(terms) > 1 { // a balanced tree
		terms = append(terms[2:], terms[0].Xor(terms[1]))
	}
	return terms[0]
}

// roundsInEights loops over count rounds. Unrolled further, they would outgrow the processor's cache of decoded instructions.
func (s *hasher) roundsInEights(count int, word func(i int) value, advance func()) {
	s.f.Repeat(emit.Int(count/8), func() {
		for i := range 8 {
			s.round(word(i))
		}
		advance()
	})
}

// plainRounds runs rounds whose words, constants included, are the same in all lanes.
func (s *hasher) plainRounds(count int, words value) {
	words = s.f.Let(words)
	s.roundsInEights(count, func(i int) value { return emit.Load32(emit.I32x4, words, 4*i) }, func() { s.f.Advance(words, 4*8) })
}

// expandingRounds runs rounds 16 to 63 on four lanes. schedule has room for 64 vectors, and holds the first 16.
func (s *hasher) expandingRounds(schedule, constants value) {
	f := s.f
	schedule, constants = f.Let(schedule), f.Let(constants.Plus(4*16))
	s.roundsInEights(48, func(i int) value {
		word := f.Let(nextWord(func(n int) value { return f.Let(vectorAt(schedule, 16+i-n)) }))
		f.Store(schedule, vectorSize*(16+i), word)
		return word.Add(emit.Load32(emit.I32x4, constants, 4*i))
	}, func() {
		f.Advance(schedule, vectorSize*8)
		f.Advance(constants, 4*8)
	})
}

func vectorAt(address value, i int) value { return emit.Load(emit.I32x4, address, vectorSize*i) }

func initialVector(i int) value { return emit.Const(emit.I32x4, int64(sha2.Initial256()[i])) }

// gatherWords reads 16 bytes at each address, and returns their four big-endian words with a lane for each address.
func gatherWords(f *emit.Func, addresses [4]value, offset int) []value {
	var rows [4]value
	for i, address := range addresses {
		row := f.Let(emit.Load(emit.I32x4, address, offset))
		rows[i] = f.Let(emit.Shuffle(row, row, 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12))
	}
	var words []value
	for _, interleave := range [][]int{{0, 4, 1, 5}, {2, 6, 3, 7}} {
		left, right := f.Let(emit.Shuffle(rows[0], rows[1], interleave...)), f.Let(emit.Shuffle(rows[2], rows[3], interleave...))
		words = append(words, f.Let(emit.Shuffle(left, right, 0, 2)), f.Let(emit.Shuffle(left, right, 1, 3)))
	}
	return words
}

func hashFour() *emit.Func {
	var states, blocks, schedule, constants value
	f := emit.NewFunc("hashFour", &states, &blocks, &schedule, &constants)
	for quarter := range 4 {
		for i, word := range gatherWords(f, [4]value{blocks, blocks.Plus(64), blocks.Plus(128), blocks.Plus(192)}, 16*quarter) {
			f.Store(schedule, vectorSize*(4*quarter+i), word)
		}
	}
	s := newHasher(f, initialVector)
	word, constant := f.Let(schedule), f.Let(constants)
	s.roundsInEights(16, func(i int) value { return vectorAt(word, i).Add(emit.Load32(emit.I32x4, constant, 4*i)) }, func() {
		f.Advance(word, vectorSize*8)
		f.Advance(constant, 4*8)
	})
	s.expandingRounds(schedule, constants)
	s.addToState(initialVector)
	for i, variable := range s.state {
		f.Store(states, vectorSize*i, variable)
	}
	return f
}

func compressBlocks() *emit.Func {
	var state, blocks, count value
	f := emit.NewFunc("compressBlocks", &state, &blocks, &count)
	stored := func(i int) value { return emit.Load(emit.I32, state, 4*i) }
	s := newHasher(f, stored)
	f.Repeat(count, func() {
		var w [16]value
		for i := range 64 {
			if i < 16 {
				w[i] = f.Let(emit.Load(emit.I32, blocks, 4*i))
				f.Set(w[i], pick(emit.Int(0x00ff00ff), w[i].Rotr(24), w[i].Rotr(8))) // swap the bytes
			} else {
				f.Set(w[i%16], nextWord(func(n int) value { return w[(i-n)%16] }))
			}
			s.round(w[i%16].Add(emit.Const(emit.I32, int64(sha2.RoundConstant256(i)))))
		}
		s.addToState(stored)
		for i, variable := range s.state {
			f.Store(state, 4*i, variable)
		}
		f.Advance(blocks, 64)
	})
	return f
}
