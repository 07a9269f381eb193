//go:build unix

package delivery

import (
	"context"
	"os/exec"
	"syscall"
)

// runWithChildren runs a command in a process group of its own, since what hangs in a script is usually its child.
func runWithChildren(ctx context.Context, command *exec.Cmd) error {
	signalGroup := func(signal syscall.Signal) error { return syscall.Kill(-command.Process.Pid, signal) }
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return signalGroup(syscall.SIGTERM) }
	if err := command.Start(); err != nil {
		return err
	}
	err := command.Wait()
	if err != nil && ctx.Err() != nil {
		// Wait kills only the program itself, and a child may have ignored SIGTERM.
		_ = signalGroup(syscall.SIGKILL)
	}
	return err
}
