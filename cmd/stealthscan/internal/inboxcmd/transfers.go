package inboxcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxfile"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
)

type transfersFlags struct {
	inbox     inboxfile.Flags
	json, csv bool
}

// NewTransfersCommand returns the command transfers.
func NewTransfersCommand(con *console.Console) *cobra.Command {
	var f transfersFlags
	command := &cobra.Command{
		Use:   "transfers --inbox FILE [--json | --csv]",
		Short: "List the money that moved to and from the payments in an inbox",
		Long: `List the transfers in an inbox, oldest first, and say how far they are known.
It has every asset, and anyone can issue one called USDC, so go by the issuer too.
It needs no keys, contacts nothing, and may run while sync does.`,
		Args: cli.RejectArguments,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), con) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.inbox.Add(command)
	flags.BoolVar(&f.json, "json", false, "print each transfer as a line of JSON")
	flags.BoolVar(&f.csv, "csv", false, "print a table that a spreadsheet can open")
	return command
}

func (f *transfersFlags) run(ctx context.Context, con *console.Console) error {
	printAll := report.TransfersTable
	switch {
	case f.json && f.csv:
		return exit.BadInputf("give either --json or --csv")
	case f.json:
		printAll = report.TransfersJSON
	case f.csv:
		printAll = report.TransfersCSV
	}
	snapshot, err := f.inbox.Read(ctx)
	if err != nil {
		return err
	}
	transfers := report.TransfersIn(snapshot)
	if err := printAll(con, transfers); err != nil {
		return err
	}
	report.TransferContents(con, snapshot, len(transfers))
	return nil
}
