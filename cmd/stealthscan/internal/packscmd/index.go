package packscmd

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/chainflags"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
)

type indexFlags struct {
	chainflags.Read
	out    string
	merge  []string
	repair bool
	shard  shard
}

func NewIndexCommand(con *console.Console) *cobra.Command {
	var f indexFlags
	command := &cobra.Command{
		Use:   "index (--contract C… (--rpc URL | --network testnet | --lake URL|DIR)… | --merge DIR… | --repair SOURCE…) --out DIR",
		Short: "Write packs, from which wallets can scan years of announcements",
		Long: `Read announcements once, with no keys, and write them as packs: static files
that any web server can serve, and that 'scan --packs' reads.

It fetches only the ledgers that the folder lacks, so run it again to resume.
With no --from it goes on from the folder's end.

It refuses a damaged folder. --repair rebuilds what is damaged or missing, from
--packs, --merge, --rpc or --lake. It goes on to index only if given a range.

Exit codes: 0 the folder covers the whole range, 1 it does not,
2 bad arguments or the wrong folder, 130 interrupted.`,
		Example: `  stealthscan index --contract C… --lake URL --from 2026-03-01 --out packs
  stealthscan index --contract C… --rpc URL --follow --out packs
  stealthscan index --contract C… --lake URL --from 1000000 --to 8999999 --shard 0/2 --out part-0
  stealthscan index --merge part-0 part-1 --out packs
  stealthscan index --repair --lake URL --out packs`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(f.merge) > 0 {
				f.merge, args = append(f.merge, args...), nil
			}
			if err := cmp.Or(cli.RejectArguments(command, args), f.check(command.Flags())); err != nil {
				return err
			}
			return f.run(command.Context(), con)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	cli.AddPath(flags, &f.out, "out", "write the packs to this `DIR`, or add to those in it")
	f.AddSources(command)
	f.AddRange(command)
	flags.Func("shard", "index only part `I/N` of the range, where I counts from 0", f.shard.set)
	f.AddTuning(command)
	flags.StringArrayVar(&f.merge, "merge", nil, "read no source, and copy the packs of each `DIR…` to --out")
	flags.BoolVar(&f.repair, "repair", false, "rebuild the damaged and missing files of --out")
	flags.Lookup("packs").Usage = "with --repair, take what is damaged from the packs at this `URL|DIR`"
	return command
}

// indexes reports whether new ledgers are to be read.
func (f *indexFlags) indexes() bool {
	return len(f.merge) == 0 && (!f.repair || f.From != chainflags.Bound{} || f.To != chainflags.Bound{} || f.Options.FromEarliest || f.Options.Follow || f.shard.count > 0)
}

func (f *indexFlags) check(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		narrows := slices.Contains([]string{"from", "to", "follow", "shard"}, flag.Name)
		if len(f.merge) > 0 && flag.Name != "merge" && flag.Name != "out" && flag.Name != "repair" && (narrows || !f.repair) {
			err = exit.BadInputf("--merge copies whole folders, so it cannot go with --%s", flag.Name)
		}
	})
	switch o := &f.Options; {
	case err != nil:
		return err
	case f.out == "":
		return exit.BadInputf("--out is missing: name the folder for the packs")
	case len(o.Packs) > 0 && !f.repair:
		return exit.BadInputf("index reads --packs only with --repair. To copy a folder's packs, use --merge")
	case f.indexes() && len(o.RPC) == 0 && o.Lake == "" && o.Network == "":
		return exit.BadInputf("there is nothing to index: give --rpc, --network or --lake")
	case len(f.merge) == 0 && !f.HasSource():
		return exit.BadInputf("there is nothing to repair from: give --rpc, --network, --lake or --packs")
	}
	return nil
}

func (f *indexFlags) run(ctx context.Context, con *console.Console) error {
	f.ContractsOptional, f.Figures.Manifest = !f.indexes(), filepath.Join(f.out, "manifest.json")
	if err := f.Complete(con); err != nil {
		return err
	}
	if err := f.shard.narrow(&f.Options); err != nil {
		return err
	}
	stopMetrics, err := f.Watch(con, report.ShowIndexProgress)
	if err != nil {
		return err
	}
	defer stopMetrics()
	if !f.repair && !f.indexes() {
		f.Engine = string(host.EngineNative) // a merge runs no core, so none is compiled
	}
	scanner, err := f.NewScanner()
	if err != nil {
		return err
	}
	defer scanner.Close()
	if f.repair {
		if err := f.repairFolder(ctx, con, scanner); err != nil {
			return err
		}
	}
	if f.indexes() {
		return f.index(ctx, con, scanner)
	}
	if len(f.merge) > 0 {
		if err := host.MergePacks(ctx, f.out, f.merge...); err != nil {
			return err
		}
		con.Say("Merged %s.", report.Count(int64(len(f.merge)), "folder"))
	}
	// A shard that never finished shows here.
	result, err := scanner.VerifyPacks(ctx, f.out, 0, host.Options{})
	report.Gaps(con, result)
	return err
}

func (f *indexFlags) repairFolder(ctx context.Context, con *console.Console, scanner *host.Scanner) error {
	o := f.Options
	o.Packs = slices.Concat(o.Packs, f.merge)
	// The progress of a repair would pass for that of the index.
	o.OnProgress = func(p host.Progress) { report.ShowIndexProgress(con, p) }
	rebuilt, err := scanner.RepairPacks(ctx, f.out, o)
	for _, name := range rebuilt {
		con.Say("Rebuilt %s.", name)
	}
	if err == nil && len(rebuilt) == 0 {
		con.Say("Nothing to repair.")
	}
	return err
}

func (f *indexFlags) index(ctx context.Context, con *console.Console, scanner *host.Scanner) error {
	for _, place := range f.Options.Packs {
		delete(f.Options.Headers, place)
	}
	f.Options.Packs = nil
	err := scanner.Index(ctx, f.out, f.Options)
	f.summarize(ctx, con, err)
	return err
}

func (f *indexFlags) summarize(ctx context.Context, con *console.Console, err error) {
	con.ClearStatus()
	switch p := f.Progress; {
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
	if f.Stats {
		report.Stats(con, f.Progress)
	}
}
