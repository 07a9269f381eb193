// Package keys passes keys to the core: the keys that a scan looks for, and those that derive, send and sign.
// The core does all the arithmetic. This package knows the byte layouts, and wipes the copies that it makes.
package keys

import (
	"encoding/binary"
	"strings"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/fault"
)

// Key is a recipient's meta-address and viewing key, as the caller pasted them. It must never be printed.
type Key struct {
	MetaAddress string
	ViewingKey  string
}

// Encode returns the input of load_keys and add_keys. It allocates once, so the caller can wipe the only copy.
func Encode(list []Key) []byte {
	const lengthSize = 4
	size := 0
	for _, key := range list {
		size += 2*lengthSize + len(key.MetaAddress) + len(key.ViewingKey)
	}
	encoded := make([]byte, 0, size)
	for _, key := range list {
		encoded = appendWithLength(encoded, key.MetaAddress)
		encoded = appendWithLength(encoded, key.ViewingKey)
	}
	return encoded
}

func appendWithLength(encoded []byte, text string) []byte {
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(text)))
	return append(encoded, text...)
}

// Load puts keys into an instance, if there are any. It returns their distinct
// meta-addresses, each at the index that is its recipient's number in that instance.
func Load(core engine.Instance, list []Key) (metaAddresses []string, err error) {
	if len(list) == 0 {
		return nil, nil
	}
	encoded := Encode(list)
	defer clear(encoded)
	reply, err := core.Call("load_keys", 0, encoded)
	if err != nil {
		return nil, err
	}
	return strings.Split(string(reply), "\n"), nil
}

// Check fails if the core would refuse one of the keys.
func Check(list []Key) error {
	encoded := Encode(list)
	defer clear(encoded)
	_, err := callCore("load_keys", 0, encoded)
	return err
}

func callCore(export string, arg uint32, parts ...[]byte) ([]byte, error) {
	reply, err := engine.CallOnce(export, arg, parts...)
	if err != nil {
		return nil, fault.FromEngine(err)
	}
	return reply, nil
}

// Fingerprint returns the digest by which a store names a network's passphrase.
func Fingerprint(passphrase string) string {
	const stepFingerprint = 7
	digest, _ := callCore("step", stepFingerprint, []byte(passphrase)) // It takes any input.
	return string(digest)
}
