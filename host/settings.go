package host

import (
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/stellar/go-stellar-sdk/network"
	"golang.org/x/net/http/httpguts"

	"github.com/stealthscan/stealthscan/host/internal/lake"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/host/internal/source"
)

const (
	testnetRPC       = "https://soroban-testnet.stellar.org"
	testnetAnnouncer = "CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL"
)

// settings is the input of scan_start and inbox_open. The core checks it.
type settings struct {
	Mode         string           `json:"mode"`
	Sources      []sourceSettings `json:"sources"`
	Contracts    []string         `json:"contracts"`
	Passphrase   string           `json:"passphrase"`
	FromLedger   uint32           `json:"fromLedger"`
	ToLedger     uint32           `json:"toLedger"`
	FromTime     int64            `json:"fromTime"`
	ToTime       int64            `json:"toTime"`
	FromEarliest bool             `json:"fromEarliest"`
	Checkpoint   string           `json:"checkpoint"`
	Checkpoints  bool             `json:"checkpoints"`
	Tags         Tags             `json:"tags"`
	Follow       bool             `json:"follow"`
	Concurrency  int              `json:"concurrency"`
	Prefetch     int              `json:"prefetch"`
	TimeoutMs    int64            `json:"timeoutMs"`
	Sequential   bool             `json:"sequential"`
	Jobs         int              `json:"jobs"`
	Handover     bool             `json:"handover,omitzero"`
	Assets       []string         `json:"assets,omitzero"`

	StoredNetwork string         `json:"storedNetwork"`
	StoredLedgers [][2]uint32    `json:"storedLedgers"`
	StoredTimes   []packdir.Mark `json:"storedTimes"`
}

// sourceSettings has a URL or else a label. The core is told URLs and header values so that it can keep them out of messages.
type sourceSettings struct {
	Kind         string   `json:"kind"`
	URL          string   `json:"url,omitzero"`
	HeaderValues []string `json:"headerValues,omitzero"`
	Label        string   `json:"label,omitzero"`
}

// setup is Options, parted into what the core is told and what the host keeps to itself.
type setup struct {
	settings
	sources    []source.Source
	client     *http.Client
	ownsClient bool
}

// newSetup lets o.Headers name some other URLs too.
func newSetup(o *Options, observe func(*lake.Object), others ...string) (*setup, error) {
	s := &setup{client: source.NewClient(o.HTTPClient), ownsClient: o.HTTPClient == nil, settings: settings{
		Contracts: o.Contracts, Passphrase: o.Passphrase, FromLedger: o.FromLedger, ToLedger: o.ToLedger, FromTime: unixOrZero(o.FromTime), ToTime: unixOrZero(o.ToTime),
		Checkpoint: o.Checkpoint, Checkpoints: o.OnCheckpoint != nil, Tags: o.Tags, Follow: o.Follow, FromEarliest: o.FromEarliest,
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
		if !slices.Contains(slices.Concat(urls, o.Packs, []string{o.Lake}, others), given) {
			return nil, invalidArgument("headers were given for a URL that is not a source. Spell it as the source is spelt")
		}
	}
	for _, given := range urls {
		if err := s.addServer("rpc", "an RPC URL", given, o.Headers); err != nil {
			return nil, err
		}
	}
	for _, given := range o.Packs {
		files, named, err := s.files("packs", given, o.Headers[given])
		if err != nil {
			return nil, err
		}
		s.add("packs", named, source.Packs{Files: files})
	}
	return s, s.addLake(o, observe)
}

func (s *setup) closeConnections() {
	if s.ownsClient {
		s.client.CloseIdleConnections()
	}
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
		if o.Passphrase != "" && o.Passphrase != network.TestNetworkPassphrase {
			return nil, invalidArgument("the network is testnet, but the passphrase is another network's. Give one of the two")
		}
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

func (s *setup) addServer(kind, what, given string, headers map[string]http.Header) error {
	endpoint, named, err := s.endpoint(what, given, headers[given])
	if err == nil {
		s.add(kind, named, &source.RPC{Endpoint: endpoint})
	}
	return err
}

func (s *setup) addLake(o *Options, observe func(*lake.Object)) (err error) {
	var files source.Files = o.LakeReader
	named := sourceSettings{Label: "the lake"}
	switch {
	case o.Lake == "" && o.LakeReader == nil:
		return nil
	case o.Lake != "" && o.LakeReader != nil:
		return invalidArgument("both Lake and LakeReader are set. Set one")
	case o.Lake != "":
		if files, named, err = s.files("a lake", o.Lake, o.Headers[o.Lake]); err != nil {
			return err
		}
	}
	s.add("lake", named, &source.Lake{Files: files, Observe: observe, MaxProbes: o.Prefetch})
	return nil
}

func (s *setup) add(kind string, named sourceSettings, from source.Source) {
	named.Kind = kind
	s.Sources, s.sources = append(s.Sources, named), append(s.sources, from)
}

// endpoint never quotes a URL that it refuses, since that may hold an API key.
func (s *setup) endpoint(what, given string, header http.Header) (_ source.Endpoint, _ sourceSettings, _ error) {
	at, err := url.Parse(strings.TrimSpace(given))
	if err != nil || at.Scheme != "http" && at.Scheme != "https" || at.Hostname() == "" {
		return source.Endpoint{}, sourceSettings{}, invalidArgument("%s must be one valid URL that starts with https:// or http://", what)
	}
	for name, values := range header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return source.Endpoint{}, sourceSettings{}, invalidArgument("a header's name or value holds a character that HTTP forbids, such as a space in the name or a line break")
		}
	}
	named := sourceSettings{URL: at.String(), HeaderValues: slices.Concat(slices.Collect(maps.Values(header))...)}
	return source.Endpoint{URL: at, Header: header, Client: s.client}, named, nil
}

func (s *setup) files(what, given string, header http.Header) (_ source.Files, _ sourceSettings, _ error) {
	if strings.Contains(given, "://") {
		endpoint, named, err := s.endpoint("the URL of "+what, source.PublicURL(given), header)
		return &source.Site{Endpoint: endpoint}, named, err
	}
	if info, err := os.Stat(given); err != nil || !info.IsDir() {
		return nil, sourceSettings{}, invalidArgument("the location of %s is neither a folder that can be read nor a URL that starts with https:// or http://", what)
	}
	return source.Folder(given), sourceSettings{Label: "folder " + given}, nil
}
