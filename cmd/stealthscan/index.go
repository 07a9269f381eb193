package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
)

type indexFlags struct {
	readFlags
	out   string
	merge []string
}

func newIndexCommand(con *console.Console) *cobra.Command {
	var f indexFlags
	command := &cobra.Command{
		Use:   "index (--contract C… (--rpc URL | --network testnet | --lake URL|DIR)… | --merge DIR…) --out DIR",
		Short: "Write packs, from which wallets can scan years of announcements",
		Long: `Read announcements once, with no keys, and write them as packs: static files
that any web server can serve, and that 'scan --packs' reads.

It fetches only the ledgers that the folder lacks, so run it again to resume.
With no --from it goes on from the folder's end.

Exit codes: 0 the folder covers the whole range, 1 it does not,
2 bad arguments or the wrong folder, 130 interrupted.`,
		Example: `  stealthscan index --contract C… --lake URL --from 2026-03-01 --out packs
  stealthscan index --contract C… --rpc URL --follow --out packs
  stealthscan index --merge part-1 part-2 --out packs`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(f.merge) > 0 {
				return f.mergeFolders(command, con, append(f.merge, args...))
			}
			if err := rejectArguments(command, args); err != nil {
				return err
			}
			return f.run(command.Context(), con)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	addPath(flags, &f.out, "out", "write the packs to this `DIR`, or add to those in it")
	f.addSources(command, false)
	f.addRange(command)
	f.addTuning(command)
	flags.StringArrayVar(&f.merge, "merge", nil, "read no source, and copy the packs of each `DIR…` to --out")
	return command
}

var errNoOut = badInput("--out is missing: name the folder for the packs")

func (f *indexFlags) run(ctx context.Context, con *console.Console) error {
	if f.out == "" {
		return errNoOut
	}
	if !f.hasSource() {
		return badInput("there is nothing to index: give --rpc, --network or --lake")
	}
	if err := f.complete(con); err != nil {
		return err
	}
	stopMetrics, err := f.watch(con, report.ShowIndexProgress)
	if err != nil {
		return err
	}
	defer stopMetrics()
	scanner, err := f.newScanner()
	if err != nil {
		return err
	}
	defer scanner.Close()
	err = scanner.Index(ctx, f.out, f.options)
	f.summarize(ctx, con, err)
	return err
}

func (f *indexFlags) summarize(ctx context.Context, con *console.Console, err error) {
	con.ClearStatus()
	switch p := f.progress; {
	case p.FromLedger == 0:
		return
	case err == nil && p.FromLedger > p.ToLedger:
		con.Say("Nothing new to index.")
	case err == nil:
		con.Say("Indexed ledgers %d to %d, reading %s, in %s.%s", p.FromLedger, p.ToLedger, report.Count(p.Announcements, "announcement"), report.Duration(p.Elapsed), report.LastLedgerAge(p))
		if p.Malformed+p.UnknownScheme > 0 {
			con.Say("Left out %d malformed and %d of an unknown scheme.", p.Malformed, p.UnknownScheme)
		}
	case p.CompleteLedger >= p.FromLedger && errors.Is(err, ctx.Err()):
		con.Say("Interrupted with ledgers %d to %d indexed. Run it again to go on.", p.FromLedger, p.CompleteLedger)
	}
	if f.stats {
		report.Stats(con, f.progress)
	}
}

func (f *indexFlags) mergeFolders(command *cobra.Command, con *console.Console, folders []string) (err error) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "merge" && flag.Name != "out" {
			err = badInput("--merge copies whole folders, so it cannot go with --%s", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	if f.out == "" {
		return errNoOut
	}
	if err = host.MergePacks(command.Context(), f.out, folders...); err == nil {
		con.Say("Merged %s.", report.Count(int64(len(folders)), "folder"))
	}
	return err
}
