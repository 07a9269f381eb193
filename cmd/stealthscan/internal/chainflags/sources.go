package chainflags

import (
	"net/http"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/net/http/httpguts"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

const maxHeaderFileSize = 64 << 10

// Sources reads the flags that name sources. Their order matters: a header is
// often an API key, so it goes to the source just before it and to no other.
type Sources struct {
	options *host.Options
	last    string
}

func addSourceFlags(flags *pflag.FlagSet, options *host.Options) *Sources {
	s := &Sources{options: options}
	flags.Func("rpc", "read from the Stellar RPC server at this `URL`; repeat it for failover", s.list(&options.RPC))
	flags.Func("header", "send `'Name: value'`, or each line of @FILE, to the source before it", s.header)
	flags.Func("packs", "read the packs at this `URL|DIR`; may be repeated", s.list(&options.Packs))
	flags.Func("lake", "read the SEP-54 ledger store at this `URL|DIR`", func(place string) error {
		if options.Lake != "" {
			return exit.BadInputf("a scan reads one lake")
		}
		err := s.name(place)
		options.Lake = s.last
		return err
	})
	return s
}

// addBalances adds the flags for balances, whose server may have headers too.
func (s *Sources) AddBalances(flags *pflag.FlagSet, balances *host.BalanceOptions) {
	flags.Func("balances", "look up what each payment holds at this RPC `URL`, which so learns your addresses", func(place string) error {
		if balances.RPC != "" {
			return exit.BadInputf("balances come from one server")
		}
		err := s.name(place)
		balances.RPC = s.last
		return err
	})
	flags.StringSliceVar(&balances.Assets, "asset", nil, "look up this `CODE:ISSUER` beside XLM; may be repeated")
}

func (s *Sources) name(place string) error {
	if s.last = strings.TrimSpace(place); s.last == "" {
		return cli.ErrEmptyValue
	}
	return nil
}

func (s *Sources) list(places *[]string) func(string) error {
	return func(place string) error {
		err := s.name(place)
		*places = append(*places, s.last)
		return err
	}
}

func (s *Sources) header(text string) error {
	if s.last == "" {
		return exit.BadInputf("put it after the --rpc that it is for")
	}
	lines := []string{text}
	if path, isFile := strings.CutPrefix(text, "@"); isFile {
		content, err := usertext.ReadFile(path, maxHeaderFileSize)
		if err != nil {
			return exit.BadInputf("cannot read the file: %w", err)
		}
		lines = strings.FieldsFunc(strings.TrimSpace(content), func(char rune) bool { return char == '\r' || char == '\n' })
	}
	if len(lines) == 0 {
		return exit.BadInputf("the file is empty")
	}
	if s.options.Headers == nil {
		s.options.Headers = map[string]http.Header{}
	}
	if s.options.Headers[s.last] == nil {
		s.options.Headers[s.last] = http.Header{}
	}
	for _, line := range lines {
		name, value, err := parseHeader(line)
		if err != nil {
			return err
		}
		s.options.Headers[s.last].Add(name, value)
	}
	return nil
}

func parseHeader(line string) (name, value string, err error) {
	name, value, _ = strings.Cut(usertext.Plain(line), ":")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	isURL := strings.HasPrefix(value, "//")
	if !httpguts.ValidHeaderFieldName(name) || value == "" || isURL || !httpguts.ValidHeaderFieldValue(value) {
		return "", "", exit.BadInputf("write each header as 'Name: value', in quotes and on one line")
	}
	return name, value, nil
}
