// Package text converts the text forms of public values: hex, base64, strkeys
// and times. It uses tables and branches freely, so it must never see a secret.
// The exceptions are IsBlank, DropBlanks and Unpaste, which treat every hex digit alike.
package text

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// invalid is the value of a byte that is no digit. It has every bit set, so
// a decoder can OR all the values that it has seen, and check them once.
const invalid = 0xff

var (
	hexValues    = valuesOf("0123456789abcdef", "0123456789ABCDEF")
	base32Values = valuesOf(base32Digits)
	base64Values = valuesOf("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
)

// valuesOf returns each byte's place in one of the alphabets, or invalid.
func valuesOf(alphabets ...string) (values [256]byte) {
	for i := range values {
		values[i] = invalid
	}
	for _, alphabet := range alphabets {
		for i := range len(alphabet) {
			values[alphabet[i]] = byte(i)
		}
	}
	return values
}

// Int formats a number for a message.
func Int[T int | int64 | uint32](n T) string { return strconv.FormatInt(int64(n), 10) }

// AppendPadded appends n with leading zeros, up to width digits.
func AppendPadded(out []byte, n uint64, width int) []byte {
	var digits [20]byte
	at := len(digits)
	for ; n > 0 || len(digits)-at < width; n /= 10 {
		at--
		digits[at] = byte('0' + n%10)
	}
	return append(out, digits[at:]...)
}

// ParseUint reads 1 to 19 decimal digits.
func ParseUint[T string | []byte](digits T) (n uint64, ok bool) {
	for i := range len(digits) {
		if digits[i]-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(digits[i]-'0')
	}
	return n, len(digits) > 0 && len(digits) < 20
}

// AppendHex appends data in lower-case hex.
func AppendHex(out, data []byte) []byte {
	const digits = "0123456789abcdef"
	for _, b := range data {
		out = append(out, digits[b>>4], digits[b&15])
	}
	return out
}

// DecodeHex fills out from exactly twice as many digits.
func DecodeHex(out, digits []byte) bool {
	if len(digits) != 2*len(out) {
		return false
	}
	var seen byte
	for i := range out {
		high := hexValues[digits[2*i]]
		low := hexValues[digits[2*i+1]]
		out[i] = high<<4 | low
		seen |= high | low
	}
	return seen != invalid
}

// AppendBase64Decoded appends the bytes that padded standard base64 stands for.
func AppendBase64Decoded(out, digits []byte) ([]byte, bool) {
	if len(digits)%4 != 0 {
		return out, false
	}
	padding := 0
	for padding < 2 && padding < len(digits) && digits[len(digits)-1-padding] == '=' {
		padding++
	}
	// Whole words go first. They stop short of the last digits, which may be padding.
	var wrong uint64
	for ; len(digits) > 8; digits = digits[8:] {
		decoded, invalid := DecodeBase64Word(binary.LittleEndian.Uint64(digits))
		out = binary.LittleEndian.AppendUint64(out, decoded)[:len(out)+6] // only six of the bytes count
		wrong |= invalid
	}
	var seen byte
	for ; len(digits) >= 4; digits = digits[4:] {
		a := base64Values[digits[0]]
		b := base64Values[digits[1]]
		c := base64Values[digits[2]]
		d := base64Values[digits[3]]
		if len(digits) == 4 && padding > 0 {
			d = 0
			if padding == 2 {
				c = 0
			}
		}
		out = append(out, a<<2|b>>4, b<<4|c>>2, c<<6|d)
		seen |= a | b | c | d
	}
	return out[:len(out)-padding], seen != invalid && wrong == 0
}

// DecodeBase64Word turns eight digits into six bytes, both little-endian. Invalid is not zero if one was no digit.
func DecodeBase64Word(digits uint64) (decoded, invalid uint64) {
	v := &base64Values
	a := uint64(v[byte(digits)])
	b := uint64(v[byte(digits>>8)])
	c := uint64(v[byte(digits>>16)])
	d := uint64(v[byte(digits>>24)])
	e := uint64(v[byte(digits>>32)])
	f := uint64(v[byte(digits>>40)])
	g := uint64(v[byte(digits>>48)])
	h := uint64(v[digits>>56])
	bigEndian := a<<58 | b<<52 | c<<46 | d<<40 | e<<34 | f<<28 | g<<22 | h<<16
	invalid = (a | b | c | d | e | f | g | h) >> 6 // a digit's value has six bits
	return bits.ReverseBytes64(bigEndian), invalid
}
