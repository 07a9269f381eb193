package keyfile

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// maxIterations bounds the cost that a kit can set, at a few seconds. They usually have 100,000.
const maxIterations = 10_000_000

// sealFields are those of an encrypted key file, and of a sealed recovery kit.
var sealFields = [...]string{"ciphertext", "salt", "iv", "iterations", "kdf", "memorykib", "passes", "lanes", "cipher", "nonce"}

const (
	ciphertextField = iota
	saltField
	ivField
	iterationsField
	kdfField
)

// seal is what an entry says of its encryption. The host has the ciphers.
type seal struct {
	present bool
	// twice means that it has two ciphertexts, as two files merged by hand do.
	twice  bool
	values [len(sealFields)][]byte
	isText [len(sealFields)]bool
}

func (s *seal) take(name string, t *token) {
	if i := slices.Index(sealFields[:], name); i >= 0 {
		value := text.DropBlanks(t.value)
		if i == ciphertextField {
			s.twice, s.present = s.twice || s.present && string(value) != string(s.values[i]), true
		}
		s.values[i], s.isText[i] = value, t.kind == '"'
	}
}

func (s *seal) encode() (_ []byte, problem string) {
	if s.twice {
		return nil, givenTwice
	}
	var out json.Object
	if s.values[ivField] == nil || s.values[kdfField] != nil {
		out.String("sealed", "file")
		for i, value := range s.values {
			if s.isText[i] {
				out.Bytes(sealFields[i], value)
			} else if len(value) > 0 {
				out.Raw(sealFields[i], string(value))
			}
		}
		return out.Close(), ""
	}
	const ivSize, tagSize = 12, 16
	j := json.Reader{Data: append(s.values[iterationsField], ' ')}
	iterations := j.Int()
	switch {
	case hexSize(s.values[ivField]) != ivSize || hexSize(s.values[saltField]) < 1 || hexSize(s.values[ciphertextField]) <= tagSize:
		return nil, "it is a sealed recovery kit, and is damaged: save it from the wallet again"
	case !j.Finish() || iterations < 1 || iterations > maxIterations:
		return nil, "the recovery kit's iterations must be from 1 to " + text.Int(maxIterations) + ": save it from the wallet again"
	}
	out.String("sealed", "kit")
	out.Int("iterations", iterations)
	for _, i := range [...]int{saltField, ivField, ciphertextField} {
		out.Bytes(sealFields[i], s.values[i])
	}
	return out.Close(), ""
}

// hexSize returns how many bytes some hex digits are, or -1.
func hexSize(digits []byte) int {
	if len(digits)%2 != 0 || !text.DecodeHex(make([]byte, len(digits)/2), digits) {
		return -1
	}
	return len(digits) / 2
}
