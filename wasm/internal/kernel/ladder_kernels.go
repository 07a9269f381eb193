//go:build wasm && kernels

package kernel

import (
	"encoding/binary"
	"unsafe"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/fused"
)

// WebAssembly has one thread, so this build may keep state in globals.
var scalarLadder bool

// UseScalarLadder makes X25519 run without SIMD, which is faster under wazero.
func UseScalarLadder() { scalarLadder = true }

// announceLadders tells the host that some ladders start, or with 0 that they have ended,
// so that it can time them. The host says whether they are for fusedLadder.
//
//go:wasmimport stealthscan ladders
func announceLadders(count uint32) (useFused bool)

// fusedLadder is the side module's ladder. It takes a fused.Ladders.
//
//go:wasmimport stealthscan fused_ladder
//go:noescape
func fusedLadder(work unsafe.Pointer)

// These show whether the host has a fused ladder. One that has will choose it within the first laddersToTell, if only to time it.
var (
	laddersClimbed int
	hasChosenFused bool
)

const laddersToTell = 500

// leastGroup is the fewest scalars for which sharing a point's doublings is faster than their ladders.
// That is more where the ladder is faster than the integer SIMD that the sharing runs on.
func leastGroup() int {
	const againstIntegerLadder, againstFasterLadder = 2, 6
	if scalarLadder || hasChosenFused || laddersClimbed < laddersToTell {
		return againstFasterLadder
	}
	return againstIntegerLadder
}

// climbLadders leaves each secret in w.x/w.z.
func (w *Workspace) climbLadders(batch []Candidate) {
	w.montgomery(batch)
	useFused := announceLadders(uint32(2 * len(w.x)))
	laddersClimbed += len(batch)
	hasChosenFused = hasChosenFused || useFused
	scalars := &w.ladders.Scalars
	for i := range w.x {
		x, z := &w.x[i], &w.z[i]
		first, second := &inLane(batch, i, 0).Scalar, &inLane(batch, i, 1).Scalar
		for word := range scalars {
			scalars[word][0] = binary.LittleEndian.Uint32(first[4*word:])
			scalars[word][1] = binary.LittleEndian.Uint32(second[4*word:])
		}
		switch {
		case useFused:
			climbFused(x, z, &w.ladders)
		case scalarLadder:
			for lane := range min(2, len(batch)-2*i) {
				singleLadder(&x[0][lane], &z[0][lane], &scalars[0][lane], &w.scratch)
			}
		default:
			pairLadder(x, z, scalars, &w.scratch)
		}
	}
	announceLadders(0)
}

// montgomery sets w.x to each Peer's u.
func (w *Workspace) montgomery(batch []Candidate) {
	w.resize(len(batch))
	for i := range w.x {
		y := &w.y[i]
		y.setLane(0, &inLane(batch, i, 0).Peer)
		y.setLane(1, &inLane(batch, i, 1).Peer)
		pairAdd(&w.x[i], &one, y)
		pairSub(&w.z[i], &one, y)
	}
	w.divideXByZ()
}

// climbFused is pairLadder on the side module.
func climbFused(x, z *pair, work *fused.Ladders) {
	var bytes [32]byte
	for lane := range 2 {
		x.encode(lane, &bytes)
		work.X.SetLane(lane, &bytes)
	}
	fusedLadder(unsafe.Pointer(work))
	for lane := range 2 {
		work.X.LaneBytes(lane, &bytes)
		x.setLane(lane, &bytes)
		work.Z.LaneBytes(lane, &bytes)
		z.setLane(lane, &bytes)
	}
}
