// Package keyfile reads and writes key files, plain and encrypted.
//
// It checks a file's structure and leaves the keys themselves to the scan. No error quotes a value.
package keyfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/host"
)

const (
	// MaxSize is the largest key file, in bytes. It leaves room for 10,000 keys in UTF-16, or encrypted.
	MaxSize = 8 << 20
	version = 1
)

// Parse returns the keys of a file. It calls passphrase if the file is encrypted.
func Parse(text string, passphrase func() (string, error)) ([]host.Key, error) {
	found, err := parse(text, passphrase)
	var keys []host.Key
	for _, named := range found {
		keys = append(keys, named.Key)
	}
	return keys, err
}

func parse(text string, passphrase func() (string, error)) ([]NamedKey, error) {
	entries, err := readEntries(text)
	if err != nil {
		return nil, err
	}
	var keys []NamedKey
	for i, e := range entries {
		found, err := e.keys(passphrase)
		if err != nil && len(entries) > 1 {
			err = fmt.Errorf("entry %d: %w", i+1, err)
		}
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	return keys, nil
}

func (e entry) keys(passphrase func() (string, error)) ([]NamedKey, error) {
	if given, ok := e["version"]; ok && !slices.Contains([]string{"1", "1.0"}, strings.TrimSpace(fmt.Sprint(given))) {
		return nil, fmt.Errorf("its version is not %d, the only one that this release reads: upgrade stealthscan", version)
	}
	if _, encrypted := e["ciphertext"]; encrypted {
		text, err := e.decrypt(passphrase)
		if err != nil {
			return nil, err
		}
		return parse(text, func() (string, error) { return "", errors.New("it is encrypted twice") })
	}
	metaAddress, err := e.take("metaAddress")
	if err != nil {
		return nil, err
	}
	viewingKey, err := e.take("viewingKey")
	if err != nil {
		return nil, err
	}
	// Other fields are the owner's notes, unless they hide a recipient that would go unscanned.
	for _, value := range e {
		if text := strings.ToLower(fmt.Sprint(value)); strings.Contains(text, "st:xlm:") {
			return nil, errors.New(`another field holds a meta-address too: list several keys as [{…}, {…}]`)
		}
	}
	return []NamedKey{{host.Key{MetaAddress: metaAddress, ViewingKey: viewingKey}, e.name()}}, nil
}

// shortName matches a field name that is too short to be a key.
var shortName = regexp.MustCompile(`^[a-z]{1,24}$`)

// take removes a field that must be there, and returns its text.
func (e entry) take(name string) (string, error) {
	value, present := e[foldName(name)]
	delete(e, foldName(name))
	if text, ok := value.(string); ok {
		return text, nil
	}
	if present {
		return "", fmt.Errorf("%q must be text, in double quotes", name)
	}
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(e)), func(other string) bool {
		return !shortName.MatchString(other) || other == "version" || other == "viewingkey"
	})
	if len(unknown) == 0 {
		return "", fmt.Errorf("it has no %q field: %s", name, expectedForm)
	}
	return "", fmt.Errorf("it has no %q field: check the spelling of %s", name, strings.Join(unknown[:min(len(unknown), 5)], ", "))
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
