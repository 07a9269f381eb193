package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/keyring"
	"github.com/stealthscan/stealthscan/internal/compat"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// releasedFiles is a copy of the files that a release wrote, and the chain that it wrote them from.
type releasedFiles struct {
	folder, engine, rpc string
	chain               *devnet.Generator
	// payments are those that the release found.
	payments []devnet.Payment
}

func eachRelease(t *testing.T, test func(*testing.T, releasedFiles)) {
	t.Parallel()
	folders, _ := filepath.Glob("../../internal/compat/testdata/*/samples")
	if len(folders) == 0 {
		t.Fatal("no release has samples")
	}
	for _, samples := range folders {
		for _, engine := range []string{"native", "wasm"} {
			t.Run(filepath.Base(filepath.Dir(samples))+"/"+engine, func(t *testing.T) {
				r := releasedFiles{folder: t.TempDir(), engine: engine, chain: compat.Chain()}
				check(t, os.CopyFS(r.folder, os.DirFS(samples)))
				r.rpc = serve(t, &devnet.Server{Chain: r.chain.Chain})
				r.payments = parseMatches(t, readFile(r.path(compat.Payments)))
				if len(r.payments) != len(r.chain.Payments) {
					t.Fatalf("the release found %d payments, and the chain has %d", len(r.payments), len(r.chain.Payments))
				}
				test(t, r)
			})
		}
	}
}

func (r releasedFiles) path(name string) string { return filepath.Join(r.folder, name) }

func (r releasedFiles) scan(t *testing.T, keys string, flags ...string) outcome {
	t.Helper()
	args := append([]string{"scan", "--engine", r.engine, "--json", "--keys", r.path(keys), "--contract", devnet.Contract}, flags...)
	return invocation{env: map[string]string{keyring.PassphraseVariable: compat.Passphrase}}.run(args...).expect(t, exit.OK)
}

// asPacked leaves out the fields that packs do not hold.
func asPacked(payments []devnet.Payment) []devnet.Payment {
	packed := slices.Clone(payments)
	for i := range packed {
		packed[i].LedgerClosedAt, packed[i].TxHash = time.Time{}, ""
	}
	return packed
}

func TestReleasedKeyFilesFindEveryPayment(t *testing.T) {
	eachRelease(t, func(t *testing.T, r releasedFiles) {
		for _, keys := range []string{compat.PlainKeys, compat.EncryptedKeys} {
			r.scan(t, keys, "--rpc", r.rpc).found(t, r.payments)
		}
	})
}

func TestReleasedStateFilesResume(t *testing.T) {
	eachRelease(t, func(t *testing.T, r releasedFiles) {
		rest := slices.DeleteFunc(r.payments, func(p devnet.Payment) bool { return p.Ledger <= compat.StateLedger })
		flags := []string{"--rpc", r.rpc, "--state", r.path(compat.State)}
		r.scan(t, compat.PlainKeys, flags...).found(t, rest)
		later := r.chain.CloseLedger(3, 1)
		r.scan(t, compat.PlainKeys, flags...).found(t, later)
	})
}

func TestReleasedPacksAreReadAndExtended(t *testing.T) {
	eachRelease(t, func(t *testing.T, r releasedFiles) {
		packs := r.path(compat.Packs)
		r.scan(t, compat.PlainKeys, "--packs", packs).found(t, asPacked(r.payments))
		later := r.chain.CloseLedger(3, 1)
		// With the older ledgers gone from RPC, only the release's own pack can give them.
		r.chain.Chain.DropBefore(later[0].Ledger - 1000)
		stealthscan("index", "--engine", r.engine, "--contract", devnet.Contract, "--rpc", r.rpc, "--out", packs).expect(t, exit.OK)
		r.scan(t, compat.PlainKeys, "--packs", packs).found(t, asPacked(append(r.payments, later...)))
	})
}
