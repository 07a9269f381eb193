package fused

import (
	"math"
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

func (e *Element) equals(n *big.Int) bool {
	rest := new(big.Int).Set(n)
	for _, limb := range e {
		whole, _ := big.NewFloat(limb).Int(nil)
		rest.Sub(rest, whole)
	}
	return rest.Mod(rest, prime).Sign() == 0
}

func largestCarried(limb int) int64 { return 1<<(width(limb)-1) + 1<<(width(limb)-11) }

func TestSetGivesCarriedLimbs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 5000 {
		var bytes [32]byte
		for i := range bytes {
			bytes[i] = []byte{0xff, 0, byte(0xff * random.IntN(2)), byte(0xff >> random.IntN(8)), byte(random.Uint32())}[trial%5]
		}
		var e Element
		e.Set(&bytes)
		want := littleEndian(bytes)
		if !e.equals(want.SetBit(want, 255, 0)) {
			t.Fatalf("%x became %x", bytes, e)
		}
		for k, limb := range e {
			if units := math.Ldexp(limb, -Start(k)); units != math.Trunc(units) || math.Abs(units) > float64(largestCarried(k)) {
				t.Fatalf("%x has limb %d at %x", bytes, k, limb)
			}
		}
	}
}

func TestBytesTakesLimbsAtTheirExtremes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 50_000 {
		var e Element
		for k := range e {
			most := largestCarried(k)
			units := []int64{most, -most, 0, random.Int64N(41) - 20, random.Int64N(2*most) - most}[random.IntN(5)]
			e[k] = math.Ldexp(float64(units), Start(k))
		}
		var bytes [32]byte
		if e.Bytes(&bytes); bytes[31] > 0x7f || !e.equals(littleEndian(bytes)) {
			t.Fatalf("%x became %x", e, bytes)
		}
	}
}

func TestSignedDigitsSpellTheScalar(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	scalar := [32]byte(slices.Repeat([]byte{0xff}, 32))
	for trial := range 500 {
		var digits [Rows][2]int32
		SignedDigits(&digits, trial%2, &scalar)
		total := new(big.Int)
		for _, row := range slices.Backward(digits[:]) {
			digit := int64(row[trial%2])
			if max(digit, -digit) >= Columns {
				t.Fatalf("%x has the digit %d", scalar, digit)
			}
			total.Add(total.Lsh(total, DigitBits), big.NewInt(digit))
		}
		if total.Cmp(littleEndian(scalar)) != 0 {
			t.Fatalf("the digits of %x spell %x", scalar, total)
		}
		_, _ = random.Read(scalar[:])
	}
}
