package host

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/host/internal/engine"
)

// SigningMessage is what a wallet signs to derive an Identity.
const SigningMessage = "Sign this message to generate your Wraith stealth keys.\n\nChain: Stellar\n" +
	"Note: This signature is used for key derivation only and does not authorize any transaction."

// callOnce calls an export that needs no scan. These are too quick to be worth a module.
func callOnce(export string, arg uint32, parts ...[]byte) ([]byte, error) {
	core, _ := engine.Native{}.Instantiate(offline{})
	defer core.Close()
	input := slices.Concat(parts...)
	defer clear(input)
	reply, err := core.Call(export, arg, input)
	if err != nil {
		return nil, coreError(err)
	}
	return bytes.Clone(reply), nil
}

// Identity is all of a recipient's keys. It can spend, so keep it out of anything
// that only scans. Printing it shows its meta-address alone.
type Identity struct {
	metaAddress string
	// secrets is a function so that reflection, as in fmt and loggers, cannot reach them.
	secrets func() (spendingScalar, viewingSeed []byte)
}

// DeriveIdentity derives a recipient's keys from a wallet's 64-byte signature of SigningMessage.
func DeriveIdentity(signature []byte) (*Identity, error) {
	keys, err := callOnce("derive_keys", 0, signature)
	if err != nil {
		return nil, err
	}
	defer clear(keys)
	part := func(i int) []byte { return bytes.Clone(keys[32*i:][:32]) }
	spendingScalar, spendingPub, viewingSeed, viewingPub := part(1), part(2), part(3), part(5)
	metaAddress, err := callOnce("encode_meta_address", 0, spendingPub, viewingPub)
	if err != nil {
		return nil, err
	}
	return &Identity{string(metaAddress), func() ([]byte, []byte) { return spendingScalar, viewingSeed }}, nil
}

// MetaAddress returns what the recipient publishes.
func (id *Identity) MetaAddress() string { return id.metaAddress }

// Format implements fmt.Formatter.
func (id *Identity) Format(state fmt.State, _ rune) { _, _ = fmt.Fprint(state, id.metaAddress) }

// Key returns the part of the identity that scanning needs.
func (id *Identity) Key() Key {
	_, viewingSeed := id.secrets()
	return Key{MetaAddress: id.metaAddress, ViewingKey: string(secretHex(viewingSeed))}
}

// secretHex is hex.Encode without its table.
func secretHex(secret []byte) []byte {
	digits := make([]byte, 0, hex.EncodedLen(len(secret)))
	for _, b := range secret {
		for _, nibble := range [...]int{int(b >> 4), int(b & 15)} {
			digits = append(digits, byte('0'+nibble+(9-nibble)>>8&('a'-'0'-10)))
		}
	}
	return digits
}

// Sign signs a message, such as a transaction's hash, as the stealth address of
// one of the identity's matches. The signature is ordinary ed25519.
func (id *Identity) Sign(match Match, message []byte) ([]byte, error) {
	account, err := strkey.Decode(strkey.VersionByteAccountID, match.StealthAddress)
	if err != nil || len(match.EphemeralPubKey) != 32 {
		return nil, invalidArgument("the match needs a G… stealth address and a 32-byte ephemeral key")
	}
	spendingScalar, viewingSeed := id.secrets()
	scalar, err := callOnce("private_scalar", 0, spendingScalar, viewingSeed, match.EphemeralPubKey)
	if err != nil {
		return nil, err
	}
	defer clear(scalar)
	return callOnce("sign", 0, scalar, account, message)
}

// NewPayment derives a fresh stealth address for a meta-address, under scheme 2 with the public tag.
// Pay the address, and then announce SchemeID, StealthAddress, EphemeralPubKey and Metadata.
//
// The released Wraith SDK, 1.4.5, does not find such a payment. It finds a NewLegacyPayment.
func NewPayment(metaAddress string) (Announcement, error) { return newPayment(metaAddress, sendPublic) }

// NewLegacyPayment is NewPayment under scheme 1 with the legacy tag, which costs every scanner an X25519.
func NewLegacyPayment(metaAddress string) (Announcement, error) {
	return newPayment(metaAddress, sendLegacy)
}

// The arguments of the core's send.
const sendPublic, sendLegacy = 0, 1

func newPayment(metaAddress string, tag uint32) (Announcement, error) {
	keys, err := callOnce("decode_meta_address", 0, []byte(metaAddress))
	if err != nil {
		return Announcement{}, err
	}
	sent, err := callOnce("send", tag, keys)
	if err != nil {
		return Announcement{}, err
	}
	return Announcement{SchemeID: uint32(sent[65]), StealthAddress: string(sent[66:]), EphemeralPubKey: sent[:32:32], Metadata: Hex{sent[64]}}, nil
}
