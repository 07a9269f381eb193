package host

import (
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"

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
		if keys = append(keys, Key{entry.MetaAddress, entry.ViewingKey}); entry.Name != "" {
			names[entry.MetaAddress] = entry.Name
		}
	}
	encoded := encodeKeys(keys)
	defer clear(encoded)
	if _, err := callOnce("load_keys", 0, encoded); err != nil {
		return nil, nil, err
	}
	return keys, names, nil
}

// encodeKeys returns the input of load_keys, in one allocation for the caller to wipe.
func encodeKeys(keys []Key) []byte {
	size := 0
	for _, key := range keys {
		size += 8 + len(key.MetaAddress) + len(key.ViewingKey)
	}
	out := make([]byte, 0, size)
	for _, key := range keys {
		for _, field := range []string{key.MetaAddress, key.ViewingKey} {
			out = append(binary.LittleEndian.AppendUint32(out, uint32(len(field))), field...)
		}
	}
	return out
}
