package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyring"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestPassphrasePinsTheNetworkAndIsNeverRepeated(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	for _, name := range []string{"scan", "index", "sync"} {
		s, packs := newShop(t), t.TempDir()
		line := func(more ...string) []string {
			return map[string][]string{
				"scan": s.scan(more...), "sync": s.sync(more...),
				"index": append([]string{"index", "--engine", "native", "--contract", devnet.Contract, "--rpc", s.url, "--out", packs}, more...),
			}[name]
		}
		full, archive := s.url, serve(t, &devnet.Server{Chain: s.Chain, Archive: true})
		s.url = archive
		stealthscan(line("--passphrase", secret, "--from", "1000000")...).expect(t, exit.Failed, "which network").without(t, secret)
		s.url = full
		stealthscan(line("--passphrase", secret)...).expect(t, exit.BadInput, devnet.Passphrase).without(t, secret)
		stealthscan(line("--passphrase", secret, "--network", "testnet")...).expect(t, exit.BadInput).without(t, secret)
		stealthscan(line("--passphrase", " ")...).expect(t, exit.BadInput, "empty")
		invocation{env: map[string]string{keyring.PassphraseVariable: secret}}.run(line("--passphrase", secret)...).
			expect(t, exit.BadInput, "a key file's secret").without(t, secret)
		if strings.Contains(readFile(s.inbox)+readFile(filepath.Join(packs, "manifest.json")), secret) {
			t.Errorf("%s stored the passphrase", name)
		}

		stealthscan(line("--passphrase", devnet.Passphrase)...).expect(t, exit.OK)
		stealthscan(line("--passphrase", secret)...).expect(t, exit.BadInput).without(t, secret)
	}
}
