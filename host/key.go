package host

import (
	"encoding/binary"
	"fmt"
	"log/slog"
)

// Key is what scanning needs of a recipient. It can find payments and cannot spend them.
// Its JSON form is a key file. Printing or logging it leaves the viewing key out.
type Key struct {
	// MetaAddress is the recipient's st:xlm:… address.
	MetaAddress string `json:"metaAddress"`
	// ViewingKey is the viewing seed, as 64 hex digits.
	ViewingKey string `json:"viewingKey"`
}

// Format implements fmt.Formatter. It prints nothing of the key, since a
// viewing key may have been put in either field by mistake.
func (Key) Format(state fmt.State, _ rune) { _, _ = fmt.Fprint(state, "host.Key{…}") }

// LogValue implements slog.LogValuer.
func (k Key) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(k)) }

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
