// Package keyfile writes key files, and opens those that are sealed. The core reads their text.
package keyfile

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/keytext"
)

const version = 1

var errWrongPassphrase = errors.New("the passphrase is wrong, or the file is damaged")

// NamedKey is a key, and what its owner calls it, if anything.
type NamedKey struct {
	Key  host.Key
	Name string
}

// Parse returns the keys of a file. It calls passphrase if the file is sealed. No error quotes a value.
func Parse(text string, passphrase func() (string, error)) ([]NamedKey, error) {
	entries, err := keytext.Read(text, false)
	if err != nil {
		return nil, err
	}
	var keys []NamedKey
	for _, entry := range entries {
		opened, err := unseal(entry, passphrase)
		if err != nil {
			return nil, err
		}
		for _, e := range opened {
			keys = append(keys, NamedKey{host.Key{MetaAddress: e.MetaAddress, ViewingKey: e.ViewingKey}, e.Name})
		}
	}
	return keys, nil
}

func unseal(entry keytext.Entry, passphrase func() (string, error)) ([]keytext.Entry, error) {
	open := decrypt
	switch entry.Sealed {
	case "":
		return []keytext.Entry{entry}, nil
	case keytext.SealedKit:
		open = openKit
	}
	text, err := open(entry.Seal, passphrase)
	if err != nil {
		return nil, err
	}
	return keytext.Read(text, true)
}

// Encode returns the text of a plain key file.
func Encode(key host.Key) []byte {
	return indented(struct {
		Version     int    `json:"version"`
		MetaAddress string `json:"metaAddress"`
		ViewingKey  string `json:"viewingKey"`
	}{version, key.MetaAddress, key.ViewingKey})
}

func indented(fields any) []byte {
	text, _ := json.MarshalIndent(fields, "", "  ") // Strings and numbers cannot fail.
	return append(text, '\n')
}

// Create writes a file that only its owner can read. It never replaces one, and leaves none if it fails.
func Create(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(text); err == nil {
		err = file.Sync()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}
