package sqlite_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/sqlite"
	"github.com/stealthscan/stealthscan/internal/compat"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// The sample is an inbox of this chain, as version 1 of the schema stored it. Never edit it.
func TestTheSampleOpensWholeAndCarriesOn(t *testing.T) {
	wantOpensWhole(t, "testdata/v1.sqlite", devnet.NewGenerator(devnet.Spec{Ledgers: 100, Announcements: 20, Payments: 3}))
	released, err := filepath.Glob("../../internal/compat/testdata/*/samples/" + compat.Inbox)
	noError(t, err)
	for _, file := range released {
		t.Run(file, func(t *testing.T) { wantOpensWhole(t, file, compat.Chain()) })
	}
}

// wantOpensWhole lists a copy of an inbox, and again while that syncs a new payment.
func wantOpensWhole(t *testing.T, file string, g *devnet.Generator) {
	node := httptest.NewServer(&devnet.Server{Chain: g.Chain})
	defer node.Close()
	sample, err := os.ReadFile(file)
	noError(t, err)
	path := newPath(t)
	noError(t, os.WriteFile(path, sample, 0o600))
	scanner, err := host.NewScanner(host.Config{Engine: host.EngineNative})
	noError(t, err)
	defer scanner.Close()
	reader := mustOpen(t, sqlite.OpenReadOnly, path)
	wantAll := func() {
		t.Helper()
		s, err := scanner.ReadInbox(t.Context(), reader)
		noError(t, err)
		if len(s.Payments) != len(g.Payments) {
			t.Fatalf("got %d payments, want %d", len(s.Payments), len(g.Payments))
		}
		for i, want := range g.Payments {
			if got := s.Payments[len(s.Payments)-1-i]; got.ID != want.ID || got.StealthAddress != want.StealthAddress || got.MetaAddress != want.MetaAddress {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	}
	wantAll()

	g.CloseLedger(5, 1)
	inbox, err := scanner.OpenInbox(t.Context(), host.InboxOptions{Store: mustOpen(t, sqlite.Open, path), RPC: []string{node.URL}, Contracts: []string{devnet.Contract}})
	noError(t, err)
	noError(t, inbox.Add(t.Context(), []host.Key{host.Key(devnet.DemoRecipient(0))}, host.AddOptions{}))
	noError(t, inbox.Synced(t.Context()))
	wantAll()
}
