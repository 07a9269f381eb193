package inboxcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxfile"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
)

type paymentsFlags struct {
	inbox inboxfile.Flags
	json  bool
}

// NewPaymentsCommand returns the command payments.
func NewPaymentsCommand(con *console.Console) *cobra.Command {
	var f paymentsFlags
	command := &cobra.Command{
		Use:   "payments --inbox FILE",
		Short: "List the payments in an inbox",
		Long: `List the payments in an inbox, newest first, and say which ledgers it covers.
It needs no keys, contacts nothing, and may run while sync does.`,
		Args: cli.RejectArguments,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), con) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.inbox.Add(command)
	flags.BoolVar(&f.json, "json", false, "print each payment as a line of JSON")
	return command
}

func (f *paymentsFlags) run(ctx context.Context, con *console.Console) error {
	snapshot, err := f.inbox.Read(ctx)
	if err != nil {
		return err
	}
	printPayment := report.Payments(con, f.json)
	for _, payment := range snapshot.Payments {
		if err := printPayment(payment); err != nil {
			return err
		}
	}
	report.Contents(con, snapshot)
	return nil
}
