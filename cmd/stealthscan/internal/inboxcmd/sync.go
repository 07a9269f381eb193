package inboxcmd

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/chainflags"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/filelock"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxcmd/delivery"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyring"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/sqlite"
)

type syncFlags struct {
	chainflags.Chain
	keyring.Flags
	inbox       string
	start       host.AddOptions
	follow      bool
	exec        string
	execTimeout time.Duration
	balances    host.BalanceOptions
	json        bool
}

func NewSyncCommand(con *console.Console) *cobra.Command {
	var f syncFlags
	command := &cobra.Command{
		Use:   "sync --keys FILE --inbox FILE --contract C… (--rpc URL | --network testnet | --lake URL|DIR | --packs URL|DIR)…",
		Short: "Keep an inbox of the payments to some keys up to date",
		Long: `Bring an inbox file up to date: the newest ledgers first, and then history.
It prints each payment that is new to the inbox. 'stealthscan payments' lists them all.

To act on payments, use --exec and not a pipe. A payment is owed to the program
until it exits 0, through restarts too, so it may see a payment twice.

Exit codes: 0 synced with nothing owed, 1 a gap, an outage or a failing program,
2 bad arguments or files, 130 interrupted.`,
		Example: `  stealthscan sync --keys keys.json --inbox inbox.db --network testnet
  stealthscan sync --keys keys.json --inbox inbox.db --contract C… --rpc URL --from now --follow --exec ./credit`,
		Args: cli.RejectArguments,
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command.Context(), con) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.AddKeys(flags)
	cli.AddPath(flags, &f.inbox, "inbox", "keep the payments, and which ledgers are covered, in this `FILE`")
	sources := f.AddSources(command)
	flags.Func("from", "start a key's history at this `LEDGER|DATE`, now or earliest (a new key's default); a start only moves earlier", f.setStart)
	flags.BoolVar(&f.follow, "follow", false, "keep reading new ledgers, and changes to the key files, until Ctrl-C")
	cli.AddPath(flags, &f.exec, "exec", "run this `PROGRAM` for each payment, with its JSON on stdin, until it exits 0")
	flags.DurationVar(&f.execTimeout, "exec-timeout", time.Minute, "stop a run of that program after this long, and try again")
	sources.AddBalances(flags, &f.balances)
	f.AddTags(command)
	flags.BoolVar(&f.json, "json", false, "print each new payment as a line of JSON")
	f.AddTuning(command, "without --follow, fail after this long offline, or with the program failing")
	return command
}

func (f *syncFlags) setStart(text string) error {
	var from chainflags.Bound
	switch word := chainflags.StartWord(text); word {
	case "now", "earliest":
		f.start = host.AddOptions{SinceNow: word == "now", SinceEarliest: word == "earliest"}
		return nil
	default:
		err := from.Set(text)
		f.start = host.AddOptions{SinceLedger: from.Ledger, SinceTime: from.Earliest}
		return err
	}
}

// complete checks the flags and moves them into the options. The inbox checks the rest.
func (f *syncFlags) complete(con *console.Console) error {
	switch {
	case len(f.KeyFiles) == 0:
		return keyring.ErrNoKeys
	case f.inbox == "":
		return errNoInbox
	case !f.HasSource():
		return exit.BadInputf("there is nothing to sync from: give --rpc, --network, --lake or --packs")
	case len(f.balances.Assets) > 0 && f.balances.RPC == "":
		return exit.BadInputf("--asset needs --balances: give the URL of a server that may learn your addresses")
	case f.execTimeout <= 0:
		return exit.BadInputf("--exec-timeout must be more than 0")
	}
	return f.Chain.Complete(con)
}

func (f *syncFlags) run(ctx context.Context, con *console.Console) error {
	if err := f.complete(con); err != nil {
		return err
	}
	keys, err := keyring.Open(ctx, con, f.KeyFiles, &f.Passphrase)
	if err != nil {
		return err
	}
	program, err := f.findProgram(con, keys)
	if err != nil {
		return err
	}
	metrics := report.NewInboxMetrics()
	stopMetrics, err := f.ServeMetrics(con, metrics.Handler())
	if err != nil {
		return err
	}
	defer stopMetrics()
	store, closeStore, err := f.openStore()
	if err != nil {
		return err
	}
	defer closeStore()
	scanner, err := f.NewScanner()
	if err != nil {
		return err
	}
	defer scanner.Close()

	s := syncer{con: con, flags: f, keys: keys, program: program, metrics: metrics}
	return nameInbox(f.inbox, s.run(ctx, scanner, f.inboxOptions(store, program)))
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
	program.Env, program.Output, program.Limit = keyring.WithoutPassphrases(os.Environ(), keys.Passphrases(con)), con.Err, f.execTimeout
	return program, nil
}

// openStore takes the inbox for this process, since two syncs would each hand over the same payment.
func (f *syncFlags) openStore() (_ host.Store, closeStore func(), _ error) {
	lock, err := filelock.Take(f.inbox)
	if errors.Is(err, filelock.ErrHeld) {
		err = errors.New("another sync is using it: stop that one, or give this one its own inbox")
	}
	if err != nil {
		return nil, nil, exit.BadInputf("inbox %s: %w", f.inbox, err)
	}
	store, err := sqlite.Open(lock.Path)
	if err != nil {
		lock.Release()
		return nil, nil, exit.BadInputf("cannot open the inbox: %w", err)
	}
	return store, func() { _ = store.Close(); lock.Release() }, nil
}

func (f *syncFlags) inboxOptions(store host.Store, program *delivery.Program) host.InboxOptions {
	o := &f.Options
	options := host.InboxOptions{
		Store: store, Contracts: o.Contracts, RPC: o.RPC, Network: o.Network, Passphrase: o.Passphrase, Packs: o.Packs, Lake: o.Lake,
		Headers: o.Headers, Tags: host.Tags(f.Tags), Concurrency: o.Concurrency, Prefetch: o.Prefetch, Timeout: o.Timeout,
	}
	if f.balances.RPC != "" {
		options.Balances = &f.balances
	}
	if program != nil {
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
