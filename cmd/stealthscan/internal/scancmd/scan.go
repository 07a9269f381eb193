package scancmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/chainflags"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyring"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/scancmd/statefile"
	"github.com/stealthscan/stealthscan/host"
)

type scanFlags struct {
	chainflags.Read
	keyring.Flags
	state string
	json  bool
}

func NewScanCommand(con *console.Console) *cobra.Command {
	var f scanFlags
	command := &cobra.Command{
		Use:   "scan --keys FILE --contract C… (--rpc URL | --network testnet | --lake URL|DIR | --packs URL|DIR)…",
		Short: "Find the payments to some keys",
		Long: `Find the payments to some keys, and print them in chain order. With no range
it scans all that RPC retains, which is about a week.

A match proves that an address is yours, not that it holds funds.

Exit codes: 0 the whole range was scanned, 1 it was not,
2 bad arguments or files, 130 interrupted.`,
		Example: `  stealthscan scan --keys keys.json --network testnet
  stealthscan scan --keys keys.json --contract C… --rpc URL --state scan.state --follow --json
  stealthscan scan --keys keys.json --contract C… --rpc URL --lake URL --from 2026-03-01`,
		Args: cli.RejectArguments,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), con) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.AddKeys(flags)
	f.AddSources(command)
	f.AddRange(command)
	f.AddTags(command)
	cli.AddPath(flags, &f.state, "state", "resume from the checkpoint in this `FILE`, and keep it up to date")
	flags.BoolVar(&f.json, "json", false, "print each match as a line of JSON")
	f.AddTuning(command)
	return command
}

// complete checks the flags and moves them into the options. The scan checks the rest.
func (f *scanFlags) complete(con *console.Console) error {
	f.Options.Tags = host.Tags(f.Tags)
	switch {
	case len(f.KeyFiles) == 0:
		return keyring.ErrNoKeys
	case !f.HasSource():
		return exit.BadInputf("there is nothing to scan: give --rpc, --network, --lake or --packs")
	}
	return f.Read.Complete(con)
}

func (f *scanFlags) run(ctx context.Context, con *console.Console) (err error) {
	if err := f.complete(con); err != nil {
		return err
	}
	if f.Options.Keys, err = keyring.Load(ctx, con, f.KeyFiles, &f.Passphrase); err != nil {
		return err
	}
	stopMetrics, err := f.Watch(con, report.ShowProgress)
	if err != nil {
		return err
	}
	defer stopMetrics()
	closeState, err := f.openState(con)
	if err != nil {
		return err
	}

	printed, err := f.printMatches(ctx, con)
	// An unsaved checkpoint matters more than Ctrl-C, and less than what stopped the scan.
	if saveErr := closeState(); saveErr != nil && (err == nil || ctx.Err() != nil || errors.Is(err, saveErr)) {
		err = exit.OutputError{Err: saveErr}
	}
	f.summarize(ctx, con, f.Progress, printed, err)
	switch {
	case errors.Is(err, host.ErrInvalidKey):
		return fmt.Errorf("key file %s: %w", exit.DescribePath(strings.Join(f.KeyFiles, ", ")), err)
	case errors.Is(err, host.ErrInvalidCheckpoint):
		return fmt.Errorf("state file %s was refused and left as it is: %w", f.state, err)
	}
	return err
}

// openState connects the scan to the state file, if there is one.
func (f *scanFlags) openState(con *console.Console) (closeState func() error, err error) {
	if f.state == "" {
		return func() error { return nil }, nil
	}
	if con.OutMayBeClosed() {
		return nil, errors.New("stdout is closed or ignored, so the state file would pass matches that nobody saw. Send stdout to a file or a pipe")
	}
	// Matches reach the disk before the checkpoint that covers them.
	state, err := statefile.Open(f.state, con.SyncOut)
	if err != nil {
		return nil, exit.BadInputf("state file %s: %w", f.state, err)
	}
	if con.OutIsDiscarded() {
		con.Say("warning: stdout is discarded, and a run that resumes from this state file will not print these matches again")
	}
	f.Options.Checkpoint, f.Options.OnCheckpoint = state.Checkpoint, state.Save
	return state.Close, nil
}

// printMatches runs the scan, and returns how many matches reached stdout.
func (f *scanFlags) printMatches(ctx context.Context, con *console.Console) (printed int64, err error) {
	scanner, err := f.NewScanner()
	if err != nil {
		return 0, err
	}
	defer scanner.Close()
	printMatch := report.Table(con, len(f.Options.Keys) > 1)
	if f.json {
		printMatch = report.JSONLines(con)
	}
	for match, err := range scanner.Scan(ctx, f.Options) {
		if err != nil {
			return printed, err
		}
		// Leaving the loop ends the scan, so no checkpoint can pass this match.
		if err := printMatch(match); err != nil {
			return printed, exit.OutputError{Err: err}
		}
		printed++
	}
	return printed, nil
}

func (f *scanFlags) summarize(ctx context.Context, con *console.Console, progress host.Progress, printed int64, err error) {
	con.ClearStatus()
	switch code := exit.Code(ctx, err); {
	case code == exit.OK:
		report.Finished(con, progress)
	case code == exit.Interrupted:
		report.Stopped(con, "Interrupted", progress, printed)
	case progress.FromLedger == 0:
		return
	case !errors.As(err, new(exit.OutputError)):
		report.Stopped(con, "Stopped", progress, printed)
	}
	if f.Stats {
		report.Stats(con, progress)
	}
}
