package host_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

func runIndex(t testing.TB, scanner *host.Scanner, dir string, o host.Options) (out outcome) {
	o.OnProgress = func(p host.Progress) { out.progress = p }
	o.OnWarning = func(message string) { out.warnings += message + "\n" }
	out.err = scanner.Index(t.Context(), dir, o)
	return out
}

func wantCovered(t testing.TB, dir string, ends ...uint32) {
	t.Helper()
	var got []uint32
	for _, stretch := range manifestOf(t, dir).Covered() {
		got = append(got, stretch.From, stretch.To)
	}
	if !slices.Equal(got, ends) {
		t.Fatalf("the folder covers %v, want %v", got, ends)
	}
}

func filesIn(t testing.TB, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	noError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		files[entry.Name()] = string(data)
	}
	return files
}

func lakeOptions(lake *devlake.Lake, from, to uint32) host.Options {
	return host.Options{Keys: keysOf(alice), Contracts: []string{devnet.Contract}, LakeReader: lake, FromLedger: from, ToLedger: to}
}

func TestIndexFetchesOnlyWhatTheFolderLacks(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		chain, payments := devnet.Generate(packSpec())
		dir := packsOf(t, chain, 1500, 1999)
		noError(t, host.MergePacks(t.Context(), dir, packsOf(t, chain, 2500, 2999)))
		rpc := &spy{next: &devnet.Server{Chain: chain}}
		o := optionsFor(t, rpc)
		o.FromLedger = packFirst
		out := runIndex(t, scanner, dir, o)
		noError(t, out.err)
		wantAskedWithin(t, rpc, span.Span{From: 1000, To: 1499}, span.Span{From: 2000, To: 2499}, span.Span{From: 3000, To: 3999})
		if p := out.progress; p.FromLedger != packFirst || p.ToLedger != packLast || p.CompleteLedger != packLast || p.Ledgers != 3000 || p.SkippedLedgers != 1000 {
			t.Errorf("progress is %+v", p)
		}
		runScan(t, scanner, fromPacks(dir)).wantPacked(t, payments)

		// The same command, with nothing new, and then with only empty ledgers new.
		chain.DropBefore(3900)
		if out = runIndex(t, scanner, dir, o); out.err != nil || out.progress.FromLedger != out.progress.ToLedger+1 {
			t.Fatalf("%v, with %+v", out.err, out.progress)
		}
		chain.Advance(10)
		if out = runIndex(t, scanner, dir, o); out.err != nil || out.warnings != "" {
			t.Fatal(out.err, out.warnings)
		}
		wantCovered(t, dir, packFirst, packLast+10)
		if packs := manifestOf(t, dir).Entries; len(packs) != 2 || packs[1].Rows != 0 {
			t.Errorf("the packs are %v", packs)
		}

		chain.DropBefore(chain.Advance(100) - 10)
		o.FromLedger = 0
		if gap := wantError(t, runIndex(t, scanner, dir, o).err, host.ErrNotRetained); gap.MissingFrom != packLast+11 {
			t.Errorf("the gap is %+v", gap)
		}
		wantCovered(t, dir, packFirst, packLast+10)
	})
}

func TestIndexEndsPacksWithTheirLedgers(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(devnet.Spec{Ledgers: 110, Announcements: 17_000, Payments: 9})
	dir := packsOf(t, chain, 0, 0)
	packs := manifestOf(t, dir).Entries
	if len(packs) != 2 || packs[0].Rows < 16_000 || packs[0].Rows > 16_160 {
		t.Errorf("the packs are %v", packs)
	}
	runScan(t, newScanner(t, host.EngineNative), fromPacks(dir)).wantPacked(t, payments)
}

func TestIndexWithNoStartOutrunsASlidingWindow(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	// Only a request for the window's edge moves it, so the order in which requests arrive does not matter.
	o := optionsFor(t, &spy{next: &devnet.Server{Chain: chain}, intercept: func(_ http.ResponseWriter, _ *http.Request, request protocol.GetEventsRequest) bool {
		if start := request.StartLedger; start == packFirst || start == packFirst+20 {
			chain.DropBefore(start + 20)
		}
		return false
	}})
	scanner, dir := newScanner(t, host.EngineNative), t.TempDir()
	noError(t, scanner.Index(t.Context(), dir, o))
	// After a second miss it may aim past the edge, by twice as far as that moved.
	from := manifestOf(t, dir).Entries[0].From
	if from < packFirst+40 || from > packFirst+40+2*20 {
		t.Errorf("the folder starts at ledger %d", from)
	}
	wantCovered(t, dir, from, packLast)
	runScan(t, scanner, fromPacks(dir)).wantPacked(t, between(payments, from, packLast))
}

