package host_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stellar/go-stellar-sdk/txnbuild"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/internal/transfers"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/packformat"
)

func TestTransfersOfRandomHistoriesAgreeWithTheChain(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		e := newEconomy(t)
		addresses := e.live(seed, 150)
		fromRPC, fromLake := e.indexed(), t.TempDir()
		e.wantBooks(fromRPC, addresses)

		// The lake is read in several runs, and the memory is lost before one of them.
		o := e.fromLake(&devlake.Lake{MetaV3: seed%2 == 1, Protocol30: seed%3 == 1, Decoys: true})
		for _, o.ToLedger = range []uint32{economyStart + 40, economyStart + 41, economyStart + 100, e.Latest()} {
			e.index(fromLake, o)
			if o.ToLedger%3 == uint32(seed%3) {
				must(0, os.RemoveAll(filepath.Join(fromLake, ".memory")))
			}
		}
		wantSameRows(t, fromLake, fromRPC)
		o.Packs = []string{fromRPC}
		if v := must(newScanner(t, host.EngineNative).VerifyPacks(t.Context(), fromLake, 0, o)); len(v.Findings)+len(v.Transfers.Loosely)+v.Transfers.LeftOut > 0 || len(v.Transfers.Compared) != 1 {
			t.Errorf("seed %d: %+v, %+v", seed, v.Findings, v.Transfers)
		}
		for sample, retention := range map[uint32]uint32{0: 20 + 10*uint32(seed), 40: 0} {
			if v := must(newScanner(t, host.EngineNative).VerifyPacks(t.Context(), fromLake, sample, e.overRPC(&devnet.Server{Retention: retention}))); len(v.Findings) > 0 {
				t.Errorf("seed %d, with part of the chain: %+v", seed, v.Findings)
			}
		}
	}
}

func TestEachWayOfPayingGivesItsTransfers(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	early, owned, offered, reclaimed, clawed, unpaid := e.address("early"), e.address("owned"), e.address("offered"), e.address("reclaimed"), e.address("clawed"), e.address("unpaid")
	e.do(bank, txnbuild.MemoText("=1+1\xff"), open(early, "40"))
	ownedID := e.offer(mint, txnbuild.MemoID(7), usd, "5", owned)
	e.announce(early, owned, offered, reclaimed, clawed, unpaid).close()
	e.do(bank, txnbuild.MemoHash{1}, pay(early, xlm, "60"))
	e.submit(early, bank, nil, &txnbuild.AccountMerge{Destination: bank})
	e.do(bank, nil, open(owned, "2"), open(offered, "2"), open(clawed, "2"))
	e.submit(owned, bank, nil, trust("9"), claim(ownedID))
	e.submit(offered, bank, txnbuild.MemoText("claim"), claim(e.offer(bank, txnbuild.MemoText("offer"), xlm, "3", offered, bank)))
	e.do(bank, nil, claim(e.offer(bank, nil, xlm, "4", reclaimed, bank)))
	e.do(mint, nil, allowClawback)
	e.submit(clawed, bank, nil, trust("9"))
	e.do(mint, nil, pay(clawed, usd, "8"), &txnbuild.Clawback{From: clawed, Asset: usd, Amount: "1"})
	e.do(mint, nil, &txnbuild.ClawbackClaimableBalance{BalanceID: e.offer(mint, nil, usd, "6", clawed)},
		&txnbuild.SetTrustLineFlags{Trustor: clawed, Asset: usd, ClearFlags: []txnbuild.TrustLineFlag{txnbuild.TrustLineAuthorized}})

	dir := e.indexed()
	e.wantTold(dir, early, "received 40 earlier with bank 1:=1+1\uFFFD", "received 60 with bank 3:01"+strings.Repeat("0", 62), "sent 100 with bank", "removed")
	e.wantTold(dir, owned, "received 5 USD earlier with mint 2:7", "claimable 5 USD earlier", "received 2 with bank", "unclaimable", "holds 2", "holds 5 USD")
	e.wantTold(dir, offered, "received 2 with bank", "offered 3 with bank 1:offer", "claimable 3 with bank 1:offer", "received 3 with bank 1:offer", "unclaimable", "holds 5")
	e.wantTold(dir, reclaimed, "offered 4 with bank", "claimable 4 with bank", "unclaimable")
	e.wantTold(dir, clawed, "received 2 with bank", "received 8 USD revocable with mint", "sent 1 USD revocable", "holds 2",
		"received 6 USD revocable with mint", "claimable 6 USD revocable", "sent 6 USD revocable", "unclaimable", "holds 7 USD revocable frozen")
	e.wantTold(dir, unpaid)
}

