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

// The indexes in sealFields of those that the core looks at.
const (
	ciphertextField = iota
	saltField
	ivField
	iterationsField
	kdfField
)

// seal is what an entry says of its encryption. The host has the ciphers.
type seal struct {
	// present means that the entry has a ciphertext.
	present bool
	// twice means that it has two different ones, as two files merged by hand do.
	twice bool
	// values has the last value of each of sealFields, and isText says which were strings.
	values [len(sealFields)][]byte
	isText [len(sealFields)]bool
}

// take takes in a field of the entry, if it is one of sealFields.
func (s *seal) take(name string, t *token) {
	i := slices.Index(sealFields[:], name)
	if i < 0 {
		return
	}
	value := text.DropBlanks(t.value)
	if i == ciphertextField {
		if s.present && string(value) != string(s.values[i]) {
			s.twice = true
		}
		s.present = true
	}
	s.values[i] = value
	s.isText[i] = t.kind == '"'
}

// encode returns the object that tells the host how to open the entry, or says what is wrong with it.
func (s *seal) encode() (encoded []byte, problem string) {
	if s.twice {
		return nil, givenTwice
	}
	isKit := s.values[ivField] != nil && s.values[kdfField] == nil
	if isKit {
		return s.encodeKit()
	}
	return s.encodeFile(), ""
}

// encodeFile passes on the fields of an encrypted key file as they were written, for the host to check.
func (s *seal) encodeFile() []byte {
	var out json.Object
	out.String("sealed", "file")
	for i, value := range s.values {
		if s.isText[i] {
			out.Bytes(sealFields[i], value)
		} else if len(value) > 0 {
			out.Raw(sealFields[i], string(value))
		}
	}
	return out.Close()
}

// encodeKit checks the fields of a sealed recovery kit, and passes them on.
func (s *seal) encodeKit() (encoded []byte, problem string) {
	// These are the sizes of AES-GCM.
	const (
		ivSize  = 12
		tagSize = 16
	)
	if hexSize(s.values[ivField]) != ivSize || hexSize(s.values[saltField]) < 1 || hexSize(s.values[ciphertextField]) <= tagSize {
		return nil, "it is a sealed recovery kit, and is damaged: save it from the wallet again"
	}
	iterations, ok := wholeNumber(s.values[iterationsField])
	if !ok || iterations < 1 || iterations > maxIterations {
		return nil, "the recovery kit's iterations must be from 1 to " + text.Int(maxIterations) + ": save it from the wallet again"
	}
	var out json.Object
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
