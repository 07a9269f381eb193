package json

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// Bytes reads a string. The result is valid until Reset, or until Data changes.
func (r *Reader) Bytes() []byte {
	if r.Null() {
		return nil
	}
	return r.quoted()
}

// Text reads a string and copies it.
func (r *Reader) Text() string { return string(r.Bytes()) }

// quoted reads a string, and not a null. It copies only one that has escapes.
func (r *Reader) quoted() []byte {
	if !r.Expect('"') {
		return nil
	}
	const notCopied = -1
	start := r.Pos
	copiedAt := notCopied // where the string begins in r.unescaped
	for r.Status == OK {
		plain := r.Data[r.Pos : r.Pos+plainLength(r.Data[r.Pos:])]
		r.Pos += len(plain)
		switch r.next() {
		case '"':
			if copiedAt == notCopied {
				return r.Data[start : r.Pos-1]
			}
			r.unescaped = append(r.unescaped, plain...)
			return r.unescaped[copiedAt:]
		case '\\':
			if copiedAt == notCopied {
				copiedAt = len(r.unescaped)
			}
			r.unescaped = append(r.unescaped, plain...)
			r.unescaped = utf8.AppendRune(r.unescaped, r.escape())
		default:
			r.fail(Invalid)
		}
	}
	return nil
}

// plainLength counts the bytes before the first quote, backslash or control character.
func plainLength(data []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(data); n += 8 {
		// Subtracting borrows from a byte that is zero, or below a space. A borrow can
		// spoil later bytes, but never the first one that it marks.
		word := binary.LittleEndian.Uint64(data[n:])
		quotes := (word ^ ones*'"') - ones
		backslashes := (word ^ ones*'\\') - ones
		controls := word - ones*' '
		special := (quotes | backslashes | controls) &^ word & highs // bytes beyond ASCII are plain
		if special != 0 {
			return n + bits.TrailingZeros64(special)/8
		}
	}
	for n < len(data) && data[n] >= ' ' && data[n] != '"' && data[n] != '\\' {
		n++
	}
	return n
}

// escape reads what follows a backslash.
func (r *Reader) escape() rune {
	const names, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	c := r.next()
	for i := range len(names) {
		if c == names[i] {
			return rune(meanings[i])
		}
	}
	if c != 'u' {
		r.fail(Invalid)
	}
	unit := r.codeUnit()
	// A surrogate joins the next escape if the two make a pair. Otherwise that is left to be read by itself.
	if rest := r.Data[r.Pos:]; utf16.IsSurrogate(unit) && len(rest) > 2 && string(rest[:2]) == `\u` {
		pos := r.Pos
		r.Pos += 2
		if pair := utf16.DecodeRune(unit, r.codeUnit()); pair != utf8.RuneError {
			return pair
		}
		r.Pos = pos
	}
	return unit
}

// codeUnit reads the four hex digits of a \u escape.
func (r *Reader) codeUnit() (unit rune) {
	const lowerCaseBit = 0x20
	for range 4 {
		c := r.next()
		lower := c | lowerCaseBit
		switch {
		case c-'0' < 10:
			unit = unit<<4 | rune(c-'0')
		case lower-'a' < 6:
			unit = unit<<4 | rune(lower-'a'+10)
		default:
			r.fail(Invalid)
		}
	}
	return unit
}