func TestIndexByDate(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"rpc", "lake"} {
		t.Run(source, func(t *testing.T) {
			spec := devnet.Spec{Config: devnet.Config{Oldest: 1000, Latest: 1399, CloseTime: unevenClock}, Announcements: 30, Payments: 18}
			chain, payments := devnet.Generate(spec)
			scanner, dir, o := newScanner(t, host.EngineNative), t.TempDir(), lakeOptions(&devlake.Lake{Chain: chain}, 0, 0)
			if source == "rpc" {
				o = optionsFor(t, &devnet.Server{Chain: chain})
			}
			o.FromTime, o.ToTime = unevenClock(1100).Add(-time.Second), unevenClock(1200)
			noError(t, scanner.Index(t.Context(), dir, o))
			covered := manifestOf(t, dir).Covered()
			if len(covered) != 1 || covered[0].From > 1100 || covered[0].From < 1050 || covered[0].To < 1200 || covered[0].To > 1250 {
				t.Fatalf("the folder covers %v", covered)
			}
			scan := fromPacks(dir)
			scan.FromTime, scan.ToTime = o.FromTime, o.ToTime
			runScan(t, scanner, scan).wantPacked(t, between(payments, covered[0].From, covered[0].To))

			chain.DropBefore(1390)
			noError(t, scanner.Index(t.Context(), dir, o))
			wantCovered(t, dir, covered[0].From, covered[0].To)
		})
	}
}

func TestIndexReadsALake(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := devnet.NewGenerator(devnet.Spec{Config: devnet.Config{Oldest: 1024, Latest: 1087}, Announcements: 40, Payments: 18})
		g.Chain.Advance(640)
		dir, o := t.TempDir(), lakeOptions(&devlake.Lake{Chain: g.Chain, LedgersPerBatch: 8, Decoys: true}, 1024, 0)
		noError(t, scanner.Index(t.Context(), dir, o))
		// Ledgers with no announcement give close times too.
		if times := manifestOf(t, dir).Times; len(times) < 4 || times[len(times)-1] != (wire.Mark{Ledger: 1727, Time: g.Chain.CloseTime(1727).Unix()}) {
			t.Errorf("the close times are %v", times)
		}
		o.FromLedger = 0
		noError(t, scanner.Index(t.Context(), dir, o))
		for range 8 {
			g.CloseLedger(2, 1)
		}
		noError(t, scanner.Index(t.Context(), dir, o))
		runScan(t, scanner, fromPacks(dir)).wantPacked(t, g.Payments)
	})
}

func TestIndexKeepsUnverifiedAnnouncements(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(devnet.Spec{Config: devnet.Config{Oldest: 1024, Latest: 1087}, Announcements: 30, Payments: 18})
	lake := &devlake.Lake{Chain: chain, LedgersPerBatch: 8, Undecodable: func(ledger uint32) bool { return ledger >= 1050 }}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		dir, o := t.TempDir(), lakeOptions(lake, 1024, 1087)
		if out := runIndex(t, scanner, dir, o); out.err != nil || !strings.Contains(out.warnings, "could not be decoded") {
			t.Fatal(out.err, out.warnings)
		}
		want := asPacked(payments)
		for i := range want {
			if want[i].Ledger >= 1050 {
				want[i].ID, want[i].Unverified = "", true
			}
		}
		wantSame(t, runScan(t, scanner, fromPacks(dir)).matches, want)
	})
}

// seamlessLake hides where one ledger ends, so that the rest of its object can only be searched as a whole.
type seamlessLake struct {
	*devlake.Lake
	ledger uint32
}

func (l seamlessLake) ReadObject(ctx context.Context, key string) (io.ReadCloser, error) {
	if key != l.Key(l.ledger) {
		return l.Lake.ReadObject(ctx, key)
	}
	plain, err := zstd.DecodeTo(nil, l.Object(l.ledger))
	hash := sha256.Sum256(fmt.Appendf(nil, "%s: ledger %d", devnet.Passphrase, l.ledger))
	return io.NopCloser(bytes.NewReader(zstd.EncodeTo(nil, bytes.Replace(plain, hash[:], make([]byte, 32), 1)))), err
}

