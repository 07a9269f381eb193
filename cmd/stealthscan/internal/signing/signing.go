// Package signing reads the secret or the signature from which an identity is derived.
package signing

import (
	"context"
	"crypto/sha256"
	"strings"

	"github.com/spf13/cobra"
	"github.com/stellar/go-stellar-sdk/keypair"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyring"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/keytext"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

// Method is how an S… secret signs the message. Each method gives another identity.
type Method string

const (
	// SEP53 signs a hash of the message behind a prefix.
	SEP53 Method = "sep53"
	// Raw signs the message itself.
	Raw Method = "raw"
)

// AddFlag adds --signing.
func (m *Method) AddFlag(command *cobra.Command) {
	cli.AddChoice(command, m, "signing", "how an S… secret signs the message", SEP53, Raw)
}

// ReadIdentity reads an S… secret or a signature, from a prompt or stdin. Only a secret has an account.
func (m Method) ReadIdentity(ctx context.Context, con *console.Console) (_ *host.Identity, account string, _ error) {
	input, err := readSecret(ctx, con)
	if err != nil {
		return nil, "", exit.BadInputf("cannot read the secret: %w", err)
	}
	signature, account, err := signatureFrom(input, m)
	if err != nil {
		return nil, "", err
	}
	identity, err := host.DeriveIdentity(signature)
	return identity, account, err
}

func readSecret(ctx context.Context, con *console.Console) (string, error) {
	if con.InIsTerminal() {
		return con.AskSecret(ctx, "Signature or S… secret (not shown): ")
	}
	return console.Await(ctx, func() (string, error) { return usertext.Read(con.In, keyring.MaxSecretSize) })
}

func (m Method) bytesToSign() []byte {
	if m == Raw {
		return []byte(host.SigningMessage)
	}
	const sep53Prefix = "Stellar Signed Message:\n"
	digest := sha256.Sum256([]byte(sep53Prefix + host.SigningMessage))
	return digest[:]
}

// signatureFrom returns the signature that an identity is derived from.
// The input is either that signature, or an S… secret to make it with. Only a secret has an account.
func signatureFrom(input string, method Method) (signature []byte, account string, err error) {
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
