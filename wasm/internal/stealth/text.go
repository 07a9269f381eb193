package stealth

import "unicode/utf8"

// The text here may be a key, so every branch goes the same way for all hex digits.

// dropBlanks returns a copy of text without spaces and invisible characters.
func dropBlanks(text []byte) []byte {
	visible := make([]byte, 0, len(text))
	for len(text) > 0 {
		size, blank := 1, false
		if c := text[0]; c <= ' ' {
			blank = c == ' ' || '\t' <= c && c <= '\r'
		} else if c >= utf8.RuneSelf {
			var r rune
			r, size = utf8.DecodeRune(text)
			blank = isWideBlank(r)
		}
		if !blank {
			visible = append(visible, text[:size]...)
		}
		text = text[size:]
	}
	return visible
}

// isWideBlank covers what editors, chat programs and web pages add to text that is copied.
func isWideBlank(r rune) bool {
	switch r {
	case 0x85, 0xa0, 0xad, 0x1680, 0x3000, 0xfeff: // next line, spaces, soft hyphen, byte order mark
		return true
	}
	// Typographic spaces, zero-width characters, separators and direction marks.
	return 0x2000 <= r && r <= 0x200f || 0x2028 <= r && r <= 0x202f || 0x205f <= r && r <= 0x2069
}

// cutPrefix ignores case in text. The prefix is in lower case.
func cutPrefix(text []byte, prefix string) ([]byte, bool) {
	if len(text) < len(prefix) {
		return text, false
	}
	var difference byte
	for i := range len(prefix) {
		lower := text[i] | 0x20&within(text[i], 'A', 'Z')
		difference |= lower ^ prefix[i]
	}
	if difference != 0 {
		return text, false
	}
	return text[len(prefix):], true
}

func hexValue(c byte) (value byte, valid bool) {
	lower := c | 0x20
	isDigit, isLetter := within(c, '0', '9'), within(lower, 'a', 'f')
	return (c-'0')&isDigit | (lower-'a'+10)&isLetter, isDigit|isLetter != 0
}

// within returns 0xff if low ≤ c ≤ high, and otherwise 0.
func within(c, low, high byte) byte {
	return ^byte(((int32(c) - int32(low)) | (int32(high) - int32(c))) >> 8)
}
