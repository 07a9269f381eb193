package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestACheckpointNeverPassesAnUntakenMatch(t *testing.T) {
	chain, payments := devnet.Generate(devnet.Spec{Announcements: 400, Payments: 8})
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		o := optionsFor(t, &devnet.Server{Chain: chain})
		o.OnCheckpoint = func(checkpoint string) error { o.Checkpoint = checkpoint; return nil }
		// Each run takes one match, and then leaves the loop on the next.
		var taken []host.Match
		for run := 0; len(taken) < len(payments) && run < len(payments); run++ {
			before := len(taken)
			for match, err := range scanner.Scan(t.Context(), o) {
				if err != nil {
					t.Fatal(err)
				}
				if len(taken) > before {
					break
				}
				taken = append(taken, match)
			}
		}
		wantMatches(t, taken, payments)
		if out := runScan(t, scanner, o); out.err != nil || len(out.matches) > 0 || out.progress.FromLedger != chain.Latest()+1 || out.warnings != "" {
			t.Fatalf("%+v", out)
		}
	})
}

func TestAFailureToSaveEndsTheScan(t *testing.T) {
	chain, _ := devnet.Generate(devnet.Spec{Announcements: 40, Payments: 4})
	o, full := optionsFor(t, &devnet.Server{Chain: chain}), errors.New("disk full")
	o.OnCheckpoint = func(string) error { return full }
	if _, err := collect(newScanner(t, host.EngineNative).Scan(t.Context(), o)); !errors.Is(err, full) {
		t.Fatal(err)
	}
}

func readSample(t *testing.T) string {
	sample, err := os.ReadFile("../internal/compat/testdata/bc44226/samples/scan.state")
	if err != nil {
		t.Fatal(err)
	}
	return string(sample)
}

// The sample is alice's, at ledger 1,060,000 of the default chain.
func TestVersion1CheckpointsOpen(t *testing.T) {
	chain, payments := devnet.Generate(devnet.Spec{Announcements: 40, Payments: 8})
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		o := optionsFor(t, &devnet.Server{Chain: chain})
		o.ToLedger = 1_060_000
		written := runScan(t, scanner, o).checkpoints
		// The sample has the tip's close time, and today's checkpoint has that of a ledger which it covers.
		values := regexp.MustCompile(`("markLedger"|"markTime"|"checksum"):[^,}]+`)
		if got := written[len(written)-1]; values.ReplaceAllString(got, "$1") != values.ReplaceAllString(strings.TrimSpace(readSample(t)), "$1") {
			t.Fatalf("the format changed: %s", got)
		}
		o.ToLedger, o.FromLedger, o.Checkpoint = 0, chain.Oldest(), readSample(t)
		runScan(t, scanner, o).wantAll(t, between(payments, 1_060_001, chain.Latest()))
	})
}

func TestCheckpointsForAnotherScanAreRefused(t *testing.T) {
	sample := readSample(t)
	on := func(config devnet.Config) func(*host.Options) {
		return func(o *host.Options) { o.RPC = []string{serve(t, &devnet.Server{Chain: devnet.NewChain(config)})} }
	}
	edit := func(old, replacement string) func(*host.Options) {
		return func(o *host.Options) { o.Checkpoint = strings.Replace(sample, old, replacement, 1) }
	}
	later := devnet.SteadyClock(1_000_000, time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC))
	cases := []struct {
		code   host.Code
		word   string
		change func(*host.Options)
	}{
		{host.ErrInvalidCheckpoint, "other keys", func(o *host.Options) { o.Keys = keysOf(alice, bob) }},
		{host.ErrInvalidCheckpoint, "other contracts", func(o *host.Options) { o.Contracts = []string{devnet.ContractID("x")} }},
		{host.ErrInvalidCheckpoint, "tags", func(o *host.Options) { o.Tags = host.TagsPublic }},
		{host.ErrInvalidCheckpoint, "another network", on(devnet.Config{Passphrase: "other", CloseTime: later})},
		{host.ErrInvalidCheckpoint, "does not go on", func(o *host.Options) { o.FromLedger = 999_999 }},
		{host.ErrInvalidCheckpoint, "does not go on", func(o *host.Options) { o.FromLedger = 1_060_002 }},
		{host.ErrInvalidCheckpoint, "checksum", edit("1060000", "1070000")},
		{host.ErrInvalidCheckpoint, "damaged", edit("}", "")},
		{host.ErrInvalidCheckpoint, "newer", edit(`"version":1`, `"version":2`)},
		{host.ErrChainReset, "reset", on(devnet.Config{Oldest: 10, Latest: 5000, CloseTime: devnet.SteadyClock(5000, time.Unix(1767830395, 0))})},
		{host.ErrChainReset, "reset", on(devnet.Config{CloseTime: later})},
		{host.ErrNotRetained, "1060001 to 1069999", on(devnet.Config{Oldest: 1_070_000, Latest: 1_150_000})},
	}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for _, c := range cases {
			o := optionsFor(t, &devnet.Server{Chain: devnet.NewChain(devnet.Config{})})
			o.Checkpoint = sample
			c.change(&o)
			out := runScan(t, scanner, o)
			if wantError(t, out.err, c.code, c.word); len(out.checkpoints) > 0 {
				t.Fatalf("%s: it wrote a checkpoint", c.word)
			}
		}
	})
}

func TestFollowOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		generator := devnet.NewGenerator(devnet.Spec{Announcements: 40, Payments: 2})
		var down atomic.Bool
		o := optionsFor(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if down.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			(&devnet.Server{Chain: generator.Chain}).ServeHTTP(w, r)
		}))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		o.Follow, o.Timeout = true, time.Second
		o.OnProgress = func(p host.Progress) {
			if p.Following && len(generator.Payments) == 2 {
				down.Store(true)
				generator.CloseLedger(3, 1)
			}
			if p.Matches == 3 {
				cancel()
			}
		}
		o.OnWarning = func(message string) { down.Store(down.Load() && !strings.Contains(message, "HTTP 503")) }
		matches, err := collect(scanner.Scan(ctx, o))
		if wantMatches(t, matches, generator.Payments); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	})
}

func TestTheLastProgressIsNotBehindTheCheckpoint(t *testing.T) {
	chain, _ := devnet.Generate(devnet.Spec{Announcements: 400, Payments: 8})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var saved struct{ Ledger uint32 }
	var reported uint32
	o := optionsFor(t, &devnet.Server{Chain: chain})
	o.OnCheckpoint = func(checkpoint string) error { cancel(); return json.Unmarshal([]byte(checkpoint), &saved) }
	o.OnProgress = func(p host.Progress) { reported = p.CompleteLedger }
	if _, err := collect(newScanner(t, host.EngineNative).Scan(ctx, o)); !errors.Is(err, context.Canceled) || reported < saved.Ledger {
		t.Fatal(err, reported, saved)
	}
}

func TestPacksAddedToACheckpointGetAWarning(t *testing.T) {
	chain, _ := devnet.Generate(devnet.Spec{Ledgers: 100, Announcements: 20, Payments: 2})
	scanner, o := newScanner(t, host.EngineNative), optionsFor(t, &devnet.Server{Chain: chain})
	packs := t.TempDir()
	if err := scanner.Index(t.Context(), packs, o); err != nil {
		t.Fatal(err)
	}
	chain.DropBefore(chain.Oldest() + 50)
	o.Checkpoint, o.Packs = runScan(t, scanner, o).checkpoints[0], []string{packs}
	if out := runScan(t, scanner, o); out.err != nil || !strings.Contains(out.warnings, "the packs go back to ledger 1000000") {
		t.Fatal(out.err, out.warnings)
	}
}

// Both ends of the new chain's window fit the checkpoint's time.
func TestAResetShowsInAnEventsTime(t *testing.T) {
	scanner := newScanner(t, host.EngineNative)
	start := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	scanOf := func(ledgers uint32, start time.Time, checkpoint string) outcome {
		chain, _ := devnet.Generate(devnet.Spec{Config: devnet.Config{Oldest: 1000, CloseTime: devnet.SteadyClock(1000, start)}, Ledgers: ledgers, Announcements: 500})
		o := optionsFor(t, &devnet.Server{Chain: chain})
		o.Checkpoint = checkpoint
		return runScan(t, scanner, o)
	}
	old := scanOf(500, start, "")
	noError(t, old.err)
	wantError(t, scanOf(1000, start.Add(-10*time.Minute), old.checkpoints[len(old.checkpoints)-1]).err, host.ErrChainReset)
}
