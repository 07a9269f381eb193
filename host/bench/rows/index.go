//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/stealthscan/stealthscan/host"
)

// runIndex writes packs to a new folder, on the command line.
func (s *spec) runIndex(p *pass) error {
	folder, err := os.MkdirTemp("", "stealthscan-bench-packs-")
	if err != nil {
		return err
	}
	command := exec.Command(s.Command, "index", "--engine", string(s.Engine),
		"--contract", s.Chain.Contracts[0], "--rpc", s.Chain.RPC, "--out", folder)
	if output, err := command.CombinedOutput(); err != nil {
		os.RemoveAll(folder)
		return fmt.Errorf("%w: %s", err, output)
	}
	p.untimed = func() error {
		defer os.RemoveAll(folder)
		return s.scanFolder(p, folder)
	}
	return nil
}

// scanFolder gives a pass the matches and the count by which its packs are checked.
func (s *spec) scanFolder(p *pass, folder string) error {
	scanner, err := host.NewScanner(host.Config{Engine: host.EngineNative})
	if err != nil {
		return err
	}
	defer scanner.Close()
	return p.collect(scanner.Scan(context.Background(), host.Options{
		Keys: s.Chain.Keys, Contracts: s.Chain.Contracts, Packs: []string{folder}, OnProgress: p.count,
	}))
}
