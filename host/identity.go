package host

import (
	"fmt"

	"github.com/stealthscan/stealthscan/host/internal/keys"
)

// SigningMessage is what a wallet signs to derive an Identity.
const SigningMessage = "Sign this message to generate your Wraith stealth keys.\n\nChain: Stellar\n" +
	"Note: This signature is used for key derivation only and does not authorize any transaction."

// Identity is all of a recipient's keys. It can spend, so keep it out of anything
// that only scans. Printing it shows its meta-address alone.
type Identity struct {
	metaAddress string
	// secrets is a function so that reflection, as in fmt and loggers, cannot reach them.
	secrets func() keys.Secrets
}

// DeriveIdentity derives a recipient's keys from a wallet's 64-byte signature of SigningMessage.
func DeriveIdentity(signature []byte) (*Identity, error) {
	metaAddress, secrets, err := keys.Derive(signature)
	if err != nil {
		return nil, publicError(err, defaultWords)
	}
	return &Identity{metaAddress: metaAddress, secrets: func() keys.Secrets { return secrets }}, nil
}

// MetaAddress is in lower case. Publish its form WithChecksum.
func (id *Identity) MetaAddress() string { return id.metaAddress }

// Format implements fmt.Formatter.
func (id *Identity) Format(state fmt.State, _ rune) { _, _ = fmt.Fprint(state, id.metaAddress) }

// Key returns the part of the identity that scanning needs.
func (id *Identity) Key() Key {
	return Key{MetaAddress: id.metaAddress, ViewingKey: id.secrets().ViewingKey()}
}

// Sign signs a message, such as a transaction's hash, as the stealth address of
// one of the identity's matches. The signature is ordinary ed25519.
func (id *Identity) Sign(match Match, message []byte) ([]byte, error) {
	signature, err := id.secrets().Sign(match.StealthAddress, match.EphemeralPubKey, message)
	return signature, publicError(err, defaultWords)
}

// WithChecksum returns a meta-address in the form to hand out. The case of its letters is a checksum, so that a typing mistake is refused.
func WithChecksum(metaAddress string) (string, error) {
	checked, err := keys.WithChecksum(metaAddress)
	return checked, publicError(err, defaultWords)
}

// NewPayment derives a fresh stealth address for a meta-address, under scheme 2 with the public tag.
// Pay the address, and then announce SchemeID, StealthAddress, EphemeralPubKey and Metadata.
//
// The released Wraith SDK, 1.4.5, does not find such a payment. It finds a NewLegacyPayment.
func NewPayment(metaAddress string) (Announcement, error) {
	return newPayment(metaAddress, keys.PublicTag)
}

// NewLegacyPayment is NewPayment under scheme 1 with the legacy tag, which costs every scanner an X25519.
func NewLegacyPayment(metaAddress string) (Announcement, error) {
	return newPayment(metaAddress, keys.LegacyTag)
}

func newPayment(metaAddress string, tag keys.TagKind) (Announcement, error) {
	payment, err := keys.Send(metaAddress, tag)
	if err != nil {
		return Announcement{}, publicError(err, defaultWords)
	}
	return Announcement{
		SchemeID:        payment.SchemeID,
		StealthAddress:  payment.StealthAddress,
		EphemeralPubKey: payment.EphemeralKey,
		Metadata:        Hex{payment.ViewTag},
	}, nil
}
