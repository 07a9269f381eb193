package keyscmd

import (
	"crypto/sha256"
	"strings"

	"github.com/stellar/go-stellar-sdk/keypair"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/keytext"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

// signingMethod is how an S… secret signs the message. Each method gives another identity.
type signingMethod string

const (
	// signingSEP53 signs a hash of the message behind a prefix.
	signingSEP53 signingMethod = "sep53"
	// signingRaw signs the message itself.
	signingRaw signingMethod = "raw"
)

func (m signingMethod) bytesToSign() []byte {
	if m == signingRaw {
		return []byte(host.SigningMessage)
	}
	const sep53Prefix = "Stellar Signed Message:\n"
	digest := sha256.Sum256([]byte(sep53Prefix + host.SigningMessage))
	return digest[:]
}

// signatureFrom returns the signature that an identity is derived from.
// The input is either that signature, or an S… secret to make it with. Only a secret has an account.
func signatureFrom(input string, method signingMethod) (signature []byte, account string, err error) {
	word := usertext.Word(input)
	if signer, err := keypair.ParseFull(strings.ToUpper(word)); err == nil {
		signature, err := signer.Sign(method.bytesToSign())
		return signature, signer.Address(), err
	}
	signature, err = keytext.Signature(word)
	if err != nil {
		return nil, "", explainBadSecret(word)
	}
	return signature, "", nil
}

// explainBadSecret guesses what was given in place of a secret or a signature, without repeating it.
func explainBadSecret(word string) error {
	const stellarKeyLength = 56
	looksLike := func(prefix string) bool {
		return len(word) == stellarKeyLength && strings.HasPrefix(strings.ToUpper(word), prefix)
	}
	switch {
	case word == "":
		return exit.BadInputf("no signature or S… secret was given")
	case looksLike("S"):
		return exit.BadInputf("the S… secret fails its checksum: check it for a typing mistake")
	case looksLike("G"):
		return exit.BadInputf("that is a public G… address: give its S… secret, or a signature")
	default:
		return exit.BadInputf("expected an S… secret of 56 characters, or a 64-byte signature as 128 hex digits or 88 characters of base64, and got %d characters", len(word))
	}
}