func TestPlantedPaymentsTellTheirStories(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(devnet.Spec{Ledgers: 100, Announcements: 30, Payments: 6})
	e := &economy{Chain: chain, t: t}
	dir := e.indexed()
	for n, want := range []string{"received holds", "received received holds holds", "received received holds", "received sent removed", "received claimable", ""} {
		var kinds []string
		for _, line := range e.told(dir, payments[n].StealthAddress) {
			kinds = append(kinds, strings.Fields(line)[0])
		}
		if got := strings.Join(kinds, " "); got != want {
			t.Errorf("story %d: %s", n, got)
		}
	}
}

func TestWhatIsOlderThanTheMemoryIsPartial(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	old, inherited, recent := e.address("old"), e.address("inherited"), e.address("recent")
	e.announce(inherited).do(bank, nil, open(old, "10"), open(inherited, "10"))
	unseen := e.offer(bank, txnbuild.MemoID(1), xlm, "3", old, bank)
	e.do(bank, nil, open(recent, "10"))
	start := e.Advance(transfers.Hour)
	dir := t.TempDir()
	o := e.overRPC(&devnet.Server{})
	o.Transfers = false
	e.index(dir, o)

	e.announce(old, recent).close()
	e.submit(old, bank, nil, claim(unseen))
	e.do(bank, nil, pay(inherited, xlm, "1"))
	o.Transfers, o.FromLedger = true, start
	e.index(dir, o)
	e.wantTold(dir, recent, "received 10 earlier with bank", "holds 10 earlier")
	e.wantTold(dir, old, "received 3", "partial unseen", "holds 13", "partial old")
	e.wantTold(dir, inherited, "received 1 with bank", "holds 11", "partial old")

	// An earlier start makes all the later rows again.
	o.FromLedger, o.ToLedger = economyStart, economyStart+1
	e.index(dir, o)
	wantSameRows(t, dir, e.indexed())
}

func TestFundingIsRememberedForAWeekExactly(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	forgotten, remembered := e.address("forgotten"), e.address("remembered")
	e.do(bank, nil, open(forgotten, "10"))
	e.do(bank, nil, open(remembered, "10"))
	e.Advance(transfers.Week - 1)
	e.announce(forgotten, remembered).close()
	e.Advance(20_000)
	dir := t.TempDir()
	o := e.fromLake(&devlake.Lake{LedgersPerBatch: 1000})
	o.ToLedger -= 1000
	e.index(dir, o)
	e.wantTold(dir, forgotten)
	e.wantTold(dir, remembered, "received 10 earlier with bank", "holds 10 earlier")
	if days := must(filepath.Glob(filepath.Join(dir, ".memory", "history", "rows-*"))); len(days) != 8 {
		t.Errorf("the memory has %v", days)
	}
}

func TestAStrangersAnnouncementHidesNothing(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	quiet, busy := e.address("quiet"), e.address("busy")
	e.do(bank, nil, open(quiet, "10"), open(busy, "10"))
	e.announce(quiet, busy).close()
	e.do(bank, nil, slices.Repeat([]txnbuild.Operation{pay(busy, xlm, "1")}, 40)...)
	e.announce(quiet, busy).close()
	dir := e.indexed()
	e.wantTold(dir, quiet, "received 10 earlier with bank", "received 10 earlier with bank", "holds 10 earlier")
	if told := e.told(dir, busy); told[len(told)-1] != "partial not repeated" || len(told) != 43 {
		t.Errorf("%q", told)
	}
}

