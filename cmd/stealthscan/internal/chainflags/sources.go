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
	// lastPlace is the URL or folder that was named last, to which a --header belongs. It is empty before the first.
	lastPlace string
}

func addSourceFlags(flags *pflag.FlagSet, options *host.Options) *Sources {
	s := &Sources{options: options}
	flags.Func("rpc", "read from the Stellar RPC server at this `URL`; repeat it for failover", s.appendTo(&options.RPC))
	flags.Func("header", "send `'Name: value'`, or each line of @FILE, to the source before it", s.addHeaders)
	flags.Func("packs", "read the packs at this `URL|DIR`; may be repeated", s.appendTo(&options.Packs))
	flags.Func("lake", "read the SEP-54 ledger store at this `URL|DIR`", s.setOnce(&options.Lake, "a scan reads one lake"))
	return s
}

// AddOnce adds a flag for another server, which may have headers too. It may not be repeated, for the reason given.
func (s *Sources) AddOnce(flags *pflag.FlagSet, place *string, name, usage, reason string) {
	flags.Func(name, usage, s.setOnce(place, reason))
}

// Server is the flags of a command that talks to one RPC server.
type Server struct {
	URL     string
	options host.Options
}

// Add adds --rpc and --header.
func (s *Server) Add(flags *pflag.FlagSet, usage string) {
	sources := &Sources{options: &s.options}
	sources.AddOnce(flags, &s.URL, "rpc", usage, "give one server")
	flags.Func("header", "send `'Name: value'`, or each line of @FILE, to the server before it", sources.addHeaders)
}

// Header returns those that were given for the server.
func (s *Server) Header() http.Header { return s.options.Headers[s.URL] }

// appendTo returns the parser of a flag that may be repeated.
func (s *Sources) appendTo(places *[]string) func(string) error {
	return func(text string) error {
		if err := s.setLastPlace(text); err != nil {
			return err
		}
		*places = append(*places, s.lastPlace)
		return nil
	}
}

// setOnce returns the parser of a flag that may not be repeated, for the reason given.
func (s *Sources) setOnce(place *string, reason string) func(string) error {
	return func(text string) error {
		if *place != "" {
			return exit.BadInputf("%s", reason)
		}
		if err := s.setLastPlace(text); err != nil {
			return err
		}
		*place = s.lastPlace
		return nil
	}
}

func (s *Sources) setLastPlace(text string) error {
	s.lastPlace = strings.TrimSpace(text)
	if s.lastPlace == "" {
		return cli.ErrEmptyValue
	}
	return nil
}

// addHeaders gives the value of a --header to the source that was named last.
func (s *Sources) addHeaders(text string) error {
	if s.lastPlace == "" {
		return exit.BadInputf("put it after the --rpc that it is for")
	}
	lines, err := headerLines(text)
	if err != nil {
		return err
	}
	if s.options.Headers == nil {
		s.options.Headers = map[string]http.Header{}
	}
	if s.options.Headers[s.lastPlace] == nil {
		s.options.Headers[s.lastPlace] = http.Header{}
	}
	for _, line := range lines {
		name, value, err := parseHeader(line)
		if err != nil {
			return err
		}
		s.options.Headers[s.lastPlace].Add(name, value)
	}
	return nil
}

// headerLines returns the value of a --header itself, or the lines of the file that it names as @FILE.
func headerLines(text string) ([]string, error) {
	path, isFile := strings.CutPrefix(text, "@")
	if !isFile {
		return []string{text}, nil
	}
	content, err := usertext.ReadFile(path, maxHeaderFileSize)
	if err != nil {
		return nil, exit.BadInputf("cannot read the file: %w", err)
	}
	endsLine := func(char rune) bool { return char == '\r' || char == '\n' }
	lines := strings.FieldsFunc(strings.TrimSpace(content), endsLine)
	if len(lines) == 0 {
		return nil, exit.BadInputf("the file is empty")
	}
	return lines, nil
}

func parseHeader(line string) (name, value string, err error) {
	name, value, _ = strings.Cut(usertext.Plain(line), ":")
	name = strings.TrimSpace(name)
	value = strings.TrimSpace(value)
	wellFormed := httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value)
	// A URL would otherwise pass for a header that is named "https".
	isURL := strings.HasPrefix(value, "//")
	if !wellFormed || value == "" || isURL {
		return "", "", exit.BadInputf("write each header as 'Name: value', in quotes and on one line")
	}
	return name, value, nil
}
