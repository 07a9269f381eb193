package host

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/host/internal/lake"
	"github.com/stealthscan/stealthscan/host/internal/source"
)

const (
	testnetRPC       = "https://soroban-testnet.stellar.org"
	testnetAnnouncer = "CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL"
)

// settings is the input of scan_start. The core checks it.
type settings struct {
	Mode        string        `json:"mode"`
	Sources     []sourceLabel `json:"sources"`
	Contracts   []string      `json:"contracts"`
	Passphrase  string        `json:"passphrase"`
	FromLedger  uint32        `json:"fromLedger"`
	ToLedger    uint32        `json:"toLedger"`
	FromTime    int64         `json:"fromTime"`
	ToTime      int64         `json:"toTime"`
	After       string        `json:"after"`
	MarkLedger  uint32        `json:"markLedger"`
	MarkTime    int64         `json:"markTime"`
	Checkpoint  string        `json:"checkpoint"`
	Checkpoints bool          `json:"checkpoints"`
	Tags        Tags          `json:"tags"`
	Follow      bool          `json:"follow"`
	Concurrency int           `json:"concurrency"`
	Prefetch    int           `json:"prefetch"`
	TimeoutMs   int64         `json:"timeoutMs"`
	Sequential  bool          `json:"sequential"`
	Jobs        int           `json:"jobs"`
}

type sourceLabel struct {
	Kind  string `json:"kind"`
	Label string `json:"label"`
}

// setup is Options, parted into what the core is told and what the host keeps to itself.
type setup struct {
	settings
	sources []source.Source
	secrets source.Secrets
	client  *http.Client
}

func newSetup(o *Options, observe func(*lake.Object)) (*setup, error) {
	s := &setup{client: source.NewClient(o.HTTPClient), settings: settings{
		Contracts: o.Contracts, FromLedger: o.FromLedger, ToLedger: o.ToLedger, FromTime: unixOrZero(o.FromTime), ToTime: unixOrZero(o.ToTime),
		Checkpoint: o.Checkpoint, Checkpoints: o.OnCheckpoint != nil, Tags: o.Tags, Follow: o.Follow,
		Concurrency: o.Concurrency, Prefetch: o.Prefetch, TimeoutMs: o.Timeout.Milliseconds(), Sequential: o.Sequential,
	}}
	if o.Timeout > 0 {
		s.TimeoutMs = max(s.TimeoutMs, 1)
	}
	urls, err := s.applyNetwork(o)
	if err != nil {
		return nil, err
	}
	for given := range o.Headers {
		if !slices.Contains(slices.Concat(urls, o.Packs, []string{o.Lake}), given) {
			return nil, invalidArgument("headers were given for a URL that is not a source. Spell it as the source is spelt")
		}
	}
	for _, given := range urls {
		endpoint, label, err := s.endpoint("an RPC URL", given, o.Headers[given])
		if err != nil {
			return nil, err
		}
		s.add("rpc", label, &source.RPC{Endpoint: endpoint})
	}
	for _, given := range o.Packs {
		files, label, err := s.files("packs", given, o.Headers[given])
		if err != nil {
			return nil, err
		}
		s.add("packs", label, source.Packs{Files: files})
	}
	return s, s.addLake(o, observe)
}

// unixOrZero keeps a time at or before the epoch from reading as no time.
func unixOrZero(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return max(t.Unix(), 1)
}

func (s *setup) applyNetwork(o *Options) (rpc []string, err error) {
	switch strings.ToLower(strings.TrimSpace(o.Network)) {
	case "":
		return o.RPC, nil
	case "testnet":
		if s.Passphrase = network.TestNetworkPassphrase; len(s.Contracts) == 0 {
			s.Contracts = []string{testnetAnnouncer}
		}
		if len(o.RPC) == 0 {
			return []string{testnetRPC}, nil
		}
		return o.RPC, nil
	}
	return nil, invalidArgument("the only network known by name is testnet. For another, give an RPC URL and the announcer's contract id")
}

func (s *setup) addLake(o *Options, observe func(*lake.Object)) (err error) {
	var files source.Files = o.LakeReader
	label := "the lake"
	switch {
	case o.Lake == "" && o.LakeReader == nil:
		return nil
	case o.Lake != "" && o.LakeReader != nil:
		return invalidArgument("both Lake and LakeReader are set. Set one")
	case o.Lake != "":
		if files, label, err = s.files("a lake", o.Lake, o.Headers[o.Lake]); err != nil {
			return err
		}
	}
	s.add("lake", label, &source.Lake{Files: files, Contracts: contractKeys(s.Contracts), Observe: observe, MaxProbes: o.Prefetch})
	return nil
}

// contractKeys lists the distinct contracts as the core does. The core refuses a bad one before any request.
func contractKeys(contracts []string) (keys [][32]byte) {
	for _, pasted := range contracts {
		raw, err := strkey.Decode(strkey.VersionByteContract, strings.ToUpper(strings.Map(dropInvisible, pasted)))
		if err == nil && !slices.Contains(keys, [32]byte(raw)) {
			keys = append(keys, [32]byte(raw))
		}
	}
	return keys
}

func dropInvisible(c rune) rune {
	if c <= ' ' || c > unicode.MaxASCII {
		return -1
	}
	return c
}

func (s *setup) add(kind, label string, from source.Source) {
	if slices.ContainsFunc(s.Sources, func(other sourceLabel) bool { return other.Label == label }) {
		label = fmt.Sprintf("%s (source %d)", label, len(s.Sources)+1)
	}
	s.Sources, s.sources = append(s.Sources, sourceLabel{kind, label}), append(s.sources, from)
}

// endpoint never quotes a URL that it refuses, since that may hold an API key.
func (s *setup) endpoint(what, given string, header http.Header) (_ source.Endpoint, label string, _ error) {
	at, err := url.Parse(strings.TrimSpace(given))
	if err != nil || at.Scheme != "http" && at.Scheme != "https" || at.Hostname() == "" {
		return source.Endpoint{}, "", invalidArgument("%s must be one valid URL that starts with https:// or http://", what)
	}
	for name, values := range header {
		if name == "" || strings.ContainsFunc(name, notInHeaderName) || strings.ContainsAny(strings.Join(values, ""), "\r\n\x00") {
			return source.Endpoint{}, "", invalidArgument("a header's name or value holds a character that HTTP forbids, such as a space in the name or a line break")
		}
	}
	endpoint := source.Endpoint{URL: at, Header: header, Client: s.client}
	return endpoint, s.secrets.Add(&endpoint), nil
}

func notInHeaderName(c rune) bool {
	return c <= ' ' || c >= unicode.MaxASCII || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c)
}

func (s *setup) files(what, given string, header http.Header) (_ source.Files, label string, _ error) {
	if strings.Contains(given, "://") {
		endpoint, label, err := s.endpoint("the URL of "+what, given, header)
		return &source.Site{Endpoint: endpoint}, label, err
	}
	if info, err := os.Stat(given); err != nil || !info.IsDir() {
		return nil, "", invalidArgument("the location of %s is neither a folder that can be read nor a URL that starts with https:// or http://", what)
	}
	return source.Folder(given), "folder " + given, nil
}
