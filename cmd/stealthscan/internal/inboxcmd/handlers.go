package inboxcmd

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxcmd/delivery"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
)

// handlerFlags say who is handed payments and transfers. Each is empty unless it was given.
type handlerFlags struct {
	exec, onTransfer           string
	webhook, webhookSecretFile string
	timeout                    time.Duration
}

func (f *handlerFlags) add(flags *pflag.FlagSet) {
	cli.AddSingleText(flags, &f.onTransfer, "on-transfer", "run this `PROGRAM` for all money received, with its JSON on stdin, until it exits 0")
	cli.AddSingleText(flags, &f.webhook, "webhook", "post all money received to this `URL`, until it answers 2xx")
	cli.AddText(flags, &f.webhookSecretFile, "webhook-secret-file", "sign those posts with the whsec_… secret in this `FILE`")
	cli.AddText(flags, &f.exec, "exec", "run this `PROGRAM` for each payment, paid or not, with its JSON on stdin, until it exits 0")
	flags.DurationVar(&f.timeout, "exec-timeout", time.Minute, "stop a program or a post after this long, and try again")
}

func (f *handlerFlags) takesTransfers() bool { return f.onTransfer != "" || f.webhook != "" }

func (f *handlerFlags) check() error {
	switch {
	case f.onTransfer != "" && f.webhook != "":
		return exit.BadInputf("a transfer is handed over once, so give either --on-transfer or --webhook")
	case f.webhook != "" && f.webhookSecretFile == "":
		return exit.BadInputf("--webhook needs --webhook-secret-file, or anyone could tell your shop that it was paid")
	case f.webhook == "" && f.webhookSecretFile != "":
		return exit.BadInputf("--webhook-secret-file needs --webhook")
	case f.timeout <= 0:
		return exit.BadInputf("--exec-timeout must be more than 0")
	}
	return nil
}

// handlers are a sync's callbacks, either of which may be nil, and the log of their calls.
type handlers struct {
	onPayment  func(context.Context, host.InboxPayment) error
	onTransfer func(context.Context, host.Transfer) error
	log        delivery.Log
}

// open finds the programs, and reads the webhook's secret. A program runs with the given environment.
func (f *handlerFlags) open(con *console.Console, environment []string) (*handlers, error) {
	h := &handlers{}
	runnerOf := func(flag, name string) (func(context.Context, any) error, error) {
		program, err := delivery.Find(name)
		if err != nil {
			return nil, exit.BadInputf("%s: %w", flag, err)
		}
		program.Env = environment
		program.Output = con.Err
		program.Timeout = f.timeout
		return func(ctx context.Context, item any) error {
			line, err := report.JSON(item)
			if err != nil {
				return err
			}
			return program.Run(ctx, []byte(line+"\n"))
		}, nil
	}
	if f.exec != "" {
		run, err := runnerOf("--exec", f.exec)
		if err != nil {
			return nil, err
		}
		h.onPayment = func(ctx context.Context, p host.InboxPayment) error {
			return h.log.NotePayment("the --exec program", run(ctx, p))
		}
	}
	if f.onTransfer != "" {
		run, err := runnerOf("--on-transfer", f.onTransfer)
		if err != nil {
			return nil, err
		}
		h.onTransfer = func(ctx context.Context, t host.Transfer) error {
			return h.log.NoteTransfer("the --on-transfer program", run(ctx, t))
		}
	}
	if f.webhook != "" {
		webhook, err := f.openWebhook()
		if err != nil {
			return nil, err
		}
		h.onTransfer = func(ctx context.Context, t host.Transfer) error {
			return h.log.NoteTransfer("the webhook", webhook.Send(ctx, t))
		}
	}
	return h, nil
}

func (f *handlerFlags) openWebhook() (*delivery.Webhook, error) {
	key, err := delivery.ReadSecret(f.webhookSecretFile)
	if err != nil {
		return nil, exit.BadInputf("--webhook-secret-file: %w", err)
	}
	webhook, err := delivery.NewWebhook(f.webhook, key, f.timeout)
	if err != nil {
		return nil, exit.BadInputf("--webhook: %w", err)
	}
	return webhook, nil
}
