package chainflags

import (
	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/mask/typed"
)

// Read is what scan, index and verify share: a range of the chain to read, and how to report on it.
type Read struct {
	Chain
	From, To Bound
	Stats    bool
	// progress is the latest, once watch has been called.
	Progress host.Progress
	Figures  report.Metrics
}

func (f *Read) AddRange(command *cobra.Command) {
	f.AddBounds(command)
	command.Flags().BoolVar(&f.Options.Follow, "follow", false, "keep reading new ledgers until Ctrl-C")
}

func (f *Read) AddBounds(command *cobra.Command) {
	flags := command.Flags()
	flags.Func("from", "start at this `LEDGER|DATE`, such as 2026-03-31; earliest is the first that any source has", f.setStart)
	flags.Func("to", "end at this `LEDGER|DATE`, inclusive", f.To.Set)
}

func (f *Read) setStart(text string) error {
	if f.Options.FromEarliest = StartWord(text) == "earliest"; f.Options.FromEarliest {
		f.From = Bound{}
		return nil
	}
	return f.From.Set(text)
}

func (f *Read) AddTuning(command *cobra.Command) {
	f.Chain.AddTuning(command, "fail after this long with no progress")
	command.Flags().BoolVar(&f.Stats, "stats", false, "end with counts, rates and where the time went")
}

// complete checks the flags and moves them into the options. The host checks the rest.
func (f *Read) Complete(con *console.Console) error {
	o := &f.Options
	o.FromLedger, o.FromTime = f.From.Ledger, f.From.Earliest
	o.ToLedger, o.ToTime = f.To.Ledger, f.To.Latest
	return f.Chain.Complete(con)
}

// watch sends warnings and progress to the console, and progress to Prometheus until stop is called.
func (f *Read) Watch(con *console.Console, show func(*console.Console, host.Progress)) (stop func(), err error) {
	f.Options.OnWarning = func(message string) { con.Say("warning: %s", typed.HideKeys(message)) }
	f.Options.OnProgress = func(p host.Progress) {
		f.Progress = p
		f.Figures.Update(p)
		show(con, p)
	}
	return f.ServeMetrics(con, f.Figures.Handler())
}
