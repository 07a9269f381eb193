package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/statefile"
	"github.com/stealthscan/stealthscan/host"
)

type scanFlags struct {
	readFlags
	keyFlags
	state string
	json  bool
}

func newScanCommand(con *console.Console) *cobra.Command {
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
		Args: rejectArguments,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), con) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.addKeys(flags)
	f.addSources(command)
	f.addRange(command)
	f.addTags(command)
	addPath(flags, &f.state, "state", "resume from the checkpoint in this `FILE`, and keep it up to date")
	flags.BoolVar(&f.json, "json", false, "print each match as a line of JSON")
	f.addTuning(command)
	return command
}

func addEngineFlag(command *cobra.Command, engine *string) {
	addChoice(command, engine, "engine", "run the core as WebAssembly or as native code", string(host.EngineWasm), string(host.EngineNative))
}

// complete checks the flags and moves them into the options. The scan checks the rest.
func (f *scanFlags) complete(con *console.Console) error {
	f.options.Tags = host.Tags(f.tags)
	switch {
	case len(f.keyFiles) == 0:
		return errNoKeys
	case !f.hasSource():
		return badInput("there is nothing to scan: give --rpc, --network, --lake or --packs")
	}
	return f.readFlags.complete(con)
}

func (f *scanFlags) run(ctx context.Context, con *console.Console) (err error) {
	if err := f.complete(con); err != nil {
		return err
	}
	if f.options.Keys, err = loadKeys(ctx, con, f.keyFiles, &f.passphrase); err != nil {
		return err
	}
	stopMetrics, err := f.watch(con, report.ShowProgress)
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
		err = outputError{saveErr}
	}
	f.summarize(ctx, con, f.progress, printed, err)
	switch {
	case errors.Is(err, host.ErrInvalidKey):
		return fmt.Errorf("key file %s: %w", describePath(strings.Join(f.keyFiles, ", ")), err)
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
		return nil, badInput("state file %s: %w", f.state, err)
	}
	if con.OutIsDiscarded() {
		con.Say("warning: stdout is discarded, and a run that resumes from this state file will not print these matches again")
	}
	f.options.Checkpoint, f.options.OnCheckpoint = state.Checkpoint, state.Save
	return state.Close, nil
}

// printMatches runs the scan, and returns how many matches reached stdout.
func (f *scanFlags) printMatches(ctx context.Context, con *console.Console) (printed int64, err error) {
	scanner, err := f.newScanner()
	if err != nil {
		return 0, err
	}
	defer scanner.Close()
	printMatch := report.Table(con, len(f.options.Keys) > 1)
	if f.json {
		printMatch = report.JSONLines(con)
	}
	for match, err := range scanner.Scan(ctx, f.options) {
		if err != nil {
			return printed, err
		}
		// Leaving the loop ends the scan, so no checkpoint can pass this match.
		if err := printMatch(match); err != nil {
			return printed, outputError{err}
		}
		printed++
	}
	return printed, nil
}

// outputError means that a match or a checkpoint could not be written, so the scan's progress is not what was kept.
type outputError struct{ error }

func (e outputError) Unwrap() error { return e.error }

func (f *scanFlags) summarize(ctx context.Context, con *console.Console, progress host.Progress, printed int64, err error) {
	con.ClearStatus()
	switch code := exitCode(ctx, err); {
	case code == exitOK:
		report.Finished(con, progress)
	case code == exitInterrupted:
		report.Stopped(con, "Interrupted", progress, printed)
	case progress.FromLedger == 0:
		return
	case !errors.As(err, new(outputError)):
		report.Stopped(con, "Stopped", progress, printed)
	}
	if f.stats {
		report.Stats(con, progress)
	}
}
