package keyring

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyfile"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/keytext"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

// stdinPath is the name that stands for stdin.
const stdinPath = "-"

// Load reads the key files once, and returns all their keys. Open is for a command that reads them again.
func Load(ctx context.Context, con *console.Console, flags *Flags) ([]host.Key, error) {
	var keys []host.Key
	for _, path := range flags.Paths {
		text, err := readKeyFile(ctx, con.In, path)
		if err != nil {
			return nil, err
		}
		namedKeys, err := parseKeyFile(path, text, func() (string, error) {
			return flags.passphrase.forKeyFile(ctx, con, path)
		})
		if err != nil {
			return nil, err
		}
		for _, named := range namedKeys {
			keys = append(keys, named.Key)
		}
	}
	return keys, nil
}

func readKeyFile(ctx context.Context, stdin io.Reader, path string) (string, error) {
	if strings.Contains(path, `{"`) {
		return "", exit.BadInputf("--keys takes the name of a key file, not its text")
	}
	// A read from stdin or a pipe can block for ever, and Ctrl-C must still work.
	text, err := console.Await(ctx, func() (string, error) {
		if path == stdinPath {
			return usertext.Read(stdin, keytext.MaxFileSize)
		}
		return usertext.ReadFile(path, keytext.MaxFileSize)
	})
	if err != nil {
		return "", exit.BadInputf("cannot read key file %s: %w", path, err)
	}
	return text, nil
}

func parseKeyFile(path, text string, passphrase func() (string, error)) ([]keyfile.NamedKey, error) {
	keys, err := keyfile.Parse(text, passphrase)
	if err != nil {
		return nil, exit.BadInputf("key file %s: %w", path, err)
	}
	return keys, nil
}

// Blame adds the names of the key files to an error by which the host refused a key. It returns any other error as it is.
func Blame(err error, paths ...string) error {
	if errors.Is(err, host.ErrInvalidKey) {
		return fmt.Errorf("key file %s: %w", exit.DescribePath(strings.Join(paths, ", ")), err)
	}
	return err
}
