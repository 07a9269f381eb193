package main

import (
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

// chainFlags is what scan, index, verify and sync share: whose announcements to read, from where, and how hard.
type chainFlags struct {
	options   host.Options
	contracts []string
	engine    string
	metrics   string
	// contractsOptional is for a command that can take them from a manifest.
	contractsOptional bool
}

func (f *chainFlags) addSources(command *cobra.Command) *sourceFlags {
	flags := command.Flags()
	flags.StringArrayVar(&f.contracts, "contract", nil, "read the announcer with this contract `ID`; may be repeated")
	sources := addSourceFlags(flags, &f.options)
	addPath(flags, &f.options.Network, "network", "use the public RPC server and announcer of `testnet`, unless others are given")
	offer(command, "network", "testnet")
	flags.Func("passphrase", "refuse sources on any network but the one with this public `NAME`; never a key file's secret", f.setNetworkPassphrase)
	offer(command, "passphrase")
	return sources
}

func (f *chainFlags) setNetworkPassphrase(text string) error {
	if f.options.Passphrase = strings.TrimSpace(usertext.Plain(text)); f.options.Passphrase == "" {
		return errEmptyValue
	}
	return nil
}

func (f *chainFlags) addTuning(command *cobra.Command, timeoutUsage string) {
	flags := command.Flags()
	flags.IntVar(&f.options.Concurrency, "concurrency", 8, "keep up to `N` requests to an RPC server in flight")
	flags.IntVar(&f.options.Prefetch, "prefetch", 0, "keep up to `N` lake objects or packs in flight (default: as the source and the link allow)")
	flags.DurationVar(&f.options.Timeout, "timeout", 30*time.Second, timeoutUsage)
	addEngineFlag(command, &f.engine)
	addPath(flags, &f.metrics, "metrics", "serve Prometheus metrics at this `HOST:PORT`")
}

func (f *chainFlags) hasSource() bool {
	o := &f.options
	return len(o.RPC)+len(o.Packs) > 0 || o.Lake != "" || o.Network != ""
}

// complete checks the flags and moves them into the options. The host checks the rest.
func (f *chainFlags) complete(con *console.Console) error {
	o := &f.options
	for _, list := range f.contracts {
		o.Contracts = append(o.Contracts, strings.Split(strings.Trim(list, ", "), ",")...)
	}
	switch {
	case o.Passphrase != "" && o.Passphrase == con.Getenv(passphraseVariable):
		return badInput("--passphrase is a network's public name, but it has the value of %s, which is a key file's secret", passphraseVariable)
	case len(o.Contracts) == 0 && o.Network == "" && !f.contractsOptional:
		return badInput("--contract is missing: give the announcer's C… id")
	case o.Concurrency < 1:
		return badInput("--concurrency must be at least 1")
	case o.Prefetch < 0:
		return badInput("--prefetch cannot be negative")
	case o.Timeout <= 0:
		return badInput("--timeout must be more than 0")
	}
	return nil
}

func (f *chainFlags) newScanner() (*host.Scanner, error) {
	return host.NewScanner(host.Config{Engine: host.Engine(f.engine)})
}

// serveMetrics does nothing without --metrics.
func (f *chainFlags) serveMetrics(con *console.Console, handler http.Handler) (stop func(), err error) {
	if f.metrics == "" {
		return func() {}, nil
	}
	url, stop, err := serveHTTP(f.metrics, handler)
	if err != nil {
		return nil, badInput("--metrics needs a free HOST:PORT, such as 127.0.0.1:9464: %w", err)
	}
	con.Say("Serving metrics at %s/metrics", url)
	return stop, nil
}
