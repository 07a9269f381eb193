package source

import (
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/lake"
)

// Settings is the part of the core's settings that comes from Options.
type Settings struct {
	Sources        []Description `json:"sources"`
	Contracts      []string      `json:"contracts"`
	Passphrase     string        `json:"passphrase"`
	Concurrency    int           `json:"concurrency"`
	Prefetch       int           `json:"prefetch"`
	TimeoutMs      int64         `json:"timeoutMs"`
	Assets         []string      `json:"assets,omitzero"`
	TransferAssets []string      `json:"transferAssets,omitzero"`
}

// Description is what the core is told of one source. It has a URL, or else a label.
// The core is told URLs and header values only so that it can keep them out of its messages.
type Description struct {
	Kind         string   `json:"kind"`
	URL          string   `json:"url,omitzero"`
	HeaderValues []string `json:"headerValues,omitzero"`
	Label        string   `json:"label,omitzero"`
}

// Set is the sources of one scan or inbox, ready to be asked.
type Set struct {
	Settings Settings
	// Sources is in the order of Settings.Sources, since the core names a source by its index there.
	Sources []Source

	options Options
	client  *http.Client
}

// Open checks the options and returns their sources. It contacts none of them.
// Each object that is read from a lake is passed to observe.
func (o Options) Open(observe func(*lake.Object)) (*Set, error) {
	o, err := o.withNetwork()
	if err != nil {
		return nil, err
	}
	if err := o.checkHeaderURLs(); err != nil {
		return nil, err
	}
	s := &Set{
		Settings: Settings{
			Contracts:   o.Contracts,
			Passphrase:  o.Passphrase,
			Concurrency: o.Concurrency,
			Prefetch:    o.Prefetch,
			TimeoutMs:   o.timeoutMs(),
		},
		options: o,
		client:  newClient(o.HTTPClient),
	}
	for _, location := range o.RPC {
		if err := s.addRPC(location, observe); err != nil {
			return nil, err
		}
	}
	for _, location := range o.Packs {
		if err := s.addPacks(location); err != nil {
			return nil, err
		}
	}
	if err := s.addLake(observe); err != nil {
		return nil, err
	}
	// The core expects the servers that it does not scan to come last.
	if o.Transfers != nil {
		s.Settings.TransferAssets = o.Transfers.Assets
		if err := s.addTransfers(o.Transfers.Packs); err != nil {
			return nil, err
		}
	}
	if o.Balances != nil {
		s.Settings.Assets = o.Balances.Assets
		if err := s.addBalances(o.Balances.RPC); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Close closes the connections, unless they belong to the caller's own client.
func (s *Set) Close() {
	if s.options.HTTPClient == nil {
		s.client.CloseIdleConnections()
	}
}

// PacksAlone returns the options for just one of the set's packs. Whatever is opened with them shares the set's connections.
func (s *Set) PacksAlone(location string) Options {
	return Options{
		Packs:       []string{location},
		Headers:     map[string]http.Header{location: s.options.Headers[location]},
		HTTPClient:  s.client,
		Concurrency: s.options.Concurrency,
		Prefetch:    s.options.Prefetch,
		Timeout:     s.options.Timeout,
	}
}

func (s *Set) add(kind string, description Description, source Source) {
	description.Kind = kind
	s.Settings.Sources = append(s.Settings.Sources, description)
	s.Sources = append(s.Sources, source)
}

func (s *Set) addRPC(location string, observe func(*lake.Object)) error {
	endpoint, err := s.endpoint("an RPC URL", location, s.options.Headers[location])
	switch {
	case err != nil:
		return err
	case s.options.WholeLedgers:
		s.add("ledgers", endpoint.describe(), &Ledgers{RPC: RPC{Endpoint: endpoint}, Passphrase: s.options.Passphrase, Observe: observe})
	default:
		s.add("rpc", endpoint.describe(), &RPC{Endpoint: endpoint})
	}
	return nil
}

func (s *Set) addBalances(location string) error {
	endpoint, err := s.endpoint("the URL for balances", location, s.options.Headers[location])
	if err != nil {
		return err
	}
	s.add("balances", endpoint.describe(), &RPC{Endpoint: endpoint})
	return nil
}

func (s *Set) addTransfers(location string) error {
	files, description, err := s.filesAt("the transfers", location)
	if err != nil {
		return err
	}
	s.add("transfers", description, &Packs{Files: files})
	return nil
}

func (s *Set) addPacks(location string) error {
	files, description, err := s.filesAt("packs", location)
	if err != nil {
		return err
	}
	packs := &Packs{Files: files}
	if s.options.Manifest != nil {
		packs.surveyed.Store(&s.options.Manifest)
	}
	s.add("packs", description, packs)
	return nil
}

func (s *Set) addLake(observe func(*lake.Object)) error {
	add := func(files Files, description Description) {
		s.add("lake", description, &Lake{Files: files, Observe: observe, Digests: s.options.WholeLedgers, MaxProbes: s.options.Prefetch})
	}
	location := s.options.Lake
	reader := s.options.LakeReader
	switch {
	case location != "" && reader != nil:
		return fault.BadArgument("both Lake and LakeReader are set. Set one")
	case reader != nil:
		add(reader, Description{Label: "the lake"})
	case location != "":
		files, description, err := s.filesAt("a lake", location)
		if err != nil {
			return err
		}
		add(files, description)
	}
	return nil
}

// filesAt returns the files at a URL or in a folder. An error calls them by the noun.
func (s *Set) filesAt(noun, location string) (Files, Description, error) {
	if strings.Contains(location, "://") {
		endpoint, err := s.endpoint("the URL of "+noun, PublicURL(location), s.options.Headers[location])
		if err != nil {
			return nil, Description{}, err
		}
		return &Site{Endpoint: endpoint}, endpoint.describe(), nil
	}
	info, err := os.Stat(location)
	if err != nil || !info.IsDir() {
		return nil, Description{}, fault.BadArgument("the location of %s is neither a folder that can be read nor a URL that starts with https:// or http://", noun)
	}
	return Folder(location), Description{Label: "folder " + location}, nil
}

// endpoint never quotes a URL or a header that it refuses, since either may hold an API key.
func (s *Set) endpoint(noun, location string, header http.Header) (Endpoint, error) {
	parsed, err := url.Parse(strings.TrimSpace(location))
	if err != nil || !isWebURL(parsed) {
		return Endpoint{}, fault.BadArgument("%s must be one valid URL that starts with https:// or http://", noun)
	}
	for name, values := range header {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return Endpoint{}, fault.BadArgument("a header's name or value holds a character that HTTP forbids, such as a space in the name or a line break")
		}
	}
	return Endpoint{URL: parsed, Header: header, Client: s.client}, nil
}

func isWebURL(u *url.URL) bool {
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	return isHTTP && u.Hostname() != ""
}

func (e *Endpoint) describe() Description {
	description := Description{URL: e.URL.String()}
	for _, values := range e.Header {
		description.HeaderValues = append(description.HeaderValues, values...)
	}
	return description
}
