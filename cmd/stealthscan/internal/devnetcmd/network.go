package devnetcmd

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/listen"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// network is a running devnet: a chain, and the servers that give it out.
type network struct {
	flags      *devnetFlags
	state      *state
	recipients []devnet.Recipient
	generator  *devnet.Generator
	// validator makes every change to the chain after it is generated, so that state can record each one.
	validator *devnet.Validator
	rpc       *devnet.Server
}

// newNetwork generates the chain, and then repeats what earlier runs did to it.
func newNetwork(flags *devnetFlags, state *state) (*network, error) {
	spec := flags.chainSpec(state.Started)
	generator := devnet.NewGenerator(spec)
	validator := devnet.NewValidator(generator)
	if err := state.replay(validator); err != nil {
		return nil, err
	}
	rpc := &flags.server
	rpc.Chain = generator.Chain
	rpc.Validator = validator
	return &network{
		flags:      flags,
		state:      state,
		recipients: spec.Recipients,
		generator:  generator,
		validator:  validator,
		rpc:        rpc,
	}, nil
}

// serve returns when ctx ends, or when the state cannot be saved.
func (n *network) serve(ctx context.Context, con *console.Console, faults []devnet.Fault) error {
	folder, err := os.MkdirTemp("", "stealthscan-devnet-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	n.validator.Record = func(step devnet.Step) {
		if err := n.state.record(step); err != nil {
			fail(err)
		}
	}
	packs := newLazyPacks(ctx, n.generator.Chain, filepath.Join(folder, "packs"))
	defer packs.close()
	server, err := listen.HTTP(fmt.Sprint("127.0.0.1:", n.flags.port), n.handler(faults, packs))
	if err != nil {
		return exit.BadInputf("--port: %w", err)
	}
	defer server.Close()
	// Skip writes the state file. It comes after listening, so that a second
	// devnet that finds the port taken leaves the first one's file alone.
	n.validator.Skip(n.missedLedgers())
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	keyFile := filepath.Join(folder, "keys.json")
	if err := n.writeKeyFile(keyFile); err != nil {
		return err
	}
	if err := n.describe(con, server.URL, keyFile); err != nil {
		return err
	}
	return n.closeLedgers(ctx, con)
}

// handler serves RPC, the friendbot, the lake and the packs at one address. Only RPC has faults.
func (n *network) handler(faults []devnet.Fault, packs http.Handler) http.Handler {
	rpc := &devnet.Faulty{Next: n.rpc, Faults: faults, Rate: n.flags.faultRate, Seed: n.flags.spec.Seed}
	handler := withFriendbot(rpc, n.validator)
	handler = withHistory(handler, n.generator.Chain, packs, n.rpc.Latency)
	if n.flags.link.Bandwidth != 0 {
		handler = n.flags.link.Limit(handler)
	}
	return handler
}

func withFriendbot(rpc http.Handler, validator *devnet.Validator) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.TrimSuffix(r.URL.Path, "/") == devnet.FriendbotPath {
			devnet.Friendbot{Validator: validator}.ServeHTTP(w, r)
		} else {
			rpc.ServeHTTP(w, r)
		}
	})
}

// missedLedgers returns how many ledgers would have closed while the devnet was stopped.
func (n *network) missedLedgers() uint32 {
	frozen := n.flags.interval == 0
	if frozen || !n.state.resumed {
		return 0
	}
	chain := n.generator.Chain
	stoppedFor := time.Since(chain.CloseTime(chain.Latest()))
	return uint32(max(0, stoppedFor/devnet.LedgerInterval))
}

func (n *network) writeKeyFile(path string) error {
	text, err := json.MarshalIndent(n.recipients, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o600)
}

// describe says where the devnet is, and prints the scan command that finds its payments.
func (n *network) describe(con *console.Console, url, keyFile string) error {
	if n.flags.json {
		return con.PrintJSON(n.description(url, keyFile))
	}
	chain := n.generator.Chain
	con.Say("Serving a synthetic chain at %s until Ctrl-C.", url)
	con.Say("Its lake is at %s, and its packs are at %s.", url+lakePath, url+packsPath)
	sources := "--rpc " + url
	if oldestInRPC := n.rpc.Oldest(); oldestInRPC > chain.Oldest() {
		con.Say("RPC has dropped the ledgers before %d.", oldestInRPC)
		sources += " --packs " + url + packsPath
	}
	con.Say("Its friendbot is at %s, and its passphrase is %q.", url+devnet.FriendbotPath, chain.Passphrase())
	con.Say("Ledgers %d to %d hold %d announcements. This finds the %d that pay the public demo keys:",
		chain.Oldest(), chain.Latest(), chain.Size(), len(n.generator.Payments))
	if strings.ContainsRune(keyFile, ' ') {
		keyFile = `"` + keyFile + `"`
	}
	return con.Print(fmt.Sprintf("stealthscan scan --keys %s --contract %s %s", keyFile, devnet.Contract, sources))
}

// description returns what --json prints. Its lists are copied, so that an empty one is [] and not null.
func (n *network) description(url, keyFile string) map[string]any {
	chain := n.generator.Chain
	payments := append([]devnet.Payment{}, n.generator.Payments...)
	balances := map[string][]devnet.Balance{}
	for _, payment := range payments {
		balances[payment.StealthAddress] = append([]devnet.Balance{}, chain.Balances(payment.StealthAddress)...)
	}
	return map[string]any{
		"rpc":          url,
		"lake":         url + lakePath,
		"packs":        url + packsPath,
		"friendbot":    url + devnet.FriendbotPath,
		"contracts":    []string{devnet.Contract},
		"keys":         n.recipients,
		"keyFile":      keyFile,
		"passphrase":   chain.Passphrase(),
		"firstLedger":  chain.Oldest(),
		"oldestLedger": n.rpc.Oldest(),
		"latestLedger": chain.Latest(),
		"payments":     payments,
		"assets":       []string{devnet.Asset},
		"balances":     balances,
	}
}

// closeLedgers extends the chain until ctx ends.
func (n *network) closeLedgers(ctx context.Context, con *console.Console) error {
	// For a frozen chain the channel is nil, and never ticks.
	ticks := time.Tick(n.flags.interval)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticks:
		}
		for _, payment := range n.validator.Plant() {
			if !n.flags.json {
				con.Say("Ledger %d pays %s.", payment.Ledger, payment.StealthAddress)
			}
		}
	}
}
