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

func (r *Reader) quoted() []byte {
	if !r.Expect('"') {
		return nil
	}
	start, kept := r.Pos, -1
	for r.Status == OK {
		plain := r.Data[r.Pos : r.Pos+plainLength(r.Data[r.Pos:])]
		r.Pos += len(plain)
		switch c := r.next(); {
		case c == '"' && kept < 0:
			return r.Data[start : r.Pos-1]
		case c == '"':
			r.unescaped = append(r.unescaped, plain...)
			return r.unescaped[kept:]
		case c == '\\':
			if kept < 0 {
				kept = len(r.unescaped)
			}
			r.unescaped = utf8.AppendRune(append(r.unescaped, plain...), r.escape())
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
		special := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ')) &^ word & highs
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

func (r *Reader) codeUnit() (unit rune) {
	for range 4 {
		switch c := r.next(); {
		case c-'0' < 10:
			unit = unit<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			unit = unit<<4 | rune((c|0x20)-'a'+10)
		default:
			r.fail(Invalid)
		}
	}
	return unit
}
