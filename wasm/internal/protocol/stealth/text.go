package stealth

import (
	"iter"

	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// The text here may be a key, so every branch goes the same way for all hex digits.

// lowerCaseBit is all that differs between a letter's two cases in ASCII.
const lowerCaseBit = 0x20

// HexRuns yields each stretch of hex digits in some text.
func HexRuns(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		for end := range len(text) + 1 {
			if end < len(text) {
				if _, isHex := hexValue(text[end]); isHex {
					continue
				}
			}
			if start < end && !yield(text[start:end]) {
				return
			}
			start = end + 1
		}
	}
}

// PublicKeyOfHex is PublicKey for a seed that is 64 hex digits.
func PublicKeyOfHex(digits []byte) [32]byte {
	var seed [32]byte
	decodeHex(seed[:], digits)
	key := PublicKey(&seed)
	clear(seed[:])
	return key
}

// HoldsViewingKey reports whether some text, which is to be shown or stored, has a meta-address's viewing key in it.
func HoldsViewingKey(shown, metaAddress string) bool {
	const digits = 64
	for run := range HexRuns(text.DropBlanks([]byte(shown))) {
		if len(run) < digits {
			continue
		}
		// Words next to the key may begin or end with hex digits, so both ends of the run are tried.
		address, _ := ParseMetaAddress(metaAddress)
		if PublicKeyOfHex(run[:digits]) == address.Viewing || PublicKeyOfHex(run[len(run)-digits:]) == address.Viewing {
			return true
		}
	}
	return false
}

// HasPrefix reports whether some text begins as a meta-address does.
func HasPrefix(visible []byte) bool {
	_, ok := cutPrefix(visible, AddressPrefix)
	return ok
}

// cutPrefix ignores case in text. The prefix is in lower case.
func cutPrefix(text []byte, prefix string) ([]byte, bool) {
	if len(text) < len(prefix) {
		return text, false
	}
	var difference byte
	for i := range len(prefix) {
		lower := text[i] | lowerCaseBit&within(text[i], 'A', 'Z')
		difference |= lower ^ prefix[i]
	}
	if difference != 0 {
		return text, false
	}
	return text[len(prefix):], true
}

func hexValue(c byte) (value byte, valid bool) {
	lower := c | lowerCaseBit
	isDigit := within(c, '0', '9')
	isLetter := within(lower, 'a', 'f')
	value = (c-'0')&isDigit | (lower-'a'+10)&isLetter
	return value, isDigit|isLetter != 0
}

// within returns 0xff if low ≤ c ≤ high, and otherwise 0. It takes no branch: out of range, one difference is negative.
func within(c, low, high byte) byte {
	return ^byte(((int32(c) - int32(low)) | (int32(high) - int32(c))) >> 8)
}
