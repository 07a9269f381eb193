package fused

// Pair is two elements, limb by limb, as WebAssembly's vectors hold them.
type Pair [Limbs][2]float64

// SetLane is Element.Set for one lane.
func (p *Pair) SetLane(lane int, bytes *[32]byte) {
	var e Element
	e.Set(bytes)
	for k := range e {
		p[k][lane] = e[k]
	}
}

// LaneBytes is Element.Bytes for one lane.
func (p *Pair) LaneBytes(lane int, out *[32]byte) {
	var e Element
	for k := range e {
		e[k] = p[k][lane]
	}
	e.Bytes(out)
}

// Ladders is the memory of the side module's ladder, which takes u in X and leaves X/Z = scalar·u.
type Ladders struct {
	X, Z    Pair
	Scalars [8][2]uint32 // clamped
	Scratch [LadderSlots + 4]Pair
}
