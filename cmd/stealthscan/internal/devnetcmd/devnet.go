package devnetcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/cli"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/console"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/listen"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// mixedScheme1Share follows real traffic, which is mostly scheme 1.
const mixedScheme1Share = 0.75

type devnetFlags struct {
	spec       devnet.Spec
	server     devnet.Server
	link       devnet.Link
	state      string
	port       uint16
	recipients int
	senders    string
	interval   time.Duration
	faults     []string
	faultRate  float64
	json       bool
}

func NewDevnetCommand(con *console.Console) *cobra.Command {
	var f devnetFlags
	command := &cobra.Command{
		Use:   "devnet",
		Short: "Serve a synthetic chain on this machine: RPC, a lake and packs",
		Long: `Serve a synthetic chain over Stellar RPC, as a lake and as packs, on loopback, until Ctrl-C.
It prints the scan command that finds the payments planted in it.
A Stellar SDK can fund an account there, pay, announce and merge. It is no stellar-core.
Its keys are public: never send them real funds.`,
		Args: cli.RejectArguments,
		RunE: func(command *cobra.Command, _ []string) error { return f.serve(command.Context(), con) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.Uint16Var(&f.port, "port", 0, "listen on this `PORT` (default: any free one)")
	flags.StringVar(&f.state, "state", "", "keep the chain in `FILE`, so that a restart carries it on")
	flags.IntVar(&f.spec.Announcements, "announcements", 20_000, "start with `N` announcements, payments included")
	flags.Uint32Var(&f.spec.Ledgers, "ledgers", devnet.Week, "spread them over `N` ledgers")
	flags.IntVar(&f.spec.Payments, "payments", len(devnet.Senders), "plant `N` payments")
	flags.IntVar(&f.recipients, "recipients", 1, "share them among `N` recipients")
	cli.AddChoice(command, &f.senders, "senders", "every kind, scheme 2 with public tags, or scheme 1 with legacy tags", "mixed", "public", "legacy")
	flags.IntVar(&f.spec.MetadataSize, "metadata-size", 1, "give each announcement `N` bytes of metadata")
	flags.Uint64Var(&f.spec.Seed, "seed", 1, "derive the chain and the faults from `N`")
	flags.DurationVar(&f.interval, "interval", devnet.LedgerInterval, "close a ledger this often; 0 freezes the chain")
	flags.Uint32Var(&f.server.Retention, "retention", 0, "keep only the last `N` ledgers in RPC; the lake and packs keep all")
	flags.DurationVar(&f.server.Latency, "latency", 0, "delay every reply")
	flags.Var(delaysFlag{&f.server.Delays}, "delay", "delay one RPC method further, as in getEvents=7s; repeat it for another")
	flags.Var(bandwidthFlag{&f.link.Bandwidth}, "bandwidth", "send all replies over one link of this rate, such as 400kbit (default: no limit)")
	flags.UintVar(&f.server.PageLimit, "page-limit", 10_000, "refuse to give over `N` events a page")
	flags.StringSliceVar(&f.faults, "faults", nil, "spoil RPC replies with these `NAMES`, or all")
	flags.Float64Var(&f.faultRate, "fault-rate", 0.1, "spoil this `SHARE` of the replies")
	flags.BoolVar(&f.json, "json", false, "print one line of JSON that describes the chain")
	faultNames := []string{"all"}
	for _, fault := range devnet.AllFaults {
		faultNames = append(faultNames, string(fault))
	}
	cli.Offer(command, "faults", faultNames...)
	command.Long += "\n\nFaults: " + strings.Join(faultNames[1:], ", ") + "."
	return command
}

func (f *devnetFlags) check() error {
	// The chain is held in memory, as JSON.
	const maxChainBytes, eventBytes = 16 << 30, 600
	spec := &f.spec
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{spec.Ledgers < 1 || spec.Ledgers > 1e9, "--ledgers must be from 1 to 1000000000"},
		{spec.Payments < 0 || spec.Payments > spec.Announcements, "--payments must be from 0 to the number of --announcements"},
		{spec.MetadataSize < 1 || spec.MetadataSize > 1<<20, "--metadata-size must be from 1 to 1048576"},
		{float64(spec.Announcements)*float64(eventBytes+spec.MetadataSize*4/3) > maxChainBytes, "the chain would take over 16 GiB of memory: lower --announcements"},
		{int64(spec.Announcements) > int64(spec.Ledgers)*500_000, "a ledger holds at most 500000 announcements: raise --ledgers"},
		{f.recipients < 1 || f.recipients > 10_000, "--recipients must be from 1 to 10000"},
		{f.server.PageLimit < 1, "--page-limit must be at least 1"},
		{f.interval < 0 || f.server.Latency < 0, "--interval and --latency cannot be negative"},
		{!(f.faultRate >= 0 && f.faultRate <= 1), "--fault-rate must be from 0 to 1"},
	} {
		if rule.broken {
			return exit.InputError{Err: errors.New(rule.message)}
		}
	}
	return nil
}

func (f *devnetFlags) generate(state *devnetState) (*devnet.Generator, error) {
	f.spec.Recipients = devnet.DemoRecipients(f.recipients)
	switch f.senders {
	case "public":
		f.spec.Senders = []devnet.Sender{devnet.LatestSender}
	case "legacy":
		f.spec.Senders, f.spec.Scheme1Share = []devnet.Sender{devnet.LegacySender}, 1
	default:
		f.spec.Scheme1Share = mixedScheme1Share
	}
	generator := devnet.NewGenerator(endingAt(state.Started, f.spec))
	f.server.Chain, f.server.Validator = generator.Chain, devnet.NewValidator(generator)
	return generator, state.replay(f.server.Validator)
}

// endingAt dates a chain by its latest ledger.
func endingAt(closed time.Time, spec devnet.Spec) devnet.Spec {
	spec.Oldest = 1_000_000
	spec.CloseTime = devnet.SteadyClock(spec.Oldest+spec.Ledgers-1, closed)
	return spec
}

func (f *devnetFlags) serve(ctx context.Context, con *console.Console) error {
	if err := f.check(); err != nil {
		return err
	}
	faults, err := devnet.ParseFaults(f.faults)
	if err != nil {
		return exit.BadInputf("--faults: %w", err)
	}
	state, err := readDevnetState(f.state, f.chainFlags())
	if err != nil {
		return err
	}
	generator, err := console.Await(ctx, func() (*devnet.Generator, error) { return f.generate(state) })
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "stealthscan-devnet-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	f.server.Validator.Record = func(step devnet.Step) {
		if err := state.record(step); err != nil {
			fail(err)
		}
	}
	packs := newLazyPacks(ctx, generator.Chain, filepath.Join(folder, "packs"))
	defer packs.close()
	rpc := &devnet.Faulty{Next: &f.server, Faults: faults, Rate: f.faultRate, Seed: f.spec.Seed}
	handler := withHistory(withFriendbot(rpc, f.server.Validator), generator.Chain, packs, f.server.Latency)
	if f.link.Bandwidth != 0 {
		handler = f.link.Limit(handler)
	}
	url, stop, err := listen.HTTP(fmt.Sprint("127.0.0.1:", f.port), handler)
	if err != nil {
		return exit.BadInputf("--port: %w", err)
	}
	defer stop()
	// Only now, so that a second devnet that finds the port taken leaves the first one's file alone.
	f.server.Validator.Skip(f.missedLedgers(state))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}

	keyFile := filepath.Join(folder, "keys.json")
	keys, _ := json.MarshalIndent(f.spec.Recipients, "", "  ")
	if err := os.WriteFile(keyFile, append(keys, '\n'), 0o600); err != nil {
		return err
	}
	if err := f.announce(con, generator, url, keyFile); err != nil {
		return err
	}
	return f.closeLedgers(ctx, con)
}

