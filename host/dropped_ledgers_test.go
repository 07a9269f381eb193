package host_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// The oldest ledger holds a payment, which the reply that claims that ledger lacks.
func TestALedgerTrimmedDuringAReplyIsNotTakenForEmpty(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		racing := func(from uint32) host.Options {
			o := optionsFor(t, &devnet.Server{Chain: chain, TrimRaces: 1})
			o.FromLedger = from
			return o
		}
		for _, out := range []outcome{runScan(t, scanner, racing(packFirst)), runIndex(t, scanner, t.TempDir(), racing(packFirst))} {
			if failure := wantError(t, out.err, host.ErrNotRetained); failure.MissingFrom != packFirst || failure.CompleteLedger != 0 {
				t.Errorf("got %+v", failure)
			}
		}

		out := runScan(t, scanner, racing(0))
		out.wantAll(t, payments[1:])
		if out.progress.FromLedger != packFirst+1 {
			t.Errorf("the scan claims to start at %d", out.progress.FromLedger)
		}
		dir := t.TempDir()
		noError(t, scanner.Index(t.Context(), dir, racing(0)))
		wantCovered(t, dir, packFirst+1, packLast)
		runScan(t, scanner, fromPacks(dir)).wantPacked(t, payments[1:])

		withLake := racing(packFirst)
		withLake.LakeReader, dir = &devlake.Lake{Chain: chain}, t.TempDir()
		runScan(t, scanner, withLake).wantAll(t, payments)
		noError(t, scanner.Index(t.Context(), dir, withLake))
		runScan(t, scanner, fromPacks(dir)).wantPacked(t, payments)
	})
}

func TestAHalfReadLedgerIsFinishedFromUnverifiedAnnouncements(t *testing.T) {
	t.Parallel()
	const crowded = 1100
	crowdedChain := func() (*devnet.Chain, []devnet.Payment) {
		g := devnet.NewGenerator(devnet.Spec{Config: devnet.Config{Oldest: 1000, Latest: crowded - 1}})
		g.CloseLedger(40, 12)
		g.Chain.Advance(100)
		return g.Chain, g.Payments
	}
	whole, payments := crowdedChain()
	lake := &devlake.Lake{Chain: whole, Undecodable: func(ledger uint32) bool { return ledger == crowded }}
	packs := t.TempDir()
	noError(t, newScanner(t, host.EngineNative).Index(t.Context(), packs, lakeOptions(lake, crowded, crowded)))
	fromLake, packed := lakeMatches(payments), asPacked(payments)
	for i := range payments {
		fromLake[i].ID, fromLake[i].TxHash, fromLake[i].Unverified = "", "", true
		packed[i].ID, packed[i].Unverified = "", true
	}

	// droppingHalfway gives one page of the crowded ledger, and then no longer has it.
	droppingHalfway := func(t *testing.T) (o host.Options, dropped func() bool) {
		chain, _ := crowdedChain()
		var pages atomic.Int32
		o = optionsFor(t, &spy{next: &devnet.Server{Chain: chain, SilentLimit: 15}, intercept: func(http.ResponseWriter, *http.Request, protocol.GetEventsRequest) bool {
			if pages.Add(1) == 2 {
				chain.DropBefore(crowded + 50)
			}
			return false
		}})
		o.FromLedger, o.ToLedger = crowded, crowded
		return o, func() bool { return chain.Oldest() > crowded }
	}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		o, dropped := droppingHalfway(t)
		o.LakeReader = lake
		out := runScan(t, scanner, o)
		noError(t, out.err)
		wantSame(t, out.matches, fromLake)
		if !dropped() {
			t.Error("RPC was not asked first")
		}

		// Packs are preferred, so their host stays down until RPC has dropped the ledger.
		o, dropped = droppingHalfway(t)
		o.Packs = []string{serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if dropped() {
				folderServer(packs).ServeHTTP(w, r)
			} else {
				w.WriteHeader(http.StatusBadGateway)
			}
		}))}
		out = runScan(t, scanner, o)
		noError(t, out.err)
		wantSame(t, out.matches, packed)
	})
}
