//go:build wasm && kernels

package kernel

// rootOfMinusOne is a square root of -1.
var rootOfMinusOne = [10]uint32{0x20ea0b0, 0x186c9d2, 0x8f189d, 0x35697f, 0xbd0c60, 0x1fbd7a7, 0x2804c9e, 0x1e16569, 0x4fc1d, 0xae0c92}

// decode finds a point with each encoding's y, as in RFC 8032, section 5.1.3, but with either sign. If there is none, it gives the identity.
func (p *pointPair) decode(first, second *[32]byte, scratch *scratch) {
	*p = identity
	x, y, t := &p[0], &p[1], &p[3]
	y.setLane(0, first)
	y.setLane(1, second)

	// x² is u/v, and u·(uv)^((p-5)/8) is a root of that, or of its negative, or of neither.
	var u, v, square, root, difference, sum, correction pair
	pairSquare(&square, y)
	pairSub(&u, &square, &one)
	pairScale(&u, &u, 1)
	pairMul(&v, &square, &curveD)
	pairAdd(&v, &v, &one)
	pairMul(&root, &u, &v)
	raise(&root, rootExponent, scratch)
	multiply(&root, &root, &u)

	pairSquare(&square, &root)
	multiply(&square, &square, &v)
	pairSub(&difference, &square, &u)
	pairAdd(&sum, &square, &u)
	for lane := range 2 {
		isRoot := difference.isZero(lane)
		isRootOfNegative := sum.isZero(lane) &^ isRoot
		isOnCurve := isRoot | isRootOfNegative
		for limb := range correction {
			correction[limb][lane] = rootOfMinusOne[limb] * isRootOfNegative
			y[limb][lane] *= isOnCurve
		}
		correction[0][lane] += isRoot
		y[0][lane] += isOnCurve ^ 1
	}
	pairMul(x, &root, &correction)
	pairMul(t, x, y)
}

// An exponent is a power that raise can take. Both start with 250 bits of one, so they share most of their steps.
type exponent int

const (
	inverseExponent exponent = iota // p-2 = (2^250 - 1)·2^5 + 11
	rootExponent                    // (p-5)/8 = (2^250 - 1)·2^2 + 1
)

// raise replaces z with a power of it. It leaves the first two elements of scratch alone, so z may be one of them.
func raise(z *pair, to exponent, scratch *scratch) {
	// onesN is z^(2^N - 1).
	eleven, ones5, ones10, ones50, t, u := &scratch[2], &scratch[3], &scratch[4], &scratch[5], &scratch[6], &scratch[7]
	shiftMul := func(out, a *pair, squarings int, b *pair) {
		pairSquare(u, a)
		for range squarings - 1 {
			pairSquare(u, u)
		}
		multiply(out, u, b)
	}
	shiftMul(t, z, 3, z) // z^9
	shiftMul(eleven, z, 1, t)
	shiftMul(ones5, eleven, 1, t)
	shiftMul(ones10, ones5, 5, ones5)
	shiftMul(t, ones10, 10, ones10)
	shiftMul(t, t, 20, t)
	shiftMul(ones50, t, 10, ones10)
	shiftMul(t, ones50, 50, ones50)
	shiftMul(t, t, 100, t)
	shiftMul(t, t, 50, ones50)
	if to == inverseExponent {
		shiftMul(z, t, 5, eleven)
	} else {
		shiftMul(z, t, 2, z)
	}
}
