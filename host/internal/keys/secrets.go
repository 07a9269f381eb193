package keys

import (
	"bytes"
	"encoding/hex"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/host/internal/fault"
)

// keySize is the size of a seed, a scalar or a public key.
const keySize = 32

// Secrets are what a recipient needs to find its payments and to spend them.
type Secrets struct {
	spendingScalar []byte
	viewingSeed    []byte
}

// Derive derives a recipient's keys from a wallet's signature.
func Derive(signature []byte) (metaAddress string, secrets Secrets, err error) {
	// These are the places of the keys in the reply of derive_keys.
	const (
		spendingScalar = 1
		spendingPublic = 2
		viewingSeed    = 3
		viewingPublic  = 5
	)
	derived, err := callCore("derive_keys", 0, signature)
	if err != nil {
		return "", Secrets{}, err
	}
	defer clear(derived)
	keyAt := func(place int) []byte { return derived[place*keySize:][:keySize] }

	encoded, err := callCore("encode_meta_address", 0, keyAt(spendingPublic), keyAt(viewingPublic))
	if err != nil {
		return "", Secrets{}, err
	}
	secrets = Secrets{
		spendingScalar: bytes.Clone(keyAt(spendingScalar)),
		viewingSeed:    bytes.Clone(keyAt(viewingSeed)),
	}
	return string(encoded), secrets, nil
}

// ViewingKey returns the viewing seed in hex. It avoids package hex, which looks each digit up in a table.
func (s Secrets) ViewingKey() string {
	digits := make([]byte, 0, hex.EncodedLen(len(s.viewingSeed)))
	for _, b := range s.viewingSeed {
		digits = append(digits, hexDigit(b>>4), hexDigit(b&15))
	}
	return string(digits)
}

// hexDigit takes no branch on the nibble, which is secret.
func hexDigit(nibble byte) byte {
	const gapBeforeLetters = 'a' - '0' - 10
	// The mask is all ones if the nibble is above 9, and else zero.
	isLetter := (9 - int(nibble)) >> 8
	return byte('0' + int(nibble) + isLetter&gapBeforeLetters)
}

// Sign signs a message as the stealth address that was announced with an ephemeral key.
func (s Secrets) Sign(stealthAddress string, ephemeralKey, message []byte) ([]byte, error) {
	stealthKey, err := strkey.Decode(strkey.VersionByteAccountID, stealthAddress)
	if err != nil || len(ephemeralKey) != keySize {
		return nil, fault.BadArgument("the match needs a G… stealth address and a 32-byte ephemeral key")
	}
	scalar, err := callCore("private_scalar", 0, s.spendingScalar, s.viewingSeed, ephemeralKey)
	if err != nil {
		return nil, err
	}
	defer clear(scalar)
	return callCore("sign", 0, scalar, stealthKey, message)
}
