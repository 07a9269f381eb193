package host_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestAWalletMadeJustNowGetsACheckpoint(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := devnet.NewGenerator(packSpec())
		o := optionsFor(t, &devnet.Server{Chain: g.Chain})
		o.FromTime = g.Chain.CloseTime(packLast).Add(3 * time.Second)
		out := runScan(t, scanner, o)
		out.wantAll(t, nil)

		o.Checkpoint = out.lastCheckpoint(t)
		runScan(t, scanner, o).wantAll(t, nil)
		paid := g.CloseLedger(5, 2)
		runScan(t, scanner, o).wantAll(t, paid)
		o.FromTime = time.Time{}
		runScan(t, scanner, o).wantAll(t, paid)
	})
}

func TestTheEarliestLedgerIsThatOfAnySource(t *testing.T) {
	t.Parallel()
	const retainedFrom = 3000
	whole, payments := devnet.Generate(packSpec())
	recent, _ := devnet.Generate(packSpec())
	recent.DropBefore(retainedFrom)
	packs := packsOf(t, whole, packFirst, packLast)
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		rpc := optionsFor(t, &devnet.Server{Chain: recent})
		o := rpc
		o.Packs, o.FromLedger = []string{packs}, 2
		if failure := wantError(t, runScan(t, scanner, o).err, host.ErrMissingLedgers, "FromEarliest"); failure.EarliestLedger != packFirst {
			t.Errorf("by ledger: %+v", failure)
		}
		o.FromLedger, o.FromTime = 0, whole.CloseTime(2)
		if failure := wantError(t, runScan(t, scanner, o).err, host.ErrNotRetained, "FromEarliest"); failure.EarliestLedger != packFirst || failure.OldestLedger != retainedFrom {
			t.Errorf("by date: %+v", failure)
		}
		o.FromEarliest = true
		wantError(t, runScan(t, scanner, o).err, host.ErrInvalidArgument, "both")
		o.FromTime = time.Time{}
		runScan(t, scanner, o).wantPacked(t, payments)

		lake := lakeOptions(&devlake.Lake{Chain: whole, LedgersPerBatch: 50}, 0, 0)
		lake.FromEarliest, lake.RPC = true, rpc.RPC
		runScan(t, scanner, lake).wantAll(t, payments)

		dir := packsOf(t, whole, 3500, packLast)
		rpc.FromEarliest = true
		noError(t, scanner.Index(t.Context(), dir, rpc))
		wantCovered(t, dir, retainedFrom, packLast)
		noError(t, scanner.Index(t.Context(), dir, lake))
		runScan(t, scanner, fromPacks(dir)).wantPacked(t, payments)
	})
}

func TestALakeAloneIsReadFromItsEarliestLedger(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		o := lakeOptions(&devlake.Lake{Chain: chain, LedgersPerBatch: 50}, 0, 0)
		o.FromEarliest = true
		runScan(t, scanner, o).wantAll(t, payments)
	})
}

func TestAnEndBeforeTheStartIsABadArgument(t *testing.T) {
	t.Parallel()
	chain, _ := devnet.Generate(packSpec())
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		o := optionsFor(t, &devnet.Server{Chain: chain})
		o.FromLedger, o.ToTime = 3000, chain.CloseTime(2000)
		wantError(t, runScan(t, scanner, o).err, host.ErrInvalidArgument, "starts at ledger 3000, after its end")

		// With no start, an index goes on from its folder's end.
		dir := packsOf(t, chain, 3000, packLast)
		o.FromLedger, o.ToTime, o.ToLedger = 0, time.Time{}, 2000
		wantError(t, scanner.Index(t.Context(), dir, o), host.ErrInvalidArgument, "ends at ledger 2000", "FromLedger")
		wantCovered(t, dir, 3000, packLast)
	})
}

func TestProgressGivesTheTipsTimeAndWhatWasResumed(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		o := optionsFor(t, &devnet.Server{Chain: chain})
		o.ToLedger = packFirst + 999
		o.Checkpoint, o.ToLedger = runScan(t, scanner, o).lastCheckpoint(t), 0
		out := runScan(t, scanner, o)
		out.wantAll(t, between(payments, packFirst+1000, packLast))
		if p := out.progress; p.ResumedLedgers != 1000 || p.Ledgers != 2000 || !p.ToLedgerClosedAt.Equal(chain.CloseTime(packLast)) {
			t.Errorf("got %+v", p)
		}
	})
}

func TestAnEngineFailureSaysHowFarTheScanGot(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		broken := scanner.MakeBreakable()
		o := optionsFor(t, &devnet.Server{Chain: chain})
		o.Follow, o.OnProgress = true, func(p host.Progress) { broken.Store(p.Following) }
		matches, err := collect(scanner.Scan(t.Context(), o))
		wantMatches(t, matches, payments)
		if failure := wantError(t, err, host.ErrEngine, "trapped"); failure.CompleteLedger != packLast {
			t.Errorf("got %+v", failure)
		}
	})
}

func TestADateIsFoundUnderACapOnTheSpan(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	o := optionsFor(t, &devnet.Server{Chain: chain, MaxSpan: 70})
	o.FromTime = payments[20].LedgerClosedAt
	out := runScan(t, newScanner(t, host.EngineNative), o)
	if out.wantAll(t, between(payments, out.progress.FromLedger, packLast)); out.progress.FromLedger > payments[20].Ledger {
		t.Errorf("it starts at %d", out.progress.FromLedger)
	}
}

func TestALakeOlderThanTheCheckpointGetsAWarning(t *testing.T) {
	t.Parallel()
	whole, _ := devnet.Generate(packSpec())
	recent, _ := devnet.Generate(packSpec())
	recent.DropBefore(3000)
	scanner, o := newScanner(t, host.EngineNative), optionsFor(t, &devnet.Server{Chain: recent})
	o.Checkpoint, o.FromEarliest, o.LakeReader = runScan(t, scanner, o).lastCheckpoint(t), true, &devlake.Lake{Chain: whole, LedgersPerBatch: 50}
	if out := runScan(t, scanner, o); out.err != nil || !strings.Contains(out.warnings, "go back to ledger 1000") {
		t.Fatal(out.err, out.warnings)
	}
}
