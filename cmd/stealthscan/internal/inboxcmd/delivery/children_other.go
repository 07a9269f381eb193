//go:build !unix

package delivery

import (
	"context"
	"os/exec"
)

// runWithChildren can stop only the command itself, on a system with no process groups.
func runWithChildren(_ context.Context, command *exec.Cmd) error { return command.Run() }
