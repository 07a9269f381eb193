// Command stealthscan finds stealth payments on Stellar. docs/command-line.md is its manual.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/devnetcmd"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/inboxcmd"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyscmd"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/packscmd"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/remedies"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/scancmd"
	"github.com/stealthscan/stealthscan/internal/release"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

// interruptGrace is how long a command has to finish after Ctrl-C. Only one
// that is blocked, as on a pipe that nobody reads, takes that long.
const interruptGrace = 3 * time.Second

func main() {
	// A closed pipe must be a write error, and not the end of the process, so that the checkpoint is saved.
	// The signal is caught, since a program that we run would inherit its being ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		time.Sleep(interruptGrace)
		os.Exit(exit.Interrupted)
	})
	os.Exit(run(ctx, os.Args[1:], console.System()))
}

// run carries out a command line and returns the exit code.
func run(ctx context.Context, args []string, con *console.Console) int {
	root := newRootCommand(con)
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(remedy.NewContext(ctx, remedies.Wording))
	code := exit.Code(ctx, err)
	if code != exit.OK && code != exit.Interrupted {
		con.Say("stealthscan: %s", exit.Describe(err))
	}
	return code
}

func newRootCommand(con *console.Console) *cobra.Command {
	root := &cobra.Command{
		Use:   "stealthscan",
		Short: "Find stealth payments on Stellar",
		Long: `Find stealth payments on Stellar.

Try it with no network and no keys:  stealthscan demo

Exit codes: 0 the whole range was scanned or synced, 1 it was not,
2 bad arguments or files, 130 interrupted.`,
		Version:                    version(),
		Args:                       cli.RejectUnknownCommand,
		RunE:                       showHelp,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
	}
	root.SetIn(con.In)
	root.SetOut(con.Out)
	root.SetErr(con.Err)
	root.SetFlagErrorFunc(cli.ExplainFlagError)
	root.AddCommand(scancmd.NewScanCommand(con), inboxcmd.NewSyncCommand(con), inboxcmd.NewPaymentsCommand(con), packscmd.NewIndexCommand(con), packscmd.NewVerifyCommand(con),
		keyscmd.NewKeysCommand(con), keyscmd.NewAddressCommand(con), devnetcmd.NewDevnetCommand(con), devnetcmd.NewDemoCommand(con))

	// Cobra's completion commands would repeat a stray argument, which may be a secret.
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.HasSubCommands() {
			command.Args, command.RunE, command.SuggestionsMinimumDistance = cli.RejectUnknownCommand, showHelp, 2
			for _, shell := range command.Commands() {
				shell.Args = cli.RejectArguments
			}
		}
	}
	return root
}

func showHelp(command *cobra.Command, _ []string) error { return command.Help() }

// version names the release, and then the commit if the go command recorded one that is not the release's.
func version() string {
	name := "v" + release.Name(release.Number)
	if info, ok := debug.ReadBuildInfo(); ok && !slices.Contains([]string{"", "(devel)", name}, info.Main.Version) {
		return name + " (built from " + info.Main.Version + ")"
	}
	return name
}
