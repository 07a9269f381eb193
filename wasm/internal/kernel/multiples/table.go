package multiples

import (
	"encoding/binary"

	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/fused"
)

// words is a field element's encoding. A lookup reads a whole row, which is quicker in four words than in five limbs.
type words [4]uint64

// row holds the entries for one digit of a scalar.
type row [fused.Columns]struct{ plus, minus, cross words }

// Table is a point's table for portable Go.
type Table [fused.Rows]row

// Set fills the table for a public point.
func (t *Table) Set(point *edwards25519.Point) {
	Each(point, func(index int, entry *Entry) {
		stored := &t[index/fused.Columns][index%fused.Columns]
		stored.plus = wordsOf(&entry.Plus)
		stored.minus = wordsOf(&entry.Minus)
		stored.cross = wordsOf(&entry.Cross)
	})
}

// Multiply sets y/z to the Edwards y of scalar times the point, in constant time.
func (t *Table) Multiply(y, z *field.Element, scalar *[32]byte) {
	var digits [fused.Rows][2]int32
	fused.SignedDigits(&digits, 0, scalar)
	var sum extended
	sum.y.One()
	sum.z.One()
	var entry Entry
	for i := range t {
		digit := digits[i][0]
		signMask := digit >> 31
		t[i].lookUp(&entry, uint64((digit^signMask)-signMask))
		sum.add(&entry, int(signMask&1))
	}
	*y = sum.y
	*z = sum.z
}

// lookUp reads every column, so that the one it keeps stays secret.
func (r *row) lookUp(entry *Entry, wanted uint64) {
	var masks [fused.Columns]uint64
	for column := range masks {
		// The difference borrows only from zero.
		masks[column] = uint64(int64((uint64(column)^wanted)-1) >> 63)
	}
	var plus, minus, cross [32]byte
	for word := range len(words{}) {
		var plusWord, minusWord, crossWord uint64
		for column := range r {
			plusWord |= r[column].plus[word] & masks[column]
			minusWord |= r[column].minus[word] & masks[column]
			crossWord |= r[column].cross[word] & masks[column]
		}
		binary.LittleEndian.PutUint64(plus[8*word:], plusWord)
		binary.LittleEndian.PutUint64(minus[8*word:], minusWord)
		binary.LittleEndian.PutUint64(cross[8*word:], crossWord)
	}
	// Only a wrong length fails.
	_, _ = entry.Plus.SetBytes(plus[:])
	_, _ = entry.Minus.SetBytes(minus[:])
	_, _ = entry.Cross.SetBytes(cross[:])
}

func wordsOf(element *field.Element) (w words) {
	encoding := element.Bytes()
	for i := range w {
		w[i] = binary.LittleEndian.Uint64(encoding[8*i:])
	}
	return w
}

// extended is a point in the coordinates of RFC 8032, section 5.1.4.
type extended struct{ x, y, z, t field.Element }

// add is that section's addition, with its names, and with each of A to D halved. It subtracts if negate is 1. It overwrites the entry.
func (p *extended) add(entry *Entry, negate int) {
	var a, b, c, e, f, g, h field.Element
	// The negative of a point has Plus and Minus exchanged, and Cross negated, which exchanges F and G.
	entry.Plus.Swap(&entry.Minus, negate)
	a.Multiply(a.Subtract(&p.y, &p.x), &entry.Minus)
	b.Multiply(b.Add(&p.y, &p.x), &entry.Plus)
	c.Multiply(&p.t, &entry.Cross)
	e.Subtract(&b, &a)
	f.Subtract(&p.z, &c)
	g.Add(&p.z, &c)
	h.Add(&b, &a)
	f.Swap(&g, negate)
	p.x.Multiply(&e, &f)
	p.y.Multiply(&g, &h)
	p.t.Multiply(&e, &h)
	p.z.Multiply(&f, &g)
}
