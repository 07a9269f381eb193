package text

import "unicode/utf8"

// blankRanges are Unicode's spaces, separators and format characters, beyond ASCII.
var blankRanges = [...][2]rune{
	{0x85, 0x85}, {0xa0, 0xa0}, {0xad, 0xad}, {0x600, 0x605}, {0x61c, 0x61c}, {0x6dd, 0x6dd}, {0x70f, 0x70f}, {0x890, 0x891}, {0x8e2, 0x8e2},
	{0x1680, 0x1680}, {0x180e, 0x180e}, {0x2000, 0x200f}, {0x2028, 0x202f}, {0x205f, 0x206f}, {0x3000, 0x3000}, {0xfeff, 0xfeff}, {0xfff9, 0xfffb},
	{0x110bd, 0x110bd}, {0x110cd, 0x110cd}, {0x13430, 0x1343f}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a}, {0xe0001, 0xe0001}, {0xe0020, 0xe007f},
}

// IsBlank reports whether a character is white space, or one of the invisible ones that editors, chat
// programs and web pages add to what is copied. It takes the same branches for every hex digit.
func IsBlank(c rune) bool {
	const dosEndOfFile = 0x1a
	if c < utf8.RuneSelf {
		return c <= ' ' && (c == ' ' || '\t' <= c && c <= '\r' || c == dosEndOfFile)
	}
	for _, r := range &blankRanges {
		if r[0] <= c && c <= r[1] {
			return true
		}
	}
	return false
}

// DropBlanks returns a copy of pasted text without its blanks.
func DropBlanks(pasted []byte) []byte {
	visible := make([]byte, 0, len(pasted))
	for len(pasted) > 0 {
		c := rune(pasted[0])
		size := 1
		if c >= utf8.RuneSelf { // the decoder indexes a table, and the text may be a key
			c, size = utf8.DecodeRune(pasted)
		}
		if !IsBlank(c) {
			visible = append(visible, pasted[:size]...)
		}
		pasted = pasted[size:]
	}
	return visible
}

// Unpaste is DropBlanks for a string.
func Unpaste(pasted string) string { return string(DropBlanks([]byte(pasted))) }
