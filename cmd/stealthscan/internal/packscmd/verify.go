package packscmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/chainflags"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
)

type verifyFlags struct {
	chainflags.Read
	sample uint32
}

func NewVerifyCommand(con *console.Console) *cobra.Command {
	var f verifyFlags
	f.ContractsOptional = true
	command := &cobra.Command{
		Use:   "verify --packs URL|DIR [--rpc URL | --network testnet | --lake URL|DIR | --packs URL|DIR]…",
		Short: "Check packs for damage, and for announcements that they leave out",
		Long: `Check every file of the first --packs against its manifest. With more sources,
compare the announcements too, wherever both have a ledger. It needs no keys.

It prints each damaged pack and each ledger that differs.

Exit codes: 0 nothing is wrong; 1 something is, or nothing could be compared,
or not all of a range that you gave could; 2 bad arguments; 130 interrupted.`,
		Example: `  stealthscan verify --packs packs
  stealthscan verify --packs URL --rpc URL
  stealthscan verify --packs URL --lake URL --sample 10000`,
		Args: cli.RejectArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("sample") && f.sample == 0 {
				return exit.BadInputf("--sample must be at least 1")
			}
			return f.run(command.Context(), con)
		},
	}
	command.Flags().SortFlags = false
	f.AddSources(command)
	f.AddBounds(command)
	command.Flags().Uint32Var(&f.sample, "sample", 0, "compare only `N` ledgers, picked at random")
	f.Chain.AddTuning(command, "fail after this long with no progress")
	return command
}

func (f *verifyFlags) run(ctx context.Context, con *console.Console) error {
	if len(f.Options.Packs) == 0 {
		return exit.BadInputf("--packs is missing: name the packs to check")
	}
	place := f.Options.Packs[0]
	if f.Options.Packs = f.Options.Packs[1:]; f.sample > 0 && !f.HasSource() {
		return exit.BadInputf("--sample needs something to compare with: give --rpc, --lake or other --packs")
	}
	if err := f.Complete(con); err != nil {
		return err
	}
	stopMetrics, err := f.Watch(con, report.ShowIndexProgress)
	if err != nil {
		return err
	}
	defer stopMetrics()
	scanner, err := f.NewScanner()
	if err != nil {
		return err
	}
	defer scanner.Close()
	found, err := scanner.VerifyPacks(ctx, place, f.sample, f.Options)
	if printErr := report.Findings(con, found); err != nil || printErr != nil {
		report.Compared(con, found)
		return errors.Join(err, printErr)
	}
	report.Verified(con, found, f.HasSource())
	return f.judge(found)
}

func (f *verifyFlags) judge(found host.Verification) error {
	bounded := f.From != chainflags.Bound{} || f.To != chainflags.Bound{}
	switch {
	case len(found.Findings) > 0:
		return fmt.Errorf("the packs cannot be trusted: %s. Their keeper can rebuild damaged files with index --repair", report.Count(int64(len(found.Findings)), "fault"))
	case f.HasSource() && len(found.Compared) == 0:
		return errors.New("nothing was compared, since the packs and the sources have no ledger in common. Give a source that has theirs")
	case bounded && (len(found.Covered) == 0 || len(found.Gaps)+len(found.Uncompared) > 0):
		return errors.New("not all of the range could be checked")
	}
	return nil
}
