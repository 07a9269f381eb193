package chainflags

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/mask/typed"
)

// Read is the flags that scan, index and verify share. Unlike a sync, each of them reads one range of the chain.
type Read struct {
	Chain
	// Stats asks for all of the run's figures at its end.
	Stats bool

	// from is not set while Options.FromEarliest is.
	from, to Bound
}

// AddBounds adds --from and --to.
func (r *Read) AddBounds(flags *pflag.FlagSet) {
	flags.Func("from", "start at this `LEDGER|DATE`, such as 2026-03-31; earliest is the first that any source has", r.setStart)
	flags.Func("to", "end at this `LEDGER|DATE`, inclusive", r.to.Set)
}

func (r *Read) setStart(text string) error {
	r.Options.FromEarliest = StartWord(text) == "earliest"
	if r.Options.FromEarliest {
		r.from = Bound{}
		return nil
	}
	return r.from.Set(text)
}

// HasBound reports whether a ledger or a date was given for either end of the range.
func (r *Read) HasBound() bool {
	return r.from.IsSet() || r.to.IsSet()
}

// AddFollow adds --follow.
func (r *Read) AddFollow(flags *pflag.FlagSet) {
	flags.BoolVar(&r.Options.Follow, "follow", false, "keep reading new ledgers until Ctrl-C")
}

// AddTuning is Chain.AddTuning, with the meaning that --timeout has for a range.
func (r *Read) AddTuning(command *cobra.Command) {
	r.Chain.AddTuning(command, "fail after this long with no progress")
}

// AddStats adds --stats.
func (r *Read) AddStats(flags *pflag.FlagSet) {
	flags.BoolVar(&r.Stats, "stats", false, "end with counts, rates and where the time went")
}

// Complete checks the flags and moves them into the options. The host checks the rest.
func (r *Read) Complete(con *console.Console) error {
	r.Options.FromLedger = r.from.Ledger
	r.Options.FromTime = r.from.Earliest
	r.Options.ToLedger = r.to.Ledger
	r.Options.ToTime = r.to.Latest
	return r.Chain.Complete(con)
}

// Watch sends the run's warnings to the console, and its progress to show and to metrics.
// If --metrics was given, it serves the metrics until stop is called.
func (r *Read) Watch(con *console.Console, metrics *report.Metrics, show func(*console.Console, host.Progress)) (stop func(), err error) {
	r.Options.OnWarning = func(message string) { con.Say("warning: %s", typed.HideKeys(message)) }
	r.Options.OnProgress = func(progress host.Progress) {
		metrics.Update(progress)
		show(con, progress)
	}
	return r.ServeMetrics(con, metrics.Handler())
}