func TestAFloodedAddressIsCappedAndKeepsItsBalance(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	flooded := e.address("flooded")
	e.announce(flooded).do(bank, nil, open(flooded, "10"))
	dir := t.TempDir()
	for range 4 {
		e.do(bank, nil, slices.Repeat([]txnbuild.Operation{pay(flooded, xlm, "1")}, 40)...)
		e.index(dir, e.overRPC(&devnet.Server{}))
		must(0, os.RemoveAll(filepath.Join(dir, ".memory", "watchlist")))
	}
	e.offer(mint, nil, usd, "5", flooded)
	e.index(dir, e.overRPC(&devnet.Server{}))
	if told := e.told(dir, flooded); !slices.Equal(told[transfers.Cap:], []string{"partial capped", "holds 170", "received 5 USD with mint", "claimable 5 USD"}) {
		t.Errorf("%q", told)
	}
}

func TestAPaymentThatIsPaidAndWithdrawnTakesAtMost160Bytes(t *testing.T) {
	t.Parallel()
	const payments = 200
	e := newEconomy(t)
	for i := range payments {
		e.announce(account(fmt.Sprint(i))).do(bank, nil, open(account(fmt.Sprint(i)), "1234.5"))
		e.Advance(10)
	}
	// The two halves go in files of their own, so that no holding replaces another.
	first := transfersOf(t, e.indexed()).Entries
	for i := range payments {
		e.do(account(fmt.Sprint(i)), nil, &txnbuild.AccountMerge{Destination: bank})
		e.Advance(10)
	}
	both := transfersOf(t, e.indexed()).Entries
	holdings := first[0].Rows - payments
	if each := (both[0].Bytes + holdings) / payments; each > 160 || len(first)+len(both) != 2 {
		t.Errorf("%d bytes each", each)
	}
}

func TestAnUndecodableLedgerIsAGapUntilAnUpdate(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	e.live(1, 60)
	const odd = economyStart + 30
	isOdd := func(ledger uint32) bool { return ledger == odd }
	whole := e.indexed()
	for _, o := range []host.Options{e.overRPC(&devnet.Server{Undecodable: isOdd}), e.fromLake(&devlake.Lake{Undecodable: isOdd})} {
		dir := t.TempDir()
		o.FromLedger = economyStart
		for range 2 {
			wantError(t, runIndex(t, newScanner(t, host.EngineWasm), dir, o).err, host.ErrMissingLedgers, fmt.Sprint("ledger ", odd), "Update stealthscan")
		}
		wantCovered(t, dir, economyStart, e.Latest())
		if got := fmt.Sprint(transfersOf(t, dir).Covered().Pairs()); got != fmt.Sprint([][2]uint32{{economyStart, odd - 1}, {odd + 1, e.Latest()}}) {
			t.Errorf("the transfers cover %s", got)
		}
		e.index(dir, e.overRPC(&devnet.Server{}))
		wantSameRows(t, dir, whole)
		if starts := transfersOf(t, dir).Starts; len(starts) != 1 {
			t.Errorf("it starts at %v", starts)
		}
	}
}

func TestTransfersRideOutEveryFaultOfRPC(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	e.live(2, 150)
	faults := slices.DeleteFunc(slices.Clone(devnet.AllFaults), func(f devnet.Fault) bool { return f == devnet.FaultHang || f == devnet.FaultRateLimit })
	dir, o := t.TempDir(), e.overRPC(&devnet.Server{})
	dead := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	o.RPC = []string{dead, serve(t, &devnet.Faulty{Next: &devnet.Server{Chain: e.Chain, LedgerLimit: 3}, Faults: faults, Rate: 0.3, Seed: 1})}
	o.FromLedger, o.ToLedger = economyStart, e.Latest()
	e.index(dir, o)
	wantSameRows(t, dir, e.indexed())
}

