package source

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stellar/go-stellar-sdk/network"

	"github.com/stealthscan/stealthscan/host/internal/fault"
)

const (
	testnetRPC       = "https://soroban-testnet.stellar.org"
	testnetAnnouncer = "CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL"
)

// Options say which sources to ask, for which contracts, and how hard. Scans, inboxes and packs all
// get their sources from this one type. The fields are those of host.Options, which documents them.
//
// Open checks what only the host can: URLs, folders and headers. The core checks the rest.
type Options struct {
	Contracts  []string
	Network    string
	Passphrase string

	RPC        []string
	Packs      []string
	Lake       string
	LakeReader Files
	// WholeLedgers has RPC asked for whole ledgers, and has each page come with their digests.
	WholeLedgers bool
	// Manifest is nil, or is the manifest that a survey has read from the only one of Packs.
	// It is the answer to the core's first request for that file.
	Manifest []byte
	// Balances is nil except for an inbox that looks up balances.
	Balances *Balances
	// Transfers is nil except for an inbox that reads an index of them.
	Transfers *Transfers

	Headers    map[string]http.Header
	HTTPClient *http.Client

	Concurrency int
	Prefetch    int
	Timeout     time.Duration
}

// Balances is host.BalanceOptions.
type Balances struct {
	RPC    string
	Assets []string
}

// Transfers is host.TransferOptions.
type Transfers struct {
	Packs  string
	Assets []string
}

// HasLake reports whether one of the sources is a lake.
func (o Options) HasLake() bool { return o.Lake != "" || o.LakeReader != nil }

// WithoutPacks returns the same options with no packs, and none of the headers that were for packs.
func (o Options) WithoutPacks() Options {
	o.Headers = maps.Clone(o.Headers)
	for _, location := range o.Packs {
		delete(o.Headers, location)
	}
	o.Packs = nil
	return o
}

// withNetwork returns the options with whatever the name of their network stands for filled in.
func (o Options) withNetwork() (Options, error) {
	name := strings.ToLower(strings.TrimSpace(o.Network))
	if name == "" {
		return o, nil
	}
	if name != "testnet" {
		return Options{}, fault.BadArgument("the only network known by name is testnet. For another, give an RPC URL and the announcer's contract id")
	}
	if o.Passphrase != "" && o.Passphrase != network.TestNetworkPassphrase {
		return Options{}, fault.BadArgument("the network is testnet, but the passphrase is another network's. Give one of the two")
	}
	o.Passphrase = network.TestNetworkPassphrase
	if len(o.Contracts) == 0 {
		o.Contracts = []string{testnetAnnouncer}
	}
	if len(o.RPC) == 0 {
		o.RPC = []string{testnetRPC}
	}
	return o, nil
}

// checkHeaderURLs refuses headers that would never be sent, as when their URL is spelt in two ways.
func (o Options) checkHeaderURLs() error {
	locations := slices.Concat(o.RPC, o.Packs, []string{o.Lake})
	if o.Balances != nil {
		locations = append(locations, o.Balances.RPC)
	}
	if o.Transfers != nil {
		locations = append(locations, o.Transfers.Packs)
	}
	for location := range o.Headers {
		if !slices.Contains(locations, location) {
			return fault.BadArgument("headers were given for a URL that is not a source. Spell it as the source is spelt")
		}
	}
	return nil
}

// timeoutMs keeps a timeout of less than a millisecond from becoming zero, which means the default.
func (o Options) timeoutMs() int64 {
	if o.Timeout > 0 {
		return max(o.Timeout.Milliseconds(), 1)
	}
	return o.Timeout.Milliseconds()
}
