//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/stealthscan/stealthscan/host"
)

// runCommand scans on the command line. It is started from here because Node cannot read a child's peak memory.
func (s *spec) runCommand(p *pass) error {
	command := exec.Command(s.Command, "scan", "--json",
		"--keys", s.Chain.KeyFile, "--contract", s.Chain.Contracts[0], "--rpc", s.Chain.RPC)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err != nil {
		return err
	}
	p.peakBytes = peakBytes(command.ProcessState)
	for line := range bytes.Lines(output) {
		var match host.Match
		if err := json.Unmarshal(line, &match); err != nil {
			return err
		}
		p.Matches = append(p.Matches, match)
	}
	return nil
}

func peakBytes(state *os.ProcessState) int {
	peak := int(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}
