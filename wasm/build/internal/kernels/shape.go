package kernels

import (
	"strings"

	"github.com/stealthscan/stealthscan/wasm/build/internal/emit"
)

const base64Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

func eachByte(b byte) value { return emit.Const(emit.I8x16, int64(b)) }

func bytesAt(address value, offset int) value { return emit.Load(emit.I8x16, address, offset) }

func anyBit(v value) value { return emit.Op(emit.I32, emit.SIMD+0x53, v) }

// above is how far each byte of v exceeds that of limit, or zero.
func above(v, limit value) value { return emit.Op(emit.I8x16, emit.SIMD+0x73, v, limit) }

// table returns a vector for lookUp, whose lane i is entry(i).
func table(entry func(i int) int) value {
	var lanes []int64
	for i := range vectorSize {
		lanes = append(lanes, int64(entry(i)))
	}
	return emit.Const(emit.I8x16, lanes...)
}

func lookUp(table, indexes value) value { return emit.Op(emit.I8x16, emit.SIMD+0x0e, table, indexes) }

// fitShape checks a text against a shape's ranges, and then decodes and checks its blocks.
func fitShape() *emit.Func {
	var data, low, high, size, blocks, count, decoded value
	f := emit.NewFunc("fitShape", &data, &low, &high, &size, &blocks, &count, &decoded)

	wrong, at, last := f.Let(eachByte(0)), f.Let(emit.Int(0)), f.Let(size.Plus(-vectorSize))
	backslash := f.Let(eachByte('\\'))
	check := func(at value) {
		text := f.Let(bytesAt(data.Add(at), 0))
		f.Set(wrong, wrong.Or(above(bytesAt(low.Add(at), 0), text).Or(above(text, bytesAt(high.Add(at), 0))).Or(text.Equal(backslash))))
	}
	f.Loop(func() value {
		check(at)
		f.Advance(at, vectorSize)
		return at.Less(last)
	})
	check(last) // it overlaps the one before it
	f.If(anyBit(wrong), func() { f.Return(emit.Int(0)) })

	const skipAt, maskAt, wantAt, offsetAt, blockSize = 0, 16, 32, 48, 64
	decoder := newBase64Decoder(f)
	f.Repeat(count, func() {
		digits := pick(bytesAt(blocks, skipAt), decoder.zeroDigit, bytesAt(data.Add(emit.Load(emit.I32, blocks, offsetAt)), 0))
		out, invalid := decoder.decode(f, f.Let(digits))
		f.Store(decoded, 0, out)
		f.Set(wrong, wrong.Or(invalid).Or(out.And(bytesAt(blocks, maskAt)).Xor(bytesAt(blocks, wantAt))))
		f.Advance(blocks, blockSize)
		f.Advance(decoded, 12)
	})
	f.Return(anyBit(wrong).Xor(emit.Int(1)))
	return f
}

// base64Decoder holds the constants of Muła and Lemire's method, which looks a
// digit up by its two nibbles. They are variables so that they stay out of the loop.
type base64Decoder struct {
	zeroDigit, nibble, slash          value
	invalidUnder, nibbleBit, shiftFor value
	sixBits, weights                  value
}

func newBase64Decoder(f *emit.Func) base64Decoder {
	return base64Decoder{
		zeroDigit: f.Let(eachByte('A')), nibble: f.Let(eachByte(15)), slash: f.Let(eachByte('/')),
		// For a low nibble, a bit for each high nibble with which it is no digit.
		invalidUnder: f.Let(table(func(low int) (bits int) {
			for high := range 8 {
				if !strings.ContainsRune(base64Alphabet, rune(high<<4|low)) {
					bits |= 1 << high
				}
			}
			return bits
		})),
		nibbleBit: f.Let(table(func(high int) int { return 1 << high })),
		// What to add to a digit with this high nibble. '/' shares '+'s, so it uses the entry before.
		shiftFor: f.Let(table(func(high int) int {
			for value, digit := range base64Alphabet {
				if digit != '/' && int(digit>>4) == high || digit == '/' && int(digit>>4)-1 == high {
					return value - int(digit)
				}
			}
			return 0
		})),
		sixBits: f.Let(emit.Const(emit.I32x4, 0x003f003f)),
		weights: f.Let(emit.Const(emit.I32x4, 1<<16|1<<12)),
	}
}

// decode turns 16 ASCII digits into 12 bytes. Invalid is not zero if one was no digit.
func (d base64Decoder) decode(f *emit.Func, digits value) (out, invalid value) {
	high := f.Let(digits.As(emit.I32x4).Shr(4).As(emit.I8x16).And(d.nibble))
	invalid = lookUp(d.invalidUnder, digits.And(d.nibble)).And(lookUp(d.nibbleBit, high))
	values := f.Let(digits.Add(lookUp(d.shiftFor, high.Add(digits.Equal(d.slash)))).As(emit.I32x4))

	// Join two digits into 12 bits, and two of those into 24. Then put each lane's three bytes in order.
	const dotProduct = emit.SIMD + 0xba
	twelves := values.And(d.sixBits).Shl(6).Or(values.Shr(8).And(d.sixBits))
	triples := f.Let(emit.Op(emit.I8x16, dotProduct, twelves, d.weights))
	return f.Let(emit.Shuffle(triples, triples, 2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 3, 3, 3, 3)), invalid
}
