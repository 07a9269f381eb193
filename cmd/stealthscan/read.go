package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/usertext"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/mask/typed"
)

// readFlags is what scan and index share: which announcements to read, from where, and how to report on it.
type readFlags struct {
	options   host.Options
	contracts []string
	from, to  bound
	engine    string
	metrics   string
	stats     bool
	// progress is the latest, once watch has been called.
	progress host.Progress
}

func (f *readFlags) addSources(command *cobra.Command, packs bool) {
	flags := command.Flags()
	flags.StringArrayVar(&f.contracts, "contract", nil, "read the announcer with this contract `ID`; may be repeated")
	addSourceFlags(flags, &f.options, packs)
	addPath(flags, &f.options.Network, "network", "use the public RPC server and announcer of `testnet`, unless others are given")
	offer(command, "network", "testnet")
	flags.Func("from", "start at this `LEDGER|DATE`, such as 2026-03-31; earliest is the first that any source has", f.setStart)
	flags.Func("to", "end at this `LEDGER|DATE`, inclusive", f.to.set)
	flags.BoolVar(&f.options.Follow, "follow", false, "keep reading new ledgers until Ctrl-C")
}

func (f *readFlags) setStart(text string) error {
	if f.options.FromEarliest = strings.EqualFold(strings.TrimSpace(usertext.Plain(text)), "earliest"); f.options.FromEarliest {
		f.from = bound{}
		return nil
	}
	return f.from.set(text)
}

func (f *readFlags) addTuning(command *cobra.Command) {
	flags := command.Flags()
	flags.IntVar(&f.options.Concurrency, "concurrency", 8, "keep up to `N` requests to an RPC server in flight")
	flags.IntVar(&f.options.Prefetch, "prefetch", 0, "keep up to `N` lake objects or packs in flight (default: as the source and the link allow)")
	flags.DurationVar(&f.options.Timeout, "timeout", 30*time.Second, "fail after this long with no progress")
	addEngineFlag(command, &f.engine)
	flags.BoolVar(&f.stats, "stats", false, "end with counts, rates and where the time went")
	addPath(flags, &f.metrics, "metrics", "serve Prometheus metrics at this `HOST:PORT`")
}

// complete checks the flags and moves them into the options. The host checks the rest.
func (f *readFlags) complete() error {
	o := &f.options
	for _, list := range f.contracts {
		o.Contracts = append(o.Contracts, strings.Split(strings.Trim(list, ", "), ",")...)
	}
	o.FromLedger, o.FromTime = f.from.ledger, f.from.earliest
	o.ToLedger, o.ToTime = f.to.ledger, f.to.latest
	switch {
	case len(o.Contracts) == 0 && o.Network == "":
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

// watch sends warnings and progress to the console, and progress to Prometheus until stop is called.
func (f *readFlags) watch(con *console.Console, show func(*console.Console, host.Progress)) (stop func(), err error) {
	var metrics report.Metrics
	f.options.OnWarning = func(message string) { con.Say("warning: %s", typed.HideKeys(message)) }
	f.options.OnProgress = func(p host.Progress) {
		f.progress = p
		metrics.Update(p)
		show(con, p)
	}
	if f.metrics == "" {
		return func() {}, nil
	}
	url, stop, err := serveHTTP(f.metrics, metrics.Handler())
	if err != nil {
		return nil, badInput("--metrics needs a free HOST:PORT, such as 127.0.0.1:9464: %w", err)
	}
	con.Say("Serving metrics at %s/metrics", url)
	return stop, nil
}
