//go:build slow && linux

package slowlink

import (
	"bytes"
	"os/exec"
	"syscall"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startProcess runs a command, and its children, until the test ends. The channel is closed when it exits.
func startProcess(t *testing.T, command *exec.Cmd) <-chan struct{} {
	var output bytes.Buffer
	command.Stdout, command.Stderr = &output, &output
	// The signal covers a test binary that dies with no time to clean up.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	check(t, command.Start())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = command.Wait()
	}()
	t.Cleanup(func() {
		select {
		case <-exited:
			if !command.ProcessState.Success() {
				t.Errorf("%s ended with %v: %s", command.Path, command.ProcessState, &output)
			}
		default:
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
			<-exited
		}
	})
	return exited
}
