package link

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/toolchain/emit"
)

// maxGap bounds the zeros that mergeData writes out between two segments.
const maxGap = 1 << 16

const activeSegment, i32Const, endOfExpression = 0, 0x41, 0x0b

type segment struct {
	address int
	bytes   []byte
}

// mergeData joins neighbouring data segments. Go's linker starts a new one at
// every short run of zeros, tens of thousands in all. Their addresses compress
// far worse than the zeros would, and each costs time in every new instance.
func (m *module) mergeData(keepLines bool) error {
	segments, ok := readSegments(m.sections[dataSection])
	if !ok {
		return errMalformed
	}
	// They are not all in order, and the zeros in a gap must not cover a segment.
	slices.SortFunc(segments, func(a, b segment) int { return a.address - b.address })
	var merged []segment
	end := 0
	for _, s := range segments {
		if s.address < end {
			return errMalformed
		}
		if len(merged) == 0 || s.address-end > maxGap {
			merged, end = append(merged, segment{address: s.address}), s.address
		}
		last := &merged[len(merged)-1]
		last.bytes = append(append(last.bytes, make([]byte, s.address-end)...), s.bytes...)
		end = s.address + len(s.bytes)
	}
	section := number(nil, len(merged))
	for _, s := range merged {
		if !keepLines {
			if err := dropLines(s.bytes); err != nil {
				return err
			}
		}
		section = emit.Int(s.address).Append(append(section, activeSegment))
		section = sized(append(section, endOfExpression), s.bytes)
	}
	m.sections[dataSection] = section
	return nil
}

func readSegments(section []byte) (segments []segment, ok bool) {
	ok = true
	r := reader{section, &ok}
	for r.number(); r.more(); {
		// An address is a signed number, but a positive one reads the same as unsigned.
		mode, opcode, address, terminator := r.number(), r.number(), r.number(), r.number()
		if mode != activeSegment || opcode != i32Const || terminator != endOfExpression {
			return nil, false
		}
		segments = append(segments, segment{address, r.sized().data})
	}
	return segments, ok
}
