package stealth

import (
	"errors"

	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// base64Digits is the length of a signature in base64, without its padding.
const base64Digits = 86

// ParseSignature reads a signature as wallets give it: in hex, or in either kind of base64.
// Its time does not depend on the digits' values, and its errors never quote the text.
func ParseSignature(pasted []byte) ([64]byte, error) {
	visible := text.DropBlanks(pasted)
	defer clear(visible)
	var signature [64]byte
	digits, _ := cutPrefix(visible, "0x")
	if len(digits) == 2*len(signature) && decodeHex(signature[:], digits) == "" {
		return signature, nil
	}
	if looksLikeBase64(visible) && decodeBase64(signature[:], visible[:base64Digits]) {
		return signature, nil
	}
	return [64]byte{}, errors.New("a signature must be 64 bytes, as 128 hex digits or 88 characters of base64, and this text of " + text.Int(len(visible)) + " characters is neither")
}

// looksLikeBase64 reports whether some text has the length of a signature in base64, with or without its padding.
func looksLikeBase64(visible []byte) bool {
	switch len(visible) {
	case base64Digits + len("=="):
		return string(visible[base64Digits:]) == "=="
	case base64Digits:
		// Hex digits are base64 digits too, and hex that was cut to this length must not pass for a signature.
		return !allHex(visible[len("0x"):])
	}
	return false
}

func allHex(digits []byte) bool {
	all := byte(0xff)
	for _, c := range digits {
		all &= within(c, '0', '9') | within(c|lowerCaseBit, 'a', 'f')
	}
	return all != 0
}

// decodeBase64 fills out, from the standard alphabet or the one for URLs.
func decodeBase64(out, digits []byte) bool {
	valid := byte(0xff)
	// The low bits of pending have been decoded, and not yet written.
	var pending uint
	bits := 0
	for _, c := range digits {
		// Each mask is 0xff or 0, and at most one is set.
		upper := within(c, 'A', 'Z')
		lower := within(c, 'a', 'z')
		number := within(c, '0', '9')
		plus := within(c, '+', '+') | within(c, '-', '-')
		slash := within(c, '/', '/') | within(c, '_', '_')
		valid &= upper | lower | number | plus | slash
		value := (c-'A')&upper | (c-'a'+26)&lower | (c-'0'+52)&number | 62&plus | 63&slash

		pending = pending<<6 | uint(value)
		bits += 6
		if bits >= 8 {
			bits -= 8
			out[0] = byte(pending >> bits)
			out = out[1:]
		}
	}
	return valid != 0
}
