package devnetcmd

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/chainflags"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/listen"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/report"
	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// The demo's server is like a hosted node some way off.
const (
	demoAnnouncements = 20_000
	demoLatency       = 100 * time.Millisecond
	demoPageLimit     = 1000
	demoScheme1Share  = 0.25
)

// NewDemoCommand returns the command demo.
func NewDemoCommand(con *console.Console) *cobra.Command {
	var engine host.Engine
	command := &cobra.Command{
		Use:   "demo",
		Short: "Scan a week of a synthetic chain, with no network and no keys",
		Long: `Start a server on this machine with a week of synthetic announcements, and scan it
twice: pipelined, as every scan is, and then one page at a time. It prints the
payments' addresses and compares the times.`,
		Args: cli.RejectArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			return runDemo(command.Context(), con, engine)
		},
	}
	chainflags.AddEngine(command, &engine)
	return command
}

func runDemo(ctx context.Context, con *console.Console, engine host.Engine) error {
	spec := devnet.Spec{
		Seed:          1,
		Ledgers:       devnet.Week,
		Announcements: demoAnnouncements,
		Scheme1Share:  demoScheme1Share,
		Payments:      len(devnet.Senders),
	}
	chain, payments := devnet.Generate(endingAt(time.Now(), spec))
	server, err := listen.HTTP("127.0.0.1:0", &devnet.Server{Chain: chain, Latency: demoLatency, PageLimit: demoPageLimit})
	if err != nil {
		return err
	}
	defer server.Close()
	con.Say("The chain is synthetic: a week with %s, and %s planted.",
		report.Count(demoAnnouncements, "announcement"), report.Count(len(payments), "payment"))
	con.Say("Its server is on this machine, takes %s a request and gives %d events a page.", report.Duration(demoLatency), demoPageLimit)

	scanner, err := host.NewScanner(host.Config{Engine: engine})
	if err != nil {
		return err
	}
	defer scanner.Close()
	demo := demoScan{
		con:     con,
		scanner: scanner,
		planted: payments,
		options: host.Options{
			Keys:      []host.Key{host.Key(devnet.DemoRecipient(0))},
			Contracts: []string{devnet.Contract},
			RPC:       []string{server.URL},
		},
	}

	// The pipelined scan goes first, so that any warming up counts against it.
	pipelined, err := demo.run(ctx, con.Print)
	if err != nil {
		return err
	}
	con.Say("pipelined   %s", report.Duration(pipelined))
	demo.options.Sequential = true
	sequential, err := demo.run(ctx, func(string) error { return nil })
	if err != nil {
		return err
	}
	con.Say("sequential  %s", report.Duration(sequential))
	con.Say("Both found every payment, on the %s engine. Sequential took %.1f times as long.", engine, sequential.Seconds()/pipelined.Seconds())
	return nil
}

type demoScan struct {
	con     *console.Console
	scanner *host.Scanner
	planted []devnet.Payment
	options host.Options
}

// run scans the chain, and returns how long that took. It fails unless it finds exactly what was planted.
func (d demoScan) run(ctx context.Context, onAddress func(string) error) (time.Duration, error) {
	defer d.con.ClearStatus()
	d.options.OnProgress = func(progress host.Progress) { report.ShowProgress(d.con, progress) }
	var found []host.Match
	start := time.Now()
	for match, err := range d.scanner.Scan(ctx, d.options) {
		if err != nil {
			return 0, err
		}
		if err := onAddress(match.StealthAddress); err != nil {
			return 0, err
		}
		found = append(found, match)
	}
	elapsed := time.Since(start)
	if !slices.EqualFunc(found, d.planted, isMatchOf) {
		return 0, fmt.Errorf("the scan's %d matches are not the %d planted payments: please report this bug", len(found), len(d.planted))
	}
	return elapsed, nil
}

func isMatchOf(match host.Match, planted devnet.Payment) bool {
	return match.ID == planted.ID && match.StealthAddress == planted.StealthAddress
}
