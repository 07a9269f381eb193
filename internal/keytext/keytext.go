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

// The kinds of sealed entry.
const (
	SealedFile = "file"
	SealedKit  = "kit"
)

// Entry is a key, or if Sealed is set, what is needed to decrypt some.
type Entry struct {
	MetaAddress, ViewingKey, Name string
	Sealed                        string
	// Seal is the JSON of a sealed entry.
	Seal json.RawMessage `json:"-"`
}

// Read lists a file's entries. With unsealed, the text is what a sealed entry held.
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

// UnmarshalJSON implements json.Unmarshaler.
func (e *Entry) UnmarshalJSON(data []byte) error {
	type fields Entry
	err := json.Unmarshal(data, (*fields)(e))
	if e.Sealed != "" {
		e.Seal = append(e.Seal, data...)
	}
	return err
}