func TestANodeWithALakeBehindItGivesOlderLedgers(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	e.live(3, 60)
	e.Advance(500)
	dir, o := t.TempDir(), e.overRPC(&devnet.Server{Retention: 100})
	o.FromLedger = economyStart
	wantError(t, runIndex(t, newScanner(t, host.EngineNative), dir, o).err, host.ErrNotRetained)
	o.RPC = e.overRPC(&devnet.Server{Retention: 100, LakeBehind: true}).RPC
	e.index(dir, o)
	wantSameRows(t, dir, e.indexed())
}

func TestAMemoryThatNoSourceCanGiveBackIsRecorded(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	paid := e.address("paid")
	e.do(bank, nil, open(paid, "10"))
	end := e.Advance(300)
	dir := e.indexed()
	must(0, os.WriteFile(must(filepath.Glob(filepath.Join(dir, ".memory", "history", "rows-*")))[0], []byte("damaged"), 0o600))
	e.announce(paid).do(bank, nil, pay(paid, xlm, "1"))
	warnings := e.index(dir, e.overRPC(&devnet.Server{Retention: 101})).warnings
	if want := fmt.Sprintf("lacks ledgers %d to %d, which the sources could not", economyStart, end-100); !strings.Contains(fmt.Sprint(warnings), want) {
		t.Errorf("the warnings are %q", warnings)
	}
	e.wantTold(dir, paid, "received 1 with bank", "holds 11", "partial old")
	if got := transfersOf(t, dir).Starts; !slices.Equal(got, []packformat.Start{{Ledger: economyStart, RemembersFrom: economyStart}, {Ledger: end + 1, RemembersFrom: end - 99}}) {
		t.Errorf("it starts at %v", got)
	}
	if v := must(newScanner(t, host.EngineNative).VerifyPacks(t.Context(), dir, 0, e.overRPC(&devnet.Server{}))); len(v.Findings)+len(v.Transfers.Loosely) > 0 {
		t.Errorf("%+v, %+v", v.Findings, v.Transfers)
	}

	o := e.overRPC(&devnet.Server{})
	o.FromLedger = economyStart
	e.index(dir, o)
	wantSameRows(t, dir, e.indexed())
}

func TestTransfersJoinPacksAndFollowTheChain(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	addresses := e.live(4, 60)
	dir, o := t.TempDir(), e.overRPC(&devnet.Server{})
	o.Transfers = false
	e.index(dir, o)
	packs := manifestOf(t, dir).Entries

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Transfers, o.Follow = true, true
	done := make(chan error)
	go func() { done <- newScanner(t, host.EngineWasm).Index(ctx, dir, o) }()
	isPublished := func() bool {
		manifest, _ := os.ReadFile(filepath.Join(dir, "transfers", "manifest.json"))
		return strings.Contains(string(manifest), fmt.Sprint(`"to":`, e.Latest()))
	}
	eventually(t, isPublished)
	if !slices.Equal(manifestOf(t, dir).Entries, packs) {
		t.Error("the packs were written again")
	}
	e.offer(bank, nil, xlm, "1", addresses[0])
	eventually(t, isPublished)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	e.wantBooks(dir, addresses)

	o.Transfers, o.Follow = false, false
	for _, isLeftBehind := range []bool{false, true} {
		if warnings := e.index(dir, o).warnings; strings.Contains(fmt.Sprint(warnings), "leaves behind") != isLeftBehind {
			t.Errorf("the warnings are %q", warnings)
		}
		e.Advance(1)
	}
	wantError(t, host.MergePacks(t.Context(), t.TempDir(), dir), host.ErrInvalidArgument, "every earlier announcement")
}

func TestALargeDownloadIsAnnouncedAtItsStart(t *testing.T) {
	t.Parallel()
	e := newEconomy(t)
	e.Advance(100_000)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := e.fromLake(&devlake.Lake{PubnetSized: true})
	var gigabytes int
	o.OnWarning = func(message string) {
		_, estimate, _ := strings.Cut(message, "will take about ")
		_, _ = fmt.Sscan(estimate, &gigabytes)
		cancel()
	}
	if err := newScanner(t, host.EngineNative).Index(ctx, t.TempDir(), o); err == nil || gigabytes < 10 || gigabytes > 25 {
		t.Errorf("%d GB for 15, and %v", gigabytes, err)
	}
}
