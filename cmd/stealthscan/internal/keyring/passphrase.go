package keyring

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

const (
	// PassphraseVariable is the environment variable that may hold a key file's passphrase.
	PassphraseVariable = "STEALTHSCAN_PASSPHRASE"
	// MaxSecretSize is the most that is read of a passphrase file, a signature or an S… secret, in bytes.
	MaxSecretSize = 4 << 10
)

// PassphraseSource finds a key file's passphrase: in a file, else in the environment, else by asking.
// A passphrase is never an argument, because other users and the shell's history can see those.
type PassphraseSource struct {
	// path is empty if no --passphrase-file was given.
	path string
	// fromFile is empty until that file has been read. It is kept because a pipe can be read only once.
	fromFile string
}

// AddFlag adds --passphrase-file.
func (p *PassphraseSource) AddFlag(flags *pflag.FlagSet) {
	cli.AddText(flags, &p.path, "passphrase-file", "take the key file's secret passphrase from the first line of this `FILE`")
}

// HasFile reports whether --passphrase-file was given.
func (p *PassphraseSource) HasFile() bool {
	return p.path != ""
}

// Get returns the passphrase, which is never empty. If it must ask, it shows each prompt in turn, and wants the same answer to all.
func (p *PassphraseSource) Get(ctx context.Context, con *console.Console, prompts ...string) (string, error) {
	if p.HasFile() {
		return p.readFile()
	}
	if passphrase := con.Getenv(PassphraseVariable); passphrase != "" {
		return passphrase, nil
	}
	return askPassphrase(ctx, con, prompts)
}

func (p *PassphraseSource) forKeyFile(ctx context.Context, con *console.Console, path string) (string, error) {
	return p.Get(ctx, con, fmt.Sprintf("Passphrase for %s: ", path))
}

func (p *PassphraseSource) readFile() (string, error) {
	if p.fromFile != "" {
		return p.fromFile, nil
	}
	text, err := usertext.ReadFile(p.path, MaxSecretSize)
	if err != nil {
		// The path is left out, in case it is the passphrase itself.
		return "", exit.BadInputf("cannot read the --passphrase-file: %w", err)
	}
	firstLine, _, _ := strings.Cut(text, "\n")
	p.fromFile = strings.TrimSuffix(firstLine, "\r")
	if p.fromFile == "" {
		return "", exit.BadInputf("the first line of the --passphrase-file is empty")
	}
	return p.fromFile, nil
}

func askPassphrase(ctx context.Context, con *console.Console, prompts []string) (string, error) {
	var passphrase string
	for i, prompt := range prompts {
		answer, err := con.AskSecret(ctx, prompt)
		switch {
		case errors.Is(err, console.ErrNoTerminal):
			return "", exit.BadInputf("a passphrase is needed and %w: use --passphrase-file, or set %s", err, PassphraseVariable)
		case err != nil:
			return "", exit.BadInputf("cannot read the passphrase: %w", err)
		case answer == "":
			return "", exit.BadInputf("the passphrase is empty")
		case i > 0 && answer != passphrase:
			return "", exit.BadInputf("the passphrases differ")
		}
		passphrase = answer
	}
	return passphrase, nil
}