func TestIndexFilesAnAnnouncementOfUnknownLedgerAtTheEndOfItsObject(t *testing.T) {
	t.Parallel()
	chain := devnet.NewChain(devnet.Config{Oldest: 1024, Latest: 1087})
	for n, ledger := range []uint32{1048, 1052, 1056} {
		chain.Add(devnet.LatestSender.Pay(alice, n).At(devnet.Position{Ledger: ledger, Tx: 1}))
	}
	lake := &devlake.Lake{Chain: chain, LedgersPerBatch: 8, Undecodable: func(ledger uint32) bool { return ledger == 1050 }}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for to, want := range map[uint32]string{1087: "1048 false, 1055 true, 1056 false, ", 1053: "1048 false, 1053 true, "} {
			dir, o := t.TempDir(), lakeOptions(lake, 1024, to)
			o.LakeReader = seamlessLake{lake, 1050}
			noError(t, scanner.Index(t.Context(), dir, o))
			got := ""
			for _, match := range runScan(t, scanner, fromPacks(dir)).matches {
				got += fmt.Sprint(match.Ledger, match.Unverified, ", ")
			}
			if got != want {
				t.Errorf("to %d: got %s", to, got)
			}
		}
	})
}

func TestIndexKeepsWhatCameBeforeAFailure(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	scanner, dir, ctx := newScanner(t, host.EngineNative), t.TempDir(), t.Context()
	o := optionsFor(t, &spy{next: &devnet.Server{Chain: chain, PageLimit: 20}, intercept: func(w http.ResponseWriter, _ *http.Request, params protocol.GetEventsRequest) bool {
		if params.StartLedger > 2500 && params.EndLedger != 0 {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return params.StartLedger > 2500 && params.EndLedger != 0
	}})
	o.Concurrency = 1
	failure := wantError(t, scanner.Index(ctx, dir, o), host.ErrRefused)
	wantCovered(t, dir, packFirst, failure.CompleteLedger)
	noError(t, scanner.Index(ctx, dir, optionsFor(t, &devnet.Faulty{Next: &devnet.Server{Chain: chain, PageLimit: 20}, Faults: []devnet.Fault{"cut", "short-page"}, Rate: 0.2})))
	runScan(t, scanner, fromPacks(dir)).wantPacked(t, payments)
}

func TestIndexSavesAsItCrossesEmptyLedgers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	o := optionsFor(t, &devnet.Server{Chain: devnet.NewChain(devnet.Config{Oldest: 1, Latest: 1e9}), Latency: 20 * time.Millisecond})
	o.OnProgress = func(host.Progress) {
		if manifestOf(t, dir).End() > 0 {
			wantError(t, host.MergePacks(ctx, dir, dir), host.ErrInvalidArgument, "another index")
			cancel()
		}
	}
	if err := newScanner(t, host.EngineNative).Index(ctx, dir, o); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if packs := manifestOf(t, dir).Entries; len(packs) != 1 {
		t.Errorf("the packs are %v", packs)
	}
}

func TestAFolderThatDoesNotFitIsLeftAlone(t *testing.T) {
	t.Parallel()
	chain, _ := devnet.Generate(packSpec())
	scanner := newScanner(t, host.EngineNative)
	afterReset := devnet.SteadyClock(1, time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC))
	manifest := func(dir string) string { return filepath.Join(dir, "manifest.json") }
	for name, c := range map[string]struct {
		config   devnet.Config
		contract string
		spoil    func(dir string) error
		code     host.Code
		word     string
	}{
		"contracts": {contract: devnet.ContractID("other"), code: host.ErrInvalidArgument, word: devnet.Contract},
		"network":   {config: devnet.Config{Passphrase: "another network"}, code: host.ErrWrongNetwork, word: devnet.Passphrase},
		"reset":     {config: devnet.Config{CloseTime: afterReset}, code: host.ErrChainReset, word: "new folder"},
		"damaged manifest": {code: host.ErrBadData, word: "checksum", spoil: func(dir string) error {
			text, _ := os.ReadFile(manifest(dir))
			return os.WriteFile(manifest(dir), bytes.Replace(text, []byte(`"to":2999`), []byte(`"to":3000`), 1), 0o644)
		}},
		"newer manifest": {code: host.ErrBadData, word: "newer", spoil: func(dir string) error {
			return os.WriteFile(manifest(dir), []byte(`{"version":2,"packs":{}}`), 0o644)
		}},
		"no manifest": {code: host.ErrBadData, word: "missing", spoil: func(dir string) error { return os.Remove(manifest(dir)) }},
		"four bytes of a pack": {code: host.ErrBadData, word: "RepairPacks", spoil: func(dir string) error {
			return overwrite(filepath.Join(dir, manifestOf(t, dir).Entries[0].Name()))
		}},
		"no pack": {code: host.ErrBadData, word: ".pack", spoil: func(dir string) error {
			return os.Remove(filepath.Join(dir, manifestOf(t, dir).Entries[0].Name()))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := packsOf(t, chain, 0, 2999)
			if c.spoil != nil {
				noError(t, c.spoil(dir))
			}
			before := filesIn(t, dir)
			c.config.Oldest, c.config.Latest = packFirst, packLast
			other := devnet.NewChain(c.config)
			o := optionsFor(t, &devnet.Server{Chain: other})
			if c.contract != "" {
				o.Contracts = []string{c.contract}
			}
			wantError(t, scanner.Index(t.Context(), dir, o), c.code, c.word)
			wantError(t, host.MergePacks(t.Context(), dir, packsOf(t, other, 0, 0, o.Contracts...)), c.code, c.word)
			if !maps.Equal(filesIn(t, dir), before) {
				t.Error("the folder was changed")
			}
		})
	}
}

