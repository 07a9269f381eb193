package stealth

import (
	"errors"

	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// ParseSignature reads a signature as wallets give it: in hex, or in either kind of base64.
// Its time does not depend on the digits' values, and its errors never quote the text.
func ParseSignature(pasted []byte) (signature [64]byte, _ error) {
	const base64Digits = 86
	visible := text.DropBlanks(pasted)
	digits, _ := cutPrefix(visible, "0x")
	if len(digits) == 2*len(signature) && decodeHex(signature[:], digits) == "" {
		clear(visible)
		return signature, nil
	}
	// Hex is base64 too, and one that was cut to this length must not pass for it.
	ok := len(visible) == base64Digits+2 && string(visible[base64Digits:]) == "==" || len(visible) == base64Digits && !allHex(visible[2:])
	ok = ok && decodeBase64(signature[:], visible[:base64Digits])
	if clear(visible); !ok {
		return [64]byte{}, errors.New("a signature must be 64 bytes, as 128 hex digits or 88 characters of base64, and this text of " + text.Int(len(visible)) + " characters is neither")
	}
	return signature, nil
}

func allHex(digits []byte) bool {
	all := byte(0xff)
	for _, c := range digits {
		all &= within(c, '0', '9') | within(c|0x20, 'a', 'f')
	}
	return all != 0
}

// decodeBase64 fills out, and takes both alphabets.
func decodeBase64(out, digits []byte) bool {
	valid, pending, bits := byte(0xff), uint(0), 0
	for _, c := range digits {
		upper, lower, number := within(c, 'A', 'Z'), within(c, 'a', 'z'), within(c, '0', '9')
		plus, slash := within(c, '+', '+')|within(c, '-', '-'), within(c, '/', '/')|within(c, '_', '_')
		valid &= upper | lower | number | plus | slash
		pending = pending<<6 | uint((c-'A')&upper|(c-'a'+26)&lower|(c-'0'+52)&number|62&plus|63&slash)
		if bits += 6; bits >= 8 {
			bits -= 8
			out[0], out = byte(pending>>bits), out[1:]
		}
	}
	return valid != 0
}
