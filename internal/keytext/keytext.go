// Package keytext has the core read a key file or a signature, for package host and for the command line.
package keytext

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/stealthscan/stealthscan/wasm"
)

// MaxFileSize is the largest key file, in bytes. It leaves room for 10,000 keys in UTF-16, or encrypted.
const MaxFileSize = 8 << 20

// The kinds of seal.
const (
	// SealedFile is a key file that the command line encrypted.
	SealedFile = "file"
	// SealedKit is a recovery kit of the Wraith demo wallet.
	SealedKit = "kit"
)

// Entry is one entry of a key file. It is either a key, or a seal that holds some keys in encrypted form.
type Entry struct {
	// These are set in a key. Name and Since may be empty.
	MetaAddress string
	ViewingKey  string
	Name        string
	Since       string

	// Sealed is SealedFile or SealedKit in a seal, and empty in a key.
	Sealed string
	// Seal is the whole JSON of a seal, whose other fields depend on its kind. It is nil in a key.
	Seal json.RawMessage `json:"-"`
}

// UnmarshalJSON decodes an entry, and keeps a copy of its JSON if it is a seal.
func (e *Entry) UnmarshalJSON(data []byte) error {
	// This type has the same fields and no methods, so decoding it does not come back here.
	type fields Entry
	if err := json.Unmarshal(data, (*fields)(e)); err != nil {
		return err
	}
	if e.Sealed != "" {
		e.Seal = bytes.Clone(data)
	}
	return nil
}

// Read lists the entries of a key file. The caller sets unsealed if the text is what it decrypted from a seal.
func Read(text string, unsealed bool) ([]Entry, error) {
	var arg uint32
	if unsealed {
		arg = 1
	}
	reply, err := call("read_key_file", arg, text)
	if err != nil {
		return nil, err
	}
	defer clear(reply)
	var entries []Entry
	err = json.Unmarshal(reply, &entries)
	return entries, err
}

// Signature decodes a wallet's signature, from hex or base64.
func Signature(text string) ([]byte, error) { return call("decode_signature", 0, text) }

// call runs one export of a new core. The text and the reply are secret, so the core and the copy of the text are wiped.
func call(export string, arg uint32, text string) ([]byte, error) {
	core := wasm.NewCore(nil)
	defer core.Wipe()
	input := []byte(text)
	defer clear(input)
	reply, ok := core.Call(export, arg, input)
	if ok {
		return bytes.Clone(reply), nil
	}
	var refusal struct{ Message string }
	if err := json.Unmarshal(reply, &refusal); err != nil {
		return nil, err
	}
	return nil, errors.New(refusal.Message)
}
