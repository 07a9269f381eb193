// Package signing reads the secret or the signature from which an identity is derived.
package signing

import (
	"context"
	"crypto/sha256"
	"regexp"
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

// defaultProfile is the id of the Wraith demo's first profile, which signs the bare message.
const defaultProfile = "default"

// Flags say which of a secret's identities is meant.
type Flags struct {
	Method Method
	// profile is the id of a profile of the Wraith demo, as it was pasted, or is empty.
	profile string
}

// Add adds --signing and --profile.
func (f *Flags) Add(command *cobra.Command) {
	cli.AddChoice(command, &f.Method, "signing", "how an S… secret signs the message", SEP53, Raw)
	cli.AddText(command.Flags(), &f.profile, "profile", "sign as the Wraith demo's profile with this `ID`")
}

// ReadIdentity reads an S… secret or a signature, from a prompt or stdin. Only a secret has an account.
func (f *Flags) ReadIdentity(ctx context.Context, con *console.Console) (_ *host.Identity, account string, _ error) {
	message, err := f.message()
	if err != nil {
		return nil, "", err
	}
	input, err := readSecret(ctx, con)
	if err != nil {
		return nil, "", exit.BadInputf("cannot read the secret: %w", err)
	}
	signature, account, err := signatureFrom(input, f.Method.bytesToSign(message))
	if err != nil {
		return nil, "", err
	}
	if account == "" && message != host.SigningMessage {
		return nil, "", exit.BadInputf("a signature is of one profile already, so --profile needs an S… secret. Leave it out if your wallet signed that profile's message")
	}
	identity, err := host.DeriveIdentity(signature)
	return identity, account, err
}

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// message refuses what cannot be a profile's id, since any text would give some identity, with no payments.
func (f *Flags) message() (string, error) {
	switch id := strings.ToLower(usertext.Word(f.profile)); {
	case f.profile == "" || id == defaultProfile:
		return host.SigningMessage, nil
	case uuid.MatchString(id):
		return host.SigningMessage + "\n\nProfile: " + id, nil
	}
	return "", exit.BadInputf("--profile takes a profile's id, and not its name. It has the form 123e4567-e89b-42d3-a456-426614174000, and ends the message that the demo asks you to sign")
}

func readSecret(ctx context.Context, con *console.Console) (string, error) {
	if con.InIsTerminal() {
		return con.AskSecret(ctx, "Signature or S… secret (not shown): ")
	}
	return console.Await(ctx, func() (string, error) { return usertext.Read(con.In, keyring.MaxSecretSize) })
}

func (m Method) bytesToSign(message string) []byte {
	if m == Raw {
		return []byte(message)
	}
	const sep53Prefix = "Stellar Signed Message:\n"
	digest := sha256.Sum256([]byte(sep53Prefix + message))
	return digest[:]
}

// signatureFrom returns the signature that an identity is derived from.
// The input is either that signature, or an S… secret to make it with. Only a secret has an account.
func signatureFrom(input string, toSign []byte) (signature []byte, account string, err error) {
	word := usertext.Word(input)
	if signer, err := keypair.ParseFull(strings.ToUpper(word)); err == nil {
		signature, err := signer.Sign(toSign)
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
