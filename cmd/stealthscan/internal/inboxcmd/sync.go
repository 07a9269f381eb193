// Package inboxcmd is the two commands of an inbox: sync keeps it up to date, and payments lists what it holds.
package inboxcmd

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/chainflags"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxcmd/delivery"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyring"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
)

type syncFlags struct {
	chain     chainflags.Chain
	keys      keyring.Flags
	inboxPath string
	// start is where the history of each key begins, unless the key says.
	start  host.AddOptions
	rescan bool
	follow bool
	// exec is empty if payments are not to be delivered to a program.
	exec        string
	execTimeout time.Duration
	// balances has no RPC if none are to be looked up.
	balances host.BalanceOptions
	json     bool
}

// NewSyncCommand returns the command sync.
func NewSyncCommand(con *console.Console) *cobra.Command {
	var f syncFlags
	command := &cobra.Command{
		Use:   "sync --keys FILE --inbox FILE --contract C… (--rpc URL | --network testnet | --lake URL|DIR | --packs URL|DIR)…",
		Short: "Keep an inbox of the payments to some keys up to date",
		Long: `Bring an inbox file up to date: the newest ledgers first, and then history.
It prints each payment that is new to the inbox. 'stealthscan payments' lists them all.

To act on payments, use --exec and not a pipe. A payment is owed to the program
until it exits 0, through restarts too, so it may see a payment twice.

The contracts may change from run to run. Write a new announcer as C…@LEDGER or
C…@DATE, with a time before which it did not exist, and its history starts there.

Exit codes: 0 synced with nothing owed, 1 a gap, an outage or a failing program,
2 bad arguments or files, 130 interrupted.`,
		Example: `  stealthscan sync --keys keys.json --inbox inbox.db --network testnet
  stealthscan sync --keys keys.json --inbox inbox.db --contract C… --rpc URL --from now --follow --exec ./credit`,
		Args: cli.RejectArguments,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), con) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.keys.AddKeys(flags)
	cli.AddPath(flags, &f.inboxPath, "inbox", "keep the payments, and which ledgers are covered, in this `FILE`")
	sources := f.chain.AddSources(command)
	flags.Func("from", "start a key's history at this `LEDGER|DATE`, now or earliest (the default), unless it has a \"since\"", f.setStart)
	flags.BoolVar(&f.rescan, "rescan", false, "read every key's history again, from its \"since\" or --from; what no source still has is then a gap")
	flags.BoolVar(&f.follow, "follow", false, "keep reading new ledgers until Ctrl-C")
	cli.AddPath(flags, &f.exec, "exec", "run this `PROGRAM` for each payment, with its JSON on stdin, until it exits 0")
	flags.DurationVar(&f.execTimeout, "exec-timeout", time.Minute, "stop a run of that program after this long, and try again")
	sources.AddBalances(flags, &f.balances)
	f.keys.AddTags(command)
	flags.BoolVar(&f.json, "json", false, "print each new payment as a line of JSON")
	f.chain.AddTuning(command, "without --follow, fail after this long offline, or with the program failing")
	return command
}

func (f *syncFlags) setStart(text string) error {
	switch chainflags.StartWord(text) {
	case "now":
		f.start = host.AddOptions{SinceNow: true}
	case "earliest":
		f.start = host.AddOptions{SinceEarliest: true}
	default:
		var from chainflags.Bound
		if err := from.Set(text); err != nil {
			return err
		}
		f.start = host.AddOptions{SinceLedger: from.Ledger, SinceTime: from.Earliest}
	}
	return nil
}

func (f *syncFlags) wantsBalances() bool {
	return f.balances.RPC != ""
}

// complete checks the flags and moves them into the options. The inbox checks the rest.
func (f *syncFlags) complete(con *console.Console) error {
	switch {
	case len(f.keys.Paths) == 0:
		return keyring.ErrNoKeys
	case f.inboxPath == "":
		return errNoInbox
	case !f.chain.HasSource():
		return exit.BadInputf("there is nothing to sync from: give --rpc, --network, --lake or --packs")
	case len(f.balances.Assets) > 0 && !f.wantsBalances():
		return exit.BadInputf("--asset needs --balances: give the URL of a server that may learn your addresses")
	case f.rescan && f.start.SinceNow:
		return exit.BadInputf("--rescan with --from now would read nothing again: give a ledger or a date, or leave --from out")
	case f.execTimeout <= 0:
		return exit.BadInputf("--exec-timeout must be more than 0")
	}
	return f.chain.Complete(con)
}

func (f *syncFlags) run(ctx context.Context, con *console.Console) error {
	if err := f.complete(con); err != nil {
		return err
	}
	keys, err := keyring.Open(ctx, con, &f.keys)
	if err != nil {
		return err
	}
	program, err := f.findProgram(con, keys)
	if err != nil {
		return err
	}
	metrics := report.NewInboxMetrics()
	stopMetrics, err := f.chain.ServeMetrics(con, metrics.Handler())
	if err != nil {
		return err
	}
	defer stopMetrics()
	store, closeStore, err := openStore(f.inboxPath)
	if err != nil {
		return err
	}
	defer closeStore()
	scanner, err := f.chain.NewScanner()
	if err != nil {
		return err
	}
	defer scanner.Close()

	s := syncer{con: con, flags: f, keys: keys, program: program, metrics: metrics}
	err = s.run(ctx, scanner, f.inboxOptions(store, program))
	return nameInbox(f.inboxPath, err)
}

// findProgram returns nil without --exec.
func (f *syncFlags) findProgram(con *console.Console, keys *keyring.Ring) (*delivery.Program, error) {
	if f.exec == "" {
		return nil, nil
	}
	program, err := delivery.Find(f.exec)
	if err != nil {
		return nil, exit.BadInputf("--exec: %w", err)
	}
	program.Env = keys.WithoutPassphrases(con, os.Environ())
	program.Output = con.Err
	program.Timeout = f.execTimeout
	return program, nil
}

func (f *syncFlags) inboxOptions(store host.Store, program *delivery.Program) host.InboxOptions {
	options := f.chain.InboxOptions(store)
	options.Tags = f.keys.Tags
	if f.wantsBalances() {
		options.Balances = &f.balances
	}
	if program != nil {
		// The program's own timeout comes first, and leaves it time to stop.
		options.HandoverTimeout = f.execTimeout + time.Minute
		options.OnPayment = func(ctx context.Context, payment host.InboxPayment) error {
			line, err := report.PaymentJSON(payment)
			if err != nil {
				return err
			}
			return program.Run(ctx, []byte(line+"\n"))
		}
	}
	return options
}
