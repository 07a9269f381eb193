package kernel

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

var prime = new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 255), big.NewInt(19))

func littleEndian(bytes [32]byte) *big.Int {
	slices.Reverse(bytes[:])
	return new(big.Int).SetBytes(bytes[:])
}

func (p *pair) value(lane int) *big.Int {
	total := new(big.Int)
	for i, limb := range p {
		total.Add(total, new(big.Int).Lsh(big.NewInt(int64(limb[lane])), uint(51*i+1)/2))
	}
	return total
}

func TestPairEncodesCanonically(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 5000 {
		// Near 0, p, 2p and 3p, or anywhere up to the bound of a difference.
		var p pair
		lane, multiple := trial%2, uint32(trial/2%5)
		for i := range p {
			mask := uint32(1)<<(26-i%2) - 1
			p[i] = [2]uint32{random.Uint32N(3*mask + 1<<18), random.Uint32N(3*mask + 1<<18)}
			if multiple < 4 {
				p[i][lane] = multiple * mask
			}
		}
		if multiple < 4 {
			p[0][lane] += random.Uint32N(60) - 25*multiple
		}
		want := p.value(lane)
		want.Mod(want, prime)
		var encoding [32]byte
		p.encode(lane, &encoding)
		if littleEndian(encoding).Cmp(want) != 0 || (p.isZero(lane) == 1) != (want.Sign() == 0) {
			t.Fatalf("lane %d of %x: got %x, want %x", lane, p, littleEndian(encoding), want)
		}
		encoding[31] |= 0x80
		if p.setLane(lane, &encoding); p.value(lane).Cmp(want) != 0 {
			t.Fatalf("setLane(%x) gave %x", encoding, p)
		}
	}
}
