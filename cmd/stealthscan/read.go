package main

import (
	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/mask/typed"
)

// readFlags is what scan, index and verify share: a range of the chain to read, and how to report on it.
type readFlags struct {
	chainFlags
	from, to bound
	stats    bool
	// progress is the latest, once watch has been called.
	progress host.Progress
	figures  report.Metrics
}

func (f *readFlags) addRange(command *cobra.Command) {
	f.addBounds(command)
	command.Flags().BoolVar(&f.options.Follow, "follow", false, "keep reading new ledgers until Ctrl-C")
}

func (f *readFlags) addBounds(command *cobra.Command) {
	flags := command.Flags()
	flags.Func("from", "start at this `LEDGER|DATE`, such as 2026-03-31; earliest is the first that any source has", f.setStart)
	flags.Func("to", "end at this `LEDGER|DATE`, inclusive", f.to.set)
}

func (f *readFlags) setStart(text string) error {
	if f.options.FromEarliest = startWord(text) == "earliest"; f.options.FromEarliest {
		f.from = bound{}
		return nil
	}
	return f.from.set(text)
}

func (f *readFlags) addTuning(command *cobra.Command) {
	f.chainFlags.addTuning(command, "fail after this long with no progress")
	command.Flags().BoolVar(&f.stats, "stats", false, "end with counts, rates and where the time went")
}

// complete checks the flags and moves them into the options. The host checks the rest.
func (f *readFlags) complete(con *console.Console) error {
	o := &f.options
	o.FromLedger, o.FromTime = f.from.ledger, f.from.earliest
	o.ToLedger, o.ToTime = f.to.ledger, f.to.latest
	return f.chainFlags.complete(con)
}

// watch sends warnings and progress to the console, and progress to Prometheus until stop is called.
func (f *readFlags) watch(con *console.Console, show func(*console.Console, host.Progress)) (stop func(), err error) {
	f.options.OnWarning = func(message string) { con.Say("warning: %s", typed.HideKeys(message)) }
	f.options.OnProgress = func(p host.Progress) {
		f.progress = p
		f.figures.Update(p)
		show(con, p)
	}
	return f.serveMetrics(con, f.figures.Handler())
}
