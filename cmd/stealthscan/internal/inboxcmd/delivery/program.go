// Package delivery delivers payments to the program that the user named with --exec.
package delivery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/stealthscan/stealthscan/internal/usertext"
)

// stopGrace is how long a program has to end once it is asked to, before it is killed.
const stopGrace = time.Second

// Program is run once for each payment. Set its fields before the first Run.
type Program struct {
	// Env is the program's whole environment.
	Env []string
	// Output takes its stdout and its stderr.
	Output io.Writer
	// Timeout is how long one run may take.
	Timeout time.Duration

	path string

	mu     sync.Mutex
	record Record
}

// Record is how the runs so far have gone.
type Record struct {
	Succeeded int64
	// Failure is the error of the last run that failed, which ended at FailedAt. Both are zero if none has.
	Failure  error
	FailedAt time.Time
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
	err := p.execute(ctx, input)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.record.add(err, time.Now())
	return err
}

// Record returns how the runs so far have gone. It is safe to call during a run.
func (p *Program) Record() Record {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.record
}

func (r *Record) add(outcome error, now time.Time) {
	if outcome == nil {
		r.Succeeded++
		return
	}
	r.Failure = outcome
	r.FailedAt = now
}

func (p *Program) execute(ctx context.Context, input []byte) error {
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
