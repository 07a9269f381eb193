package inboxcmd

import (
	"context"
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/chainflags"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/sqlite"
)

type paymentsFlags struct {
	inboxPath string
	json      bool
	engine    host.Engine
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
	cli.AddPath(flags, &f.inboxPath, "inbox", "read this `FILE`, which sync wrote")
	flags.BoolVar(&f.json, "json", false, "print each payment as a line of JSON")
	chainflags.AddEngine(command, &f.engine)
	return command
}

func (f *paymentsFlags) run(ctx context.Context, con *console.Console) error {
	if f.inboxPath == "" {
		return errNoInbox
	}
	snapshot, err := f.read(ctx)
	if err != nil {
		return nameInbox(f.inboxPath, err)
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

// read takes no lock, so that it can run beside a sync.
func (f *paymentsFlags) read(ctx context.Context) (*host.Snapshot, error) {
	store, err := sqlite.OpenReadOnly(f.inboxPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, exit.BadInputf("inbox %s: there is no such file: 'stealthscan sync' makes one", f.inboxPath)
	}
	if err != nil {
		return nil, exit.BadInputf("cannot open the inbox: %w", err)
	}
	defer store.Close()
	scanner, err := host.NewScanner(host.Config{Engine: f.engine})
	if err != nil {
		return nil, err
	}
	defer scanner.Close()
	return scanner.ReadInbox(ctx, store)
}
