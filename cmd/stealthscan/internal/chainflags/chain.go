package chainflags

import (
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyring"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/listen"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/usertext"
)

// Chain is what scan, index, verify and sync share: whose announcements to read, from where, and how hard.
type Chain struct {
	Options   host.Options
	contracts []string
	Engine    string
	metrics   string
	// contractsOptional is for a command that can take them from a manifest.
	ContractsOptional bool
}

func (f *Chain) AddSources(command *cobra.Command) *Sources {
	flags := command.Flags()
	flags.StringArrayVar(&f.contracts, "contract", nil, "read the announcer with this contract `ID`; may be repeated")
	sources := addSourceFlags(flags, &f.Options)
	cli.AddPath(flags, &f.Options.Network, "network", "use the public RPC server and announcer of `testnet`, unless others are given")
	cli.Offer(command, "network", "testnet")
	flags.Func("passphrase", "refuse sources on any network but the one with this public `NAME`; never a key file's secret", f.setNetworkPassphrase)
	cli.Offer(command, "passphrase")
	return sources
}

func (f *Chain) setNetworkPassphrase(text string) error {
	if f.Options.Passphrase = strings.TrimSpace(usertext.Plain(text)); f.Options.Passphrase == "" {
		return cli.ErrEmptyValue
	}
	return nil
}

func (f *Chain) AddTuning(command *cobra.Command, timeoutUsage string) {
	flags := command.Flags()
	flags.IntVar(&f.Options.Concurrency, "concurrency", 8, "keep up to `N` requests to an RPC server in flight")
	flags.IntVar(&f.Options.Prefetch, "prefetch", 0, "keep up to `N` lake objects or packs in flight (default: as the source and the link allow)")
	flags.DurationVar(&f.Options.Timeout, "timeout", 30*time.Second, timeoutUsage)
	AddEngineFlag(command, &f.Engine)
	cli.AddPath(flags, &f.metrics, "metrics", "serve Prometheus metrics at this `HOST:PORT`")
}

func (f *Chain) HasSource() bool {
	o := &f.Options
	return len(o.RPC)+len(o.Packs) > 0 || o.Lake != "" || o.Network != ""
}

// complete checks the flags and moves them into the options. The host checks the rest.
func (f *Chain) Complete(con *console.Console) error {
	o := &f.Options
	for _, list := range f.contracts {
		o.Contracts = append(o.Contracts, strings.Split(strings.Trim(list, ", "), ",")...)
	}
	switch {
	case o.Passphrase != "" && o.Passphrase == con.Getenv(keyring.PassphraseVariable):
		return exit.BadInputf("--passphrase is a network's public name, but it has the value of %s, which is a key file's secret", keyring.PassphraseVariable)
	case len(o.Contracts) == 0 && o.Network == "" && !f.ContractsOptional:
		return exit.BadInputf("--contract is missing: give the announcer's C… id")
	case o.Concurrency < 1:
		return exit.BadInputf("--concurrency must be at least 1")
	case o.Prefetch < 0:
		return exit.BadInputf("--prefetch cannot be negative")
	case o.Timeout <= 0:
		return exit.BadInputf("--timeout must be more than 0")
	}
	return nil
}

func (f *Chain) NewScanner() (*host.Scanner, error) {
	return host.NewScanner(host.Config{Engine: host.Engine(f.Engine)})
}

// serveMetrics does nothing without --metrics.
func (f *Chain) ServeMetrics(con *console.Console, handler http.Handler) (stop func(), err error) {
	if f.metrics == "" {
		return func() {}, nil
	}
	url, stop, err := listen.HTTP(f.metrics, handler)
	if err != nil {
		return nil, exit.BadInputf("--metrics needs a free HOST:PORT, such as 127.0.0.1:9464: %w", err)
	}
	con.Say("Serving metrics at %s/metrics", url)
	return stop, nil
}

func AddEngineFlag(command *cobra.Command, engine *string) {
	cli.AddChoice(command, engine, "engine", "run the core as WebAssembly or as native code", string(host.EngineWasm), string(host.EngineNative))
}
