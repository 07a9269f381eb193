package keyring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyfile"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/keytext"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

const (
	PassphraseVariable = "STEALTHSCAN_PASSPHRASE"
	MaxSecretSize      = 4 << 10
)

// PassphraseSource finds a key file's passphrase: in a file, else in the environment, else by asking.
// It is never an argument, which other users and the shell's history can see.
type PassphraseSource struct {
	File string
	// fromFile keeps the file's passphrase, since a pipe can be read only once.
	fromFile string
}

func (p *PassphraseSource) AddFlag(flags *pflag.FlagSet) {
	cli.AddPath(flags, &p.File, "passphrase-file", "take the key file's secret passphrase from the first line of this `FILE`")
}

// get asks each of the prompts if it must ask, and wants the same answer to all.
func (p *PassphraseSource) Get(ctx context.Context, con *console.Console, prompts ...string) (string, error) {
	if p.File != "" {
		return p.read()
	}
	if passphrase := con.Getenv(PassphraseVariable); passphrase != "" {
		return passphrase, nil
	}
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

func (p *PassphraseSource) read() (string, error) {
	if p.fromFile == "" {
		text, err := usertext.ReadFile(p.File, MaxSecretSize)
		if err != nil {
			// The path is left out, in case it is the passphrase itself.
			return "", exit.BadInputf("cannot read the --passphrase-file: %w", err)
		}
		line, _, _ := strings.Cut(text, "\n")
		if p.fromFile = strings.TrimSuffix(line, "\r"); p.fromFile == "" {
			return "", exit.BadInputf("the first line of the --passphrase-file is empty")
		}
	}
	return p.fromFile, nil
}

func (p *PassphraseSource) forKeyFile(ctx context.Context, con *console.Console, path string) (string, error) {
	return p.Get(ctx, con, fmt.Sprintf("Passphrase for %s: ", path))
}

// WithoutPassphrases drops our variable from an environment, and any other that it may have been copied from.
func WithoutPassphrases(environment, passphrases []string) []string {
	return slices.DeleteFunc(environment, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return strings.EqualFold(name, PassphraseVariable) || value != "" && slices.Contains(passphrases, value)
	})
}

func Load(ctx context.Context, con *console.Console, paths []string, passphrase *PassphraseSource) ([]host.Key, error) {
	var keys []host.Key
	for _, path := range paths {
		text, err := readKeyFile(ctx, con.In, path)
		if err != nil {
			return nil, err
		}
		found, err := keyfile.Parse(text, func() (string, error) { return passphrase.forKeyFile(ctx, con, path) })
		if err != nil {
			return nil, exit.BadInputf("key file %s: %w", path, err)
		}
		for _, named := range found {
			keys = append(keys, named.Key)
		}
	}
	return keys, nil
}

// readKeyFile takes "-" for stdin.
func readKeyFile(ctx context.Context, stdin io.Reader, path string) (string, error) {
	if strings.Contains(path, `{"`) {
		return "", exit.BadInputf("--keys takes the name of a key file, not its text")
	}
	text, err := console.Await(ctx, func() (string, error) {
		if path == "-" {
			return usertext.Read(stdin, keytext.MaxFileSize)
		}
		return usertext.ReadFile(path, keytext.MaxFileSize)
	})
	if err != nil {
		return "", exit.BadInputf("cannot read key file %s: %w", path, err)
	}
	return text, nil
}
