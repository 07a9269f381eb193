// Package keyfile writes key files, and opens those that are sealed. The core reads their text.
package keyfile

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/keytext"
)

// version is that of the key files that this release writes, plain or encrypted.
const version = 1

var errWrongPassphrase = errors.New("the passphrase is wrong, or the file is damaged")

// NamedKey is a key, and what its owner calls it, if anything.
type NamedKey struct {
	Key  host.Key
	Name string
	// Since is where its history starts, as it was written, or is empty.
	Since string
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
		for _, plain := range opened {
			key := host.Key{MetaAddress: plain.MetaAddress, ViewingKey: plain.ViewingKey}
			keys = append(keys, NamedKey{Key: key, Name: plain.Name, Since: plain.Since})
		}
	}
	return keys, nil
}

// unseal returns the plain entries that a sealed entry holds. A plain entry stands for itself.
func unseal(entry keytext.Entry, passphrase func() (string, error)) ([]keytext.Entry, error) {
	if entry.Sealed == "" {
		return []keytext.Entry{entry}, nil
	}
	open := decrypt
	if entry.Sealed == keytext.SealedKit {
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
	if err := writeAndClose(file, text); err != nil {
		_ = os.Remove(path)
		return err
	}
	return nil
}

// writeAndClose returns nil only if the text is on the disk. It closes the file either way.
func writeAndClose(file *os.File, text []byte) error {
	_, err := file.Write(text)
	if err == nil {
		err = file.Sync()
	}
	closeErr := file.Close()
	if err != nil {
		return err
	}
	return closeErr
}
