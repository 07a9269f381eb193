//go:build wasm && kernels

package kernel

import "github.com/stealthscan/stealthscan/wasm/internal/kernel/fused"

// powers holds 16^i times two public points, one in each lane, as Y+X, Y-X, 2d·T and 2Z.
type powers [fused.Nibbles][4]pair

// buckets multiplies by Yao's method, which lets several scalars share one point's doublings.
// Each power goes into the bucket for its digit's magnitude, and the product is the sum of each bucket times its magnitude.
type buckets struct {
	sums [fused.Buckets]pointPair
	// digits has a zero before the first digit and after the last, for which the kernel moves no bucket.
	digits [fused.Nibbles + 2][2]int32
	// inHand is the bucket that is being added to.
	inHand pointPair
}

var identity = pointPair{1: {{1, 1}}, 2: {{1, 1}}}

// set overwrites the point.
func (p *powers) set(point *pointPair, scratch *scratch) {
	var twiceD pair
	pairAdd(&twiceD, &curveD, &curveD)
	for i := range p {
		if i > 0 {
			pairDouble(point, fused.NibbleBits, scratch)
		}
		x, y, z, t := &point[0], &point[1], &point[2], &point[3]
		plus, minus, cross, twiceZ := &p[i][0], &p[i][1], &p[i][2], &p[i][3]
		pairAdd(plus, y, x)
		pairSub(minus, y, x)
		pairScale(minus, minus, 1)
		pairMul(cross, t, &twiceD)
		pairAdd(twiceZ, z, z)
	}
}

// setScalar writes a clamped scalar in one lane's digits, each from -8 to 8.
func (b *buckets) setScalar(lane int, scalar *[32]byte) {
	const radix = 1 << fused.NibbleBits
	var carry int32
	for i := range uint(fused.Nibbles) {
		digit := int32(scalar[i/2]>>(i%2*fused.NibbleBits))&(radix-1) + carry
		// A clamped scalar's last digit is at most 8, so it carries nothing.
		carry = (digit + radix/2 - 1) >> fused.NibbleBits
		b.digits[i+1][lane] = digit - carry*radix
	}
}

// multiply sets product to each lane's scalar times that lane's point.
func (b *buckets) multiply(product *pointPair, of *powers, scratch *scratch) {
	for i := range b.sums {
		b.sums[i] = identity
	}
	pairFillBuckets(&b.sums, &b.digits, of, &b.inHand, scratch)
	// The running sum holds every bucket from this one up, so the product gains each as often as its magnitude.
	running := &b.sums[fused.Buckets-1]
	*product = *running
	for i := fused.Buckets - 2; i >= 0; i-- {
		running.add(running, &b.sums[i])
		product.add(product, running)
	}
}
