package json

// Int reads a whole number of at most 18 digits, in any notation. It also
// accepts one in quotes, as Stellar RPC writes 64-bit numbers.
func (r *Reader) Int() int64 {
	if r.Null() {
		return 0
	}
	from := r
	inQuotes := r.Peek() == '"'
	if inQuotes {
		// The space tells the inner reader that the number has ended.
		digits := append([]byte(nil), r.quoted()...)
		from = &Reader{Data: append(digits, ' ')}
	}
	value, whole := from.number()
	hasExcess := inQuotes && !from.Finish()
	if !whole || hasExcess {
		r.fail(Invalid)
		return 0
	}
	return value
}

// Uint32 reads a whole number that fits 32 bits.
func (r *Reader) Uint32() uint32 {
	value := r.Int()
	if value>>32 != 0 {
		r.fail(Invalid)
		return 0
	}
	return uint32(value)
}

// intLimit is the least number that has too many digits for Int.
const intLimit = 1e18

// decimal is digits × 10^zeros, built a digit at a time. Trailing zeros are
// only counted, so that a long number such as 1.000…0 does not overflow.
type decimal struct {
	digits int64
	zeros  int
	// overflow means that digits has reached intLimit, and is of no more use.
	overflow bool
}

// push appends a digit, given as its value.
func (d *decimal) push(digit byte) {
	d.zeros++
	if digit != 0 {
		d.shift()
		d.digits += int64(digit)
	}
}

// shift multiplies the zeros into digits.
func (d *decimal) shift() {
	for ; d.zeros > 0 && d.digits != 0 && !d.overflow; d.zeros-- {
		d.overflow = d.digits >= intLimit/10
		d.digits *= 10
	}
	d.zeros = 0
}

// number consumes a number, and returns its value if it is whole and small enough.
func (r *Reader) number() (value int64, whole bool) {
	negative := r.Peek() == '-' && r.accept('-')
	var mantissa decimal
	if !r.accept('0') {
		r.digits(&mantissa)
	}
	if r.accept('.') {
		places := r.digits(&mantissa)
		mantissa.zeros -= places
	}
	if r.accept('e') || r.accept('E') {
		sign := 1
		if !r.accept('+') && r.accept('-') {
			sign = -1
		}
		var exponent decimal
		r.digits(&exponent)
		exponent.shift()
		// Any larger exponent has the same effect, and this one fits an int on every machine.
		const largestExponent = 1e9
		if exponent.overflow || exponent.digits > largestExponent {
			exponent.digits = largestExponent
		}
		mantissa.zeros += sign * int(exponent.digits)
	}
	whole = mantissa.zeros >= 0 || mantissa.digits == 0
	mantissa.shift()
	if negative {
		mantissa.digits = -mantissa.digits
	}
	return mantissa.digits, whole && !mantissa.overflow && r.Status == OK
}

// accept consumes c if it is next. A number at the end of the data may go on, so that is Short.
func (r *Reader) accept(c byte) bool {
	if r.Pos >= len(r.Data) {
		r.fail(Short)
	}
	if r.Status != OK || r.Data[r.Pos] != c {
		return false
	}
	r.Pos++
	return true
}

// digits consumes one or more digits and returns how many.
func (r *Reader) digits(into *decimal) int {
	start := r.Pos
	for ; r.Pos < len(r.Data) && r.Data[r.Pos]-'0' < 10; r.Pos++ {
		into.push(r.Data[r.Pos] - '0')
	}
	if r.Pos == len(r.Data) {
		r.fail(Short)
	} else if r.Pos == start {
		r.fail(Invalid)
	}
	return r.Pos - start
}
