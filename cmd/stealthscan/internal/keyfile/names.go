package keyfile

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/usertext"
	"github.com/stealthscan/stealthscan/host"
)

// NamedKey is a key, and what its owner calls it, if anything.
type NamedKey struct {
	Key  host.Key
	Name string
}

// ParseNamed is Parse for a caller that shows and stores names.
func ParseNamed(text string, passphrase func() (string, error)) ([]NamedKey, error) {
	keys, err := parse(text, passphrase)
	if err != nil {
		return nil, err
	}
	for i, named := range keys {
		if named.revealsKey() {
			return nil, fmt.Errorf(`key %d: its "name" holds its viewing key, and names are shown and stored: give it another`, i+1)
		}
	}
	return keys, nil
}

func (k NamedKey) revealsKey() bool {
	if k.Name == "" {
		return false
	}
	folded := func(text string) string { return strings.ToLower(usertext.Word(text)) }
	digits := strings.TrimPrefix(folded(k.Key.ViewingKey), "0x")
	const keyDigits = 64
	return len(digits) == keyDigits && strings.Contains(folded(k.Name), digits)
}

// name is text whatever was written, so that a customer's number keeps every digit.
func (e entry) name() string {
	switch name := e["name"].(type) {
	case nil:
		return ""
	case string:
		return name
	default:
		text, _ := json.Marshal(name) // It was read from JSON.
		return string(text)
	}
}
