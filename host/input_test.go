package host_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestPastedInputWorks(t *testing.T) {
	chain, payments := devnet.Generate(devnet.Spec{Announcements: 30, Payments: 3})
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		o := optionsFor(t, &devnet.Server{Chain: chain})
		o.Keys = []host.Key{{MetaAddress: " " + strings.ToUpper(alice.MetaAddress) + "\r\n", ViewingKey: "\t0x" + strings.ToUpper(alice.ViewingKey) + " "}}
		o.Contracts = []string{"\uFEFF " + strings.ToLower(devnet.Contract) + "\u200b\n", devnet.Contract}
		o.RPC[0] += " "
		runScan(t, scanner, o).wantAll(t, payments)
	})
}

func TestBadInputFailsBeforeAnyRequest(t *testing.T) {
	server := &spy{next: http.NotFoundHandler()}
	cases := []struct {
		code   host.Code
		word   string
		change func(*host.Options)
	}{
		{host.ErrInvalidKey, "no key", func(o *host.Options) { o.Keys = nil }},
		{host.ErrInvalidKey, "62", func(o *host.Options) { o.Keys[0].ViewingKey = alice.ViewingKey[2:] }},
		{host.ErrInvalidKey, "does not belong", func(o *host.Options) { o.Keys[0].ViewingKey = bob.ViewingKey }},
		{host.ErrInvalidKey, "key 2", func(o *host.Options) { o.Keys = append(o.Keys, host.Key{MetaAddress: alice.ViewingKey}) }},
		{host.ErrInvalidArgument, "no contract", func(o *host.Options) { o.Contracts = nil }},
		{host.ErrInvalidArgument, "64 characters", func(o *host.Options) { o.Contracts[0] = alice.ViewingKey }},
		{host.ErrInvalidArgument, "checksum", func(o *host.Options) { o.Contracts[0] = devnet.Contract[:50] + "AAAAAA" }},
		{host.ErrInvalidArgument, "at most 25", func(o *host.Options) {
			for i := range 25 {
				o.Contracts = append(o.Contracts, devnet.ContractID(fmt.Sprint(i)))
			}
		}},
		{host.ErrInvalidArgument, "no source", func(o *host.Options) { o.RPC = nil }},
		{host.ErrInvalidArgument, "https://", func(o *host.Options) { o.RPC[0] = "localhost:8000" }},
		{host.ErrInvalidArgument, "testnet", func(o *host.Options) { o.Network = "mainnet" }},
		{host.ErrInvalidArgument, "after its end", func(o *host.Options) { o.FromLedger, o.ToLedger = 9, 8 }},
		{host.ErrInvalidArgument, "Give one", func(o *host.Options) { o.FromLedger, o.FromTime = 9, time.Now() }},
		{host.ErrInvalidArgument, "first ledger", func(o *host.Options) { o.FromLedger = 1 << 31 }},
		{host.ErrInvalidArgument, "tags", func(o *host.Options) { o.Tags = "all" }},
		{host.ErrInvalidArgument, "concurrency", func(o *host.Options) { o.Concurrency = -1 }},
		{host.ErrInvalidArgument, "timeout", func(o *host.Options) { o.Timeout = -time.Second }},
		{host.ErrInvalidArgument, "needs a start", func(o *host.Options) { o.Lake = "." }},
		{host.ErrInvalidArgument, "neither a folder", func(o *host.Options) { o.Packs = []string{"absent"} }},
		{host.ErrInvalidArgument, "not a source", func(o *host.Options) { o.Headers = map[string]http.Header{"http://other": {}} }},
		{host.ErrInvalidCheckpoint, "damaged", func(o *host.Options) { o.Checkpoint = alice.ViewingKey }},
	}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for _, c := range cases {
			o := optionsFor(t, server)
			c.change(&o)
			failure := wantError(t, runScan(t, scanner, o).err, c.code, c.word)
			if strings.Contains(strings.ToLower(failure.Message), alice.ViewingKey[4:20]) {
				t.Errorf("the key is in %q", failure.Message)
			}
		}
		scanner.Close()
		wantError(t, runScan(t, scanner, optionsFor(t, server)).err, host.ErrClosed)
	})
	if len(server.requests()) > 0 {
		t.Fatal(server.requests())
	}
	_, err := host.NewScanner(host.Config{Engine: "jit"})
	wantError(t, err, host.ErrInvalidArgument, "wasm or native")
}

func TestKeysDoNotPrint(t *testing.T) {
	identity, err := host.DeriveIdentity(devnet.DemoSignature(0))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	for _, value := range []any{identity, *identity, identity.Key(), host.Options{Keys: keysOf(alice)}} {
		fmt.Fprintf(&out, "%v %+v %#v %s %x", value, value, value, value, value)
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
	}
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", identity.Key())
	if strings.Contains(out.String(), alice.ViewingKey[:16]) {
		t.Fatal(out.String())
	}
}
