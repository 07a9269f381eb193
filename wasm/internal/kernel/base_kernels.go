//go:build wasm && kernels

package kernel

import (
	"filippo.io/edwards25519"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/fused"
)

// baseTable holds column·32^row times a point in both lanes, as (y+x)/2, (y-x)/2 and d·x·y.
type baseTable [fused.Rows * fused.Columns][3]pair

var (
	// The curve's constant d is -121665/121666.
	curveD = pair{
		{0x35978a3, 0x35978a3}, {0xd37284, 0xd37284}, {0x3156ebd, 0x3156ebd}, {0x6a0a0e, 0x6a0a0e}, {0x1c029, 0x1c029},
		{0x179e898, 0x179e898}, {0x3a03cbb, 0x3a03cbb}, {0x1ce7198, 0x1ce7198}, {0x2e2b6ff, 0x2e2b6ff}, {0x1480db3, 0x1480db3},
	}
	base *baseTable
)

// multiplesOfBase computes the table on first use. That is quick, and keeps it out of the download.
func (w *Workspace) multiplesOfBase() *baseTable {
	if base == nil {
		base = new(baseTable)
		w.tabulate(base, edwards25519.NewGeneratorPoint())
	}
	return base
}

// tabulate fills a table with the multiples of a public point. It works on an
// even row in one lane and the next row in the other, and overwrites w.x, w.y and w.z.
func (w *Workspace) tabulate(table *baseTable, point *edwards25519.Point) {
	var step pointPair
	var prepared Point
	prepared.Set(point)
	step.setLane(0, &prepared)
	step.setLane(1, &prepared)
	timesRadix := step
	pairDouble(&timesRadix, fused.DigitBits, &w.scratch)
	for i := range step {
		for limb := range step[i] {
			step[i][limb][1] = timesRadix[i][limb][1]
		}
	}

	w.resize(len(table))
	for i := 0; i < len(w.z); {
		multiple := identity
		for column := range fused.Columns {
			if column > 0 {
				multiple.add(&multiple, &step)
			}
			w.x[i], w.y[i] = multiple[0], multiple[1]
			pairAdd(&w.z[i], &multiple[2], &multiple[2])
			i++
		}
		step = multiple // the last column is half the radix
		pairDouble(&step, fused.DigitBits+1, &w.scratch)
	}
	w.invertZ()

	var entry [3]pair
	var halfX, halfY, product, fourD pair
	pairScale(&fourD, &curveD, 4)
	for i := range w.z {
		pairMul(&halfX, &w.x[i], &w.z[i])
		pairMul(&halfY, &w.y[i], &w.z[i])
		pairAdd(&entry[0], &halfY, &halfX)
		pairSub(&entry[1], &halfY, &halfX)
		pairScale(&entry[1], &entry[1], 1)
		pairMul(&product, &halfX, &halfY)
		pairMul(&entry[2], &product, &fourD)
		even := i + i/fused.Columns*fused.Columns
		for k := range entry {
			entry[k].spread(&table[even][k], &table[even+fused.Columns][k])
		}
	}
}

// spread copies each lane to both lanes of a pair of its own.
func (p *pair) spread(first, second *pair) {
	for i := range p {
		first[i][0], first[i][1], second[i][0], second[i][1] = p[i][0], p[i][0], p[i][1], p[i][1]
	}
}

// add is the complete addition of RFC 8032, section 5.1.4, with its names.
func (p *pointPair) add(q, r *pointPair) {
	const x, y, z, t = 0, 1, 2, 3
	var a, b, c, d, e, f, g, h pair // e and f also hold the first four products' operands
	pairSub(&e, &q[y], &q[x])
	pairSub(&f, &r[y], &r[x])
	pairScale(&f, &f, 1)
	pairMul(&a, &e, &f)
	pairAdd(&e, &q[y], &q[x])
	pairAdd(&f, &r[y], &r[x])
	pairMul(&b, &e, &f)
	pairMul(&e, &q[t], &r[t])
	pairAdd(&f, &curveD, &curveD)
	pairMul(&c, &e, &f)
	pairAdd(&e, &q[z], &q[z])
	pairMul(&d, &e, &r[z])

	pairSub(&e, &b, &a)
	pairSub(&f, &d, &c)
	pairScale(&f, &f, 1)
	pairAdd(&g, &d, &c)
	pairAdd(&h, &b, &a)
	pairMul(&p[x], &e, &f)
	pairMul(&p[y], &g, &h)
	pairMul(&p[t], &e, &h)
	pairMul(&p[z], &f, &g)
}
