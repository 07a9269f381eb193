package mask

import "strings"

// lowerCaseBit is the one bit in which an ASCII letter's two cases differ.
const lowerCaseBit = 0x20

// escape writes as %XX every byte that RFC 3986 does not call unreserved.
func escape(text string) string {
	const digits = "0123456789ABCDEF"
	var out []byte
	for _, c := range []byte(text) {
		if isAlphanumeric(c) || isOneOf(c, "-_.~") {
			out = append(out, c)
		} else {
			out = append(out, '%', digits[c>>4], digits[c&15])
		}
	}
	return string(out)
}

// unescape undoes each %XX, and leaves any other percent sign as it is.
func unescape(text string) string {
	var out []byte
	for text != "" {
		if c, ok := leadingEscape(text); ok {
			out = append(out, c)
			text = text[len("%XX"):]
		} else {
			out = append(out, text[0])
			text = text[1:]
		}
	}
	return string(out)
}

// leadingEscape decodes the %XX that a text starts with, if it starts with one.
func leadingEscape(text string) (c byte, ok bool) {
	if len(text) < len("%XX") || text[0] != '%' {
		return 0, false
	}
	high := hexDigit(text[1])
	low := hexDigit(text[2])
	if high < 0 || low < 0 {
		return 0, false
	}
	return byte(high<<4 | low), true
}

// hexDigit returns the value of a digit in either case, or -1.
func hexDigit(c byte) int {
	return strings.IndexByte("0123456789abcdef", c|lowerCaseBit)
}

func isAlphanumeric(c byte) bool {
	lower := c | lowerCaseBit
	isLetter := 'a' <= lower && lower <= 'z'
	isDigit := '0' <= c && c <= '9'
	return isLetter || isDigit
}

func isOneOf(c byte, set string) bool {
	return strings.IndexByte(set, c) >= 0
}
