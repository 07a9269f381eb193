package host

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/stealthscan/stealthscan/host/internal/keys"
	"github.com/stealthscan/stealthscan/internal/keytext"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

// Key is what scanning needs of a recipient. It can find payments and cannot spend them.
// Its JSON form is a key file. Printing or logging it leaves the viewing key out.
type Key struct {
	// MetaAddress is the recipient's st:xlm:… address.
	MetaAddress string `json:"metaAddress"`
	// ViewingKey is the viewing seed, as 64 hex digits.
	ViewingKey string `json:"viewingKey"`
}

// String shows nothing of the key, since a viewing key may have been put in either
// field by mistake. A JSON logger such as zap prefers it to the fields.
func (Key) String() string { return "host.Key{…}" }

// Format implements fmt.Formatter.
func (k Key) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, k.String()) }

// LogValue implements slog.LogValuer.
func (k Key) LogValue() slog.Value { return slog.StringValue(k.String()) }

// ReadKeyFile returns the keys in a key file, or in an opened recovery kit of the Wraith demo wallet, and the
// names of those that have one, for AddOptions.Names. It reads whatever the command line does, except a sealed file.
func ReadKeyFile(file io.Reader) (keys []Key, names map[string]string, err error) {
	text, err := usertext.Read(file, keytext.MaxFileSize)
	if err != nil {
		return nil, nil, &Error{Code: ErrInvalidKey, Message: "the key file cannot be read: " + err.Error()}
	}
	entries, err := keytext.Read(text, false)
	if err != nil {
		return nil, nil, &Error{Code: ErrInvalidKey, Message: "the key file: " + err.Error()}
	}
	names = map[string]string{}
	for _, entry := range entries {
		if entry.Sealed != "" {
			return nil, nil, &Error{Code: ErrInvalidKey, Message: "the key file is sealed with a passphrase: give it to the command line, or give the plain one"}
		}
		keys = append(keys, Key{MetaAddress: entry.MetaAddress, ViewingKey: entry.ViewingKey})
		if entry.Name != "" {
			names[entry.MetaAddress] = entry.Name
		}
	}
	if err := checkKeys(keys); err != nil {
		return nil, nil, err
	}
	return keys, names, nil
}

func checkKeys(list []Key) error {
	return publicError(keys.Check(internalKeys(list)), defaultWords)
}

// internalKeys makes no copy of a key's text.
func internalKeys(list []Key) []keys.Key {
	converted := make([]keys.Key, len(list))
	for i, key := range list {
		converted[i] = keys.Key(key)
	}
	return converted
}
