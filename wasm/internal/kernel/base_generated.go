//go:build wasm && kernels

package kernel

import "filippo.io/edwards25519"

// baseTable holds column·32^row·G in both lanes, as (y+x)/2, (y-x)/2 and d·x·y.
type baseTable [BaseRows * BaseColumns][3]pair

var (
	// The curve's constant d is -121665/121666.
	curveD = pair{
		{0x35978a3, 0x35978a3}, {0xd37284, 0xd37284}, {0x3156ebd, 0x3156ebd}, {0x6a0a0e, 0x6a0a0e}, {0x1c029, 0x1c029},
		{0x179e898, 0x179e898}, {0x3a03cbb, 0x3a03cbb}, {0x1ce7198, 0x1ce7198}, {0x2e2b6ff, 0x2e2b6ff}, {0x1480db3, 0x1480db3},
	}
	base *baseTable
)

// multiplesOfBase computes the table on first use. That is quick, and keeps it out of the download.
func multiplesOfBase() *baseTable {
	if base == nil {
		base = newBaseTable()
	}
	return base
}

func newBaseTable() *baseTable {
	table := new(baseTable)
	w := Workspace{z: make([]pair, len(table)), products: make([]pair, len(table))}
	var generator Point
	generator.Set(edwards25519.NewGeneratorPoint())
	var step pointPair
	step.setLane(0, &generator)
	step.setLane(1, &generator)
	for row := range BaseRows {
		multiple := pointPair{1: one, 2: one}
		for column := range BaseColumns {
			if column > 0 {
				multiple.add(&multiple, &step)
			}
			i := row*BaseColumns + column
			table[i][0], table[i][1] = multiple[0], multiple[1]
			pairAdd(&w.z[i], &multiple[2], &multiple[2])
		}
		step.add(&multiple, &multiple)
	}
	w.invertZ()

	var halfX, halfY, fourD pair
	pairScale(&fourD, &curveD, 4)
	for i := range table {
		plus, minus, cross := &table[i][0], &table[i][1], &table[i][2]
		multiply(&halfX, &table[i][0], &w.z[i])
		multiply(&halfY, &table[i][1], &w.z[i])
		pairAdd(plus, &halfY, &halfX)
		pairSub(minus, &halfY, &halfX)
		pairScale(minus, minus, 1)
		multiply(cross, &halfX, &halfY)
		multiply(cross, cross, &fourD)
	}
	return table
}

// add is the complete addition of RFC 8032, section 5.1.4, with its names.
func (p *pointPair) add(q, r *pointPair) {
	const x, y, z, t = 0, 1, 2, 3
	var a, b, c, d, e, f, g, h pair
	pairSub(&a, &q[y], &q[x])
	pairSub(&e, &r[y], &r[x])
	pairScale(&e, &e, 1)
	multiply(&a, &a, &e)
	pairAdd(&b, &q[y], &q[x])
	pairAdd(&e, &r[y], &r[x])
	multiply(&b, &b, &e)
	multiply(&c, &q[t], &r[t])
	pairAdd(&e, &curveD, &curveD)
	multiply(&c, &c, &e)
	pairAdd(&d, &q[z], &q[z])
	multiply(&d, &d, &r[z])

	pairSub(&e, &b, &a)
	pairSub(&f, &d, &c)
	pairScale(&f, &f, 1)
	pairAdd(&g, &d, &c)
	pairAdd(&h, &b, &a)
	multiply(&p[x], &e, &f)
	multiply(&p[y], &g, &h)
	multiply(&p[t], &e, &h)
	multiply(&p[z], &f, &g)
}
