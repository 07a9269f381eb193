// Package delivery hands payments and transfers to the program or the webhook that the user named.
package delivery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"syscall"
	"time"

	"github.com/stealthscan/stealthscan/internal/usertext"
)

// stopGrace is how long a program has to end once it is asked to, before it is killed.
const stopGrace = time.Second

// Program is run once for each item. Set its fields before the first Run.
type Program struct {
	// Env is the program's whole environment.
	Env []string
	// Output takes its stdout and its stderr.
	Output io.Writer
	// Timeout is how long one run may take.
	Timeout time.Duration

	path string
}

// Find looks a program up as a shell would. Its error leaves the name out, which may be a command line with a token in it.
func Find(name string) (*Program, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		return &Program{path: path}, nil
	}
	advice := "It takes the path of one program, such as ./credit, with no arguments and no shell: put a command line in a script"
	if errors.Is(err, fs.ErrPermission) {
		advice = "Make it executable, with chmod +x"
	}
	return nil, fmt.Errorf("%w. %s", usertext.WithoutPath(errors.Unwrap(err)), advice)
}

// Run gives the program some input, and returns nil only if it exits 0 within the timeout.
func (p *Program) Run(ctx context.Context, input []byte) error {
	timedOut := fmt.Errorf("it was stopped after %v (--exec-timeout)", p.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, timedOut)
	defer cancel()
	command := exec.CommandContext(ctx, p.path)
	command.Env = p.Env
	command.Stdin = bytes.NewReader(input)
	command.Stdout = p.Output
	command.Stderr = p.Output
	command.WaitDelay = stopGrace

	err := runWithChildren(ctx, command)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, exec.ErrWaitDelay):
		// The program exited 0, and left a child holding its input.
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("it did not start (%w). A script must begin with a line such as #!/bin/sh, and have no Windows line ends", usertext.WithoutPath(err))
	default:
		return usertext.WithoutPath(err)
	}
}