func TestIndexChecksItsOptionsBeforeMakingAFolder(t *testing.T) {
	t.Parallel()
	scanner, dir := newScanner(t, host.EngineNative), filepath.Join(t.TempDir(), "out")
	chain := devnet.NewChain(devnet.Config{})
	for word, change := range map[string]func(*host.Options){
		"not a contract id": func(o *host.Options) { o.Contracts = append(o.Contracts, "C123") },
		"after its end":     func(o *host.Options) { o.FromLedger, o.ToLedger = 2, 1 },
		"needs a start":     func(o *host.Options) { o.LakeReader = &devlake.Lake{Chain: chain} },
		"Use RPC or a lake": func(o *host.Options) { o.Packs = []string{t.TempDir()} },
	} {
		o := optionsFor(t, &devnet.Server{Chain: chain})
		change(&o)
		wantError(t, scanner.Index(t.Context(), dir, o), host.ErrInvalidArgument, word)
	}
	wantError(t, host.MergePacks(t.Context(), dir, t.TempDir()), host.ErrInvalidArgument, "no manifest.json")
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made")
	}
}

func TestMergeCopesWithOverlaps(t *testing.T) {
	t.Parallel()
	spec := packSpec()
	spec.Contracts = []string{devnet.Contract, devnet.ContractID("other")}
	chain, payments := devnet.Generate(spec)
	a, b := spec.Contracts[0], spec.Contracts[1]
	parts := []string{packsOf(t, chain, 2000, 2500, a, b), packsOf(t, chain, 3000, 0, b, a), packsOf(t, chain, 0, 3200, a, b)}
	out := filepath.Join(t.TempDir(), "new", "packs")
	noError(t, host.MergePacks(t.Context(), out, parts...))
	if got, want := manifestOf(t, out).Entries, manifestOf(t, packsOf(t, chain, 0, 0, a, b)).Entries; !slices.Equal(got, want) || len(filesIn(t, out)) != 3 {
		t.Errorf("the merge has %v in %d files, and one run has %v", got, len(filesIn(t, out)), want)
	}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for _, places := range [][]string{{out}, parts} {
			o := fromPacks(places...)
			o.Contracts = spec.Contracts
			runScan(t, scanner, o).wantPacked(t, payments)
		}
	})
	wantError(t, host.MergePacks(t.Context(), t.TempDir(), parts[0], packsOf(t, chain, 0, 0, a)), host.ErrInvalidArgument, b)
}

func TestNewAnnouncementsDoNotRewriteTheLastPack(t *testing.T) {
	t.Parallel()
	g := devnet.NewGenerator(devnet.Spec{Announcements: 12_000, Payments: 9})
	scanner, dir, o := newScanner(t, host.EngineNative), packsOf(t, g.Chain, 0, 0), optionsFor(t, &devnet.Server{Chain: g.Chain})
	before, written := filesIn(t, dir), 0
	for range 30 {
		g.CloseLedger(1, 1)
		noError(t, scanner.Index(t.Context(), dir, o))
		after := filesIn(t, dir)
		for name, data := range after {
			if data != before[name] {
				written += len(data)
			}
		}
		before = after
	}
	if packs := manifestOf(t, dir).Entries; written > 500_000 || len(packs) != 2 {
		t.Errorf("%d bytes were written, and the packs are %v", written, packs)
	}
	runScan(t, scanner, fromPacks(dir)).wantPacked(t, g.Payments)
}
