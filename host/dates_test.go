package host_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestDatesRoundOutward(t *testing.T) {
	// The pace changes halfway, so an estimate from the window's ends is hours out.
	start := time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)
	closeTime := func(ledger uint32) time.Time {
		n := int64(ledger) - 1_000_000
		return start.Add(time.Duration(4*n+3*max(n-60_000, 0)) * time.Second)
	}
	for _, announcements := range []int{12, 20_000} {
		chain, payments := devnet.Generate(devnet.Spec{Config: devnet.Config{CloseTime: closeTime}, Announcements: announcements, Payments: 10})
		eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
			o := optionsFor(t, &devnet.Server{Chain: chain})
			for _, pair := range [][2]int{{0, 1}, {4, 5}, {8, 9}} {
				first, last := payments[pair[0]], payments[pair[1]]
				o.FromTime, o.ToTime = first.LedgerClosedAt, last.LedgerClosedAt
				out := runScan(t, scanner, o)
				out.wantAll(t, between(payments, first.Ledger, last.Ledger))
				if p := out.progress; announcements > 1000 && (first.Ledger-p.FromLedger > 100 || p.ToLedger-last.Ledger > 100) {
					t.Errorf("%d to %d is far wider than %d to %d", p.FromLedger, p.ToLedger, first.Ledger, last.Ledger)
				}
			}
			o.FromTime, o.ToTime = start.Add(-time.Hour), time.Time{}
			wantError(t, runScan(t, scanner, o).err, host.ErrNotRetained, "2025-02-28T23:00:00Z", "(Lake, Packs)")
			o.FromTime, o.ToTime = time.Time{}, start.AddDate(0, 1, 0)
			runScan(t, scanner, o).wantAll(t, payments)
			o.FromTime = o.ToTime
			wantError(t, runScan(t, scanner, o).err, host.ErrMissingLedgers, "2025-04-01")
			o.FromTime, o.ToTime = time.Time{}, start.Add(-time.Hour)
			wantError(t, runScan(t, scanner, o).err, host.ErrNotRetained, "2025-02-28T23:00:00Z")
		})
	}
}

func TestAnEndThatHasNotComeNeedsFreshFiles(t *testing.T) {
	scanner := newScanner(t, host.EngineNative)
	for age, fresh := range map[time.Duration]bool{time.Minute: true, 96 * time.Hour: false} {
		config := devnet.Config{CloseTime: devnet.SteadyClock(1_000_039, time.Now().Add(-age))}
		chain, payments := devnet.Generate(devnet.Spec{Config: config, Ledgers: 40, Announcements: 20, Payments: 3})
		packs := t.TempDir()
		if err := scanner.Index(t.Context(), packs, optionsFor(t, &devnet.Server{Chain: chain})); err != nil {
			t.Fatal(err)
		}
		for _, o := range []host.Options{{Packs: []string{packs}}, {LakeReader: &devlake.Lake{Chain: chain}}} {
			o.Keys, o.Contracts, o.FromLedger, o.ToTime = keysOf(alice), []string{devnet.Contract}, chain.Oldest(), time.Now().Add(time.Hour)
			if out := runScan(t, scanner, o); !fresh {
				wantError(t, out.err, host.ErrMissingLedgers, "Add a newer source")
			} else if out.err != nil || len(out.matches) != len(payments) {
				t.Fatal(out.err, out.matches)
			}
		}
	}
}

// An archive has no health check to fail when it falls behind.
func TestAnArchiveReachesAnEndDateOnlyIfItIsFresh(t *testing.T) {
	scanner := newScanner(t, host.EngineNative)
	for age, fresh := range map[time.Duration]bool{time.Minute: true, 96 * time.Hour: false} {
		config := devnet.Config{CloseTime: devnet.SteadyClock(1_000_039, time.Now().Add(-age))}
		chain, payments := devnet.Generate(devnet.Spec{Config: config, Ledgers: 40, Announcements: 20, Payments: 3})
		o := optionsFor(t, &devnet.Server{Chain: chain, Archive: true})
		o.FromLedger, o.ToTime = chain.Oldest(), time.Now()
		if out := runScan(t, scanner, o); fresh {
			out.wantAll(t, payments)
		} else {
			wantError(t, out.err, host.ErrMissingLedgers, "Add a newer source")
		}
	}
}

func TestRPCShowsWhereAShortLakeIs(t *testing.T) {
	spec := devnet.Spec{Ledgers: 300, Announcements: 30, Payments: 6}
	history, payments := devnet.Generate(spec)
	recent, _ := devnet.Generate(spec)
	recent.DropBefore(recent.Latest() - 50)
	var open, most atomic.Int32
	o := optionsFor(t, &devnet.Server{Chain: recent})
	o.Lake = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for now := open.Add(1); now > most.Load(); {
			most.CompareAndSwap(most.Load(), now)
		}
		time.Sleep(time.Millisecond)
		open.Add(-1)
		(&devlake.Lake{Chain: history}).ServeHTTP(w, r)
	}))
	o.FromTime, o.Prefetch = payments[1].LedgerClosedAt, 4
	if runScan(t, newScanner(t, host.EngineNative), o).wantAll(t, payments[1:]); most.Load() > 2*4 { // the server lags behind a cancellation
		t.Fatalf("%d requests at once, with a prefetch of 4", most.Load())
	}
}

// The lake is too short, and too far from the start, for probing to come upon it.
func TestPacksShowWhereAShortLakeGoesOn(t *testing.T) {
	spec := devnet.Spec{Ledgers: 20_000, Announcements: 30, Payments: 6}
	chain, payments := devnet.Generate(spec)
	scanner := newScanner(t, host.EngineNative)
	scanWithPacksTo := func(last uint32) outcome {
		packs, o := t.TempDir(), optionsFor(t, &devnet.Server{Chain: chain})
		o.ToLedger = last
		if err := scanner.Index(t.Context(), packs, o); err != nil {
			t.Fatal(err)
		}
		recent, _ := devnet.Generate(spec)
		recent.DropBefore(recent.Latest() - 49)
		o.RPC, o.Packs, o.Lake = nil, []string{packs}, serve(t, &devlake.Lake{Chain: recent})
		o.FromLedger, o.ToLedger = chain.Oldest(), 0
		return runScan(t, scanner, o)
	}
	if out := scanWithPacksTo(chain.Latest() - 50); out.err != nil || len(out.matches) != len(payments) || out.warnings != "" {
		t.Fatalf("%d of %d payments, with %v and %q", len(out.matches), len(payments), out.err, out.warnings)
	}
	scanWithPacksTo(chain.Oldest()+100).wantWarning(t, "probing found no ledger")
}
