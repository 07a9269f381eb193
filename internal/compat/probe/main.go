// Command probe runs a build of stealthscan as a user would. It needs no source, only a binary that has every command it runs.
//
//	probe samples BINARY FOLDER    has it write the samples
//	probe surface BINARY           lists what a script may rely on, one fact a line
package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/internal/compat"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

const patience = 2 * time.Minute

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "probe:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	server := httptest.NewServer(&devnet.Server{Chain: compat.Chain().Chain})
	defer server.Close()
	switch {
	case len(args) == 3 && args[0] == "samples":
		return build{args[1], server.URL}.writeSamples(ctx, args[2])
	case len(args) == 2 && args[0] == "surface":
		return build{args[1], server.URL}.printSurface(ctx)
	}
	return fmt.Errorf("expected samples BINARY FOLDER, or surface BINARY, and got %q", args)
}

// build is a binary of stealthscan, and the server that it is to read.
type build struct{ binary, rpc string }

func (b build) command(ctx context.Context, stdin string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, b.binary, args...)
	command.Stdin = strings.NewReader(stdin)
	command.Env = append(os.Environ(), "STEALTHSCAN_PASSPHRASE="+compat.Passphrase)
	return command
}

// output returns the stdout of a command that must succeed.
func (b build) output(ctx context.Context, stdin string, args ...string) (string, error) {
	var stderr strings.Builder
	command := b.command(ctx, stdin, args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("stealthscan %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), nil
}

// reading returns the arguments of a command that reads the server.
func (b build) reading(name string, flags ...string) []string {
	return append([]string{name, "--contract", devnet.Contract, "--rpc", b.rpc}, flags...)
}
