package main

import "github.com/stealthscan/stealthscan/wasm/internal/kernel/sha2"

// hasher writes SHA-256 (FIPS 180-4, section 6.2) on eight messages.
type hasher struct {
	*file
	state        [8]string // the registers that hold a to h. Eight rounds bring them back to their places
	bXorC, aXorB string
}

const word, mixed, spare, earlier = "Y10", "Y11", "Y12", "Y13"

// mix leaves in mixed one of the four sigma functions: the XOR of some rotations, and of a shift unless that is 0.
func (s *hasher) mix(x string, shift int, rotations ...int) {
	first := true
	term := func(name string, count int) {
		if first {
			s.op(name, immediate(count), x, mixed)
		} else {
			s.op(name, immediate(count), x, spare)
			s.op("VPXOR", spare, mixed, mixed)
		}
		first = false
	}
	if shift != 0 {
		term("VPSRLD", shift)
	}
	for _, n := range rotations {
		term("VPSRLD", n)
		term("VPSLLD", 32-n)
	}
}

func (s *hasher) add(to, term string) { s.op("VPADDD", term, to, to) }

// round takes the round's word, with its constant added, in word.
func (s *hasher) round() {
	a, b, c, d, e, f, g, h := s.state[0], s.state[1], s.state[2], s.state[3], s.state[4], s.state[5], s.state[6], s.state[7]
	s.add(h, word)
	s.op("VPXOR", f, g, spare)
	s.op("VPAND", e, spare, spare)
	s.op("VPXOR", g, spare, spare)
	s.add(h, spare)
	s.mix(e, 0, 6, 11, 25)
	s.add(h, mixed)
	s.add(d, h)
	s.op("VPXOR", a, b, s.aXorB)
	s.op("VPAND", s.aXorB, s.bXorC, spare)
	s.op("VPXOR", b, spare, spare)
	s.add(h, spare)
	s.mix(a, 0, 2, 13, 22)
	s.add(h, mixed)
	s.state, s.bXorC, s.aXorB = [8]string{h, a, b, c, d, e, f, g}, s.aXorB, s.bXorC
}

// The registers that point at the digests, at the next round's word and at its constant.
const digests, schedule, constants = "DI", "SI", "DX"

// rounds runs count rounds. Each starts with its constant in word, to which prepare adds.
func (s *hasher) rounds(name string, count int, prepare func(i int)) {
	s.repeat(name, "CX", count/8, func() {
		for i := range 8 {
			s.op("VPBROADCASTD", at(constants, 4*i), word)
			prepare(i)
			s.round()
		}
		s.op("ADDQ", immediate(8*vectorSize), schedule)
		s.op("ADDQ", immediate(8*4), constants)
	})
}

// expand stores the schedule's next word, and adds it to word.
func (s *hasher) expand(i int) {
	const next = "Y14"
	back := func(n int) string { return at(schedule, vectorSize*(i-n)) }
	s.op("VMOVDQU", back(15), earlier)
	s.mix(earlier, 3, 7, 18)
	s.op("VPADDD", back(16), mixed, next)
	s.add(next, back(7))
	s.op("VMOVDQU", back(2), earlier)
	s.mix(earlier, 10, 17, 19)
	s.add(next, mixed)
	s.op("VMOVDQU", next, back(0))
	s.add(word, next)
}

// block adds to the digests what rounds makes of the state.
func (s *hasher) block(rounds func()) {
	s.op("VPXOR", s.state[1], s.state[2], s.bXorC)
	rounds()
	for i, register := range s.state {
		s.add(register, at(digests, vectorSize*i))
		s.op("VMOVDQU", register, at(digests, vectorSize*i))
	}
}

func sha256() string {
	const secondBlock = "BX"
	s := hasher{file: newFile(), bXorC: "Y8", aXorB: "Y9"}
	s.function("hash", [][2]string{{"digests", digests}, {"schedule", schedule}, {"secondBlock", secondBlock}}, func() {
		for i := range s.state {
			s.state[i] = vector(i)
			s.op("VPBROADCASTD", inTable("initial", 4*i), s.state[i])
			s.op("VMOVDQU", s.state[i], at(digests, vectorSize*i))
		}
		s.op("LEAQ", inTable("roundConstants", 0), constants)
		s.block(func() {
			s.rounds("given", 16, func(i int) { s.add(word, at(schedule, vectorSize*i)) })
			s.rounds("expanded", 48, s.expand)
		})
		s.op("TESTQ", secondBlock, secondBlock)
		s.op("JZ", "done")
		s.op("MOVQ", secondBlock, constants)
		s.block(func() { s.rounds("shared", 64, func(int) {}) })
		s.label("done")
	})

	var initial, roundConstants []uint64
	for _, n := range sha2.Initial256() {
		initial = append(initial, uint64(n))
	}
	for i := range 64 {
		roundConstants = append(roundConstants, uint64(sha2.RoundConstant256(i)))
	}
	s.table("initial", 4, initial)
	s.table("roundConstants", 4, roundConstants)
	return s.String()
}