// chainFlags are those that decide what the chain holds.
func (f *devnetFlags) chainFlags() string {
	return fmt.Sprintf("--announcements %d --ledgers %d --payments %d --recipients %d --senders %s --metadata-size %d --seed %d",
		f.spec.Announcements, f.spec.Ledgers, f.spec.Payments, f.recipients, f.senders, f.spec.MetadataSize, f.spec.Seed)
}

// missedLedgers is how many would have closed while the devnet was stopped.
func (f *devnetFlags) missedLedgers(state *devnetState) uint32 {
	if f.interval == 0 || !state.resumed {
		return 0
	}
	chain := f.server.Chain
	return uint32(max(0, time.Since(chain.CloseTime(chain.Latest()))/devnet.LedgerInterval))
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

func (f *devnetFlags) announce(con *console.Console, generator *devnet.Generator, url, keyFile string) error {
	chain, oldest := generator.Chain, f.server.Oldest()
	if f.json {
		balances := map[string][]devnet.Balance{}
		for _, payment := range generator.Payments {
			balances[payment.StealthAddress] = append([]devnet.Balance{}, chain.Balances(payment.StealthAddress)...)
		}
		line, err := json.Marshal(map[string]any{
			"rpc": url, "lake": url + lakePath, "packs": url + packsPath, "friendbot": url + devnet.FriendbotPath,
			"contracts": []string{devnet.Contract}, "keys": f.spec.Recipients, "keyFile": keyFile,
			"passphrase": chain.Passphrase(), "firstLedger": chain.Oldest(), "oldestLedger": oldest, "latestLedger": chain.Latest(),
			"payments": append([]devnet.Payment{}, generator.Payments...), "assets": []string{devnet.Asset}, "balances": balances,
		})
		if err != nil {
			return err
		}
		return con.Print(string(line))
	}
	con.Say("Serving a synthetic chain at %s until Ctrl-C.", url)
	con.Say("Its lake is at %s, and its packs are at %s.", url+lakePath, url+packsPath)
	sources := "--rpc " + url
	if oldest > chain.Oldest() {
		con.Say("RPC has dropped the ledgers before %d.", oldest)
		sources += " --packs " + url + packsPath
	}
	con.Say("Its friendbot is at %s, and its passphrase is %q.", url+devnet.FriendbotPath, chain.Passphrase())
	con.Say("Ledgers %d to %d hold %d announcements. This finds the %d that pay the public demo keys:",
		chain.Oldest(), chain.Latest(), chain.Size(), len(generator.Payments))
	if strings.ContainsRune(keyFile, ' ') {
		keyFile = `"` + keyFile + `"`
	}
	return con.Print(fmt.Sprintf("stealthscan scan --keys %s --contract %s %s", keyFile, devnet.Contract, sources))
}

// closeLedgers extends the chain until ctx ends.
func (f *devnetFlags) closeLedgers(ctx context.Context, con *console.Console) error {
	ticks := time.Tick(f.interval) // nil for a frozen chain
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticks:
		}
		for _, payment := range f.server.Validator.Plant() {
			if !f.json {
				con.Say("Ledger %d pays %s.", payment.Ledger, payment.StealthAddress)
			}
		}
	}
}
