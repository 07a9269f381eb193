package inboxcmd

import (
	"context"
	"errors"
	"fmt"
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
	inbox  string
	json   bool
	engine string
}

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
	cli.AddPath(flags, &f.inbox, "inbox", "read this `FILE`, which sync wrote")
	flags.BoolVar(&f.json, "json", false, "print each payment as a line of JSON")
	chainflags.AddEngineFlag(command, &f.engine)
	return command
}

var errNoInbox = exit.BadInputf("--inbox is missing: name the file that holds the payments")

func (f *paymentsFlags) run(ctx context.Context, con *console.Console) error {
	if f.inbox == "" {
		return errNoInbox
	}
	snapshot, err := f.read(ctx)
	if err != nil {
		return nameInbox(f.inbox, err)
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

func (f *paymentsFlags) read(ctx context.Context) (*host.Snapshot, error) {
	store, err := sqlite.OpenReadOnly(f.inbox)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, exit.BadInputf("inbox %s: there is no such file: 'stealthscan sync' makes one", f.inbox)
	}
	if err != nil {
		return nil, exit.BadInputf("cannot open the inbox: %w", err)
	}
	defer store.Close()
	scanner, err := host.NewScanner(host.Config{Engine: host.Engine(f.engine)})
	if err != nil {
		return nil, err
	}
	defer scanner.Close()
	return scanner.ReadInbox(ctx, store)
}

// nameInbox says which file a refused store is.
func nameInbox(path string, err error) error {
	if errors.Is(err, host.ErrInvalidStore) && !errors.As(err, new(exit.InputError)) {
		return fmt.Errorf("inbox %s: %w", exit.DescribePath(path), err)
	}
	return err
}
