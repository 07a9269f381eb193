package json

// Int reads a whole number of at most 18 digits, in any notation. It also
// accepts one in quotes, as Stellar RPC writes 64-bit numbers.
func (r *Reader) Int() int64 {
	if r.Null() {
		return 0
	}
	from := r
	if r.Peek() == '"' {
		from = &Reader{Data: append(append([]byte(nil), r.quoted()...), ' ')}
	}
	value, whole := from.number()
	if !whole || from != r && !from.Finish() {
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

const intLimit = 1e18

// decimal is digits × 10^zeros, built a digit at a time.
type decimal struct {
	digits   int64
	zeros    int
	overflow bool
}

func (d *decimal) push(digit byte) {
	d.zeros++
	if digit != 0 {
		d.shift()
		d.digits += int64(digit)
	}
}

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
		if exponent.shift(); exponent.overflow || exponent.digits > 1e9 {
			exponent.digits = 1e9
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
