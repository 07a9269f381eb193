package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
)

const packFirst, packLast = 1000, 3999

func packSpec() devnet.Spec {
	return devnet.Spec{Config: devnet.Config{Oldest: packFirst, Latest: packLast}, Announcements: 300, Payments: 27, Scheme1Share: 0.05}
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// packsOf indexes a range of a chain into a new folder.
func packsOf(t testing.TB, chain *devnet.Chain, from, to uint32, contracts ...string) string {
	t.Helper()
	dir, o := t.TempDir(), optionsFor(t, &devnet.Server{Chain: chain})
	if o.FromLedger, o.ToLedger = from, to; len(contracts) > 0 {
		o.Contracts = contracts
	}
	noError(t, newScanner(t, host.EngineNative).Index(t.Context(), dir, o))
	return dir
}

func fromPacks(places ...string) host.Options {
	return host.Options{Keys: keysOf(alice), Contracts: []string{devnet.Contract}, Packs: places}
}

func manifestOf(t testing.TB, dir string) *packformat.Manifest {
	t.Helper()
	manifest, err := packdir.ReadManifest(dir)
	noError(t, err)
	return manifest
}

// asPacked returns the matches that packs give for some payments.
func asPacked(payments []devnet.Payment) (matches []host.Match) {
	for _, line := range asJSON(payments) {
		var match host.Match
		_ = json.Unmarshal([]byte(line), &match)
		if match.TxHash, match.LedgerClosedAt = "", (time.Time{}); len(match.Metadata) > 1 {
			match.Metadata = nil
		}
		matches = append(matches, match)
	}
	return matches
}

func wantSame(t testing.TB, got, want []host.Match) {
	t.Helper()
	if got, want := asJSON(got), asJSON(want); !slices.Equal(got, want) {
		t.Fatalf("got %d matches, want %d\ngot  %.900s\nwant %.900s", len(got), len(want), strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (o outcome) wantPacked(t testing.TB, want []devnet.Payment) {
	t.Helper()
	noError(t, o.err)
	wantSame(t, o.matches, asPacked(want))
}

// pathLog records the paths that a handler is asked for.
type pathLog struct {
	next  http.Handler
	mu    sync.Mutex
	paths []string
}

func (l *pathLog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	l.paths = append(l.paths, r.URL.RequestURI())
	l.mu.Unlock()
	l.next.ServeHTTP(w, r)
}

func (l *pathLog) sorted() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(slices.Values(l.paths))
}

func folderServer(dir string) *pathLog { return &pathLog{next: http.FileServer(http.Dir(dir))} }

// pagesAsked returns the ranges of a spy's requests for announcements.
func pagesAsked(s *spy) (ranges []span.Span) {
	for _, body := range s.requests() {
		var call struct{ Params protocol.GetEventsRequest }
		if json.Unmarshal([]byte(body), &call) == nil && call.Params.EndLedger != 0 && len(call.Params.Filters) > 0 {
			ranges = append(ranges, span.Span{From: call.Params.StartLedger, To: call.Params.EndLedger - 1})
		}
	}
	return ranges
}

// wantAskedWithin checks that some pages were asked for, and none outside these ranges.
func wantAskedWithin(t testing.TB, s *spy, allowed ...span.Span) {
	t.Helper()
	asked := pagesAsked(s)
	if len(asked) == 0 {
		t.Error("RPC was asked for no page")
	}
	for _, page := range asked {
		if !slices.ContainsFunc(allowed, func(r span.Span) bool { return r.From <= page.From && page.To <= r.To }) {
			t.Errorf("RPC was asked for %v, outside %v", page, allowed)
		}
	}
}

// threePacks is a chain whose folder has a pack for each third of it, and the last pack's path.
func threePacks(t *testing.T) (dir, lastPack string, payments []devnet.Payment) {
	chain, payments := devnet.Generate(packSpec())
	dir = packsOf(t, chain, 3001, packLast)
	for _, part := range []string{packsOf(t, chain, packFirst, 1999), packsOf(t, chain, 2001, 2999)} {
		noError(t, host.MergePacks(t.Context(), dir, part))
	}
	return dir, filepath.Join(dir, manifestOf(t, dir).Entries[2].Name()), payments
}

func TestPacksGiveTheMatchesOfTheirSource(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		dir := t.TempDir()
		noError(t, scanner.Index(t.Context(), dir, optionsFor(t, &devnet.Server{Chain: chain, PageLimit: 20})))
		occupied := map[uint32]bool{}
		for event := range chain.Events(packFirst, packLast) {
			occupied[event.Ledger] = true
		}
		for _, place := range []string{dir, serve(t, folderServer(dir))} {
			out := runScan(t, scanner, fromPacks(place))
			out.wantPacked(t, payments)
			if p := out.progress; p.Announcements != 300 || p.Ledgers != 3000 || p.SkippedLedgers != int64(3000-len(occupied)) || p.Requests != 2 {
				t.Errorf("progress is %+v, with %d ledgers occupied", p, len(occupied))
			}
		}
		o := fromPacks(dir)
		o.FromLedger, o.ToLedger = payments[3].Ledger, payments[9].Ledger
		runScan(t, scanner, o).wantPacked(t, payments[3:10])
	})
}

func TestPacksKeepOddAnnouncements(t *testing.T) {
	t.Parallel()
	chain := devnet.NewChain(devnet.Config{Oldest: 10, Latest: 90_000})
	pay := func(n int, at devnet.Position, change func(*devnet.Announcement)) {
		a := devnet.LatestSender.Pay(alice, n)
		change(&a)
		chain.Add(a.At(at))
	}
	pay(0, devnet.Position{Ledger: 10, Tx: 1<<20 - 2, Op: 4094, Index: 70_000}, func(*devnet.Announcement) {})
	pay(1, devnet.Position{Ledger: 11, Tx: 2, Op: 1}, func(a *devnet.Announcement) { a.Layout, a.Metadata = 1, nil })
	pay(2, devnet.Position{Ledger: 11, Tx: 2, Op: 1, Index: 1}, func(a *devnet.Announcement) { a.Metadata = append(a.Metadata, "memo"...) })
	pay(3, devnet.Position{Ledger: 11, Tx: 300}, func(a *devnet.Announcement) { a.Scheme = 3 })
	pay(4, devnet.Position{Ledger: 11, Tx: 301}, func(a *devnet.Announcement) { a.StealthKey[0] ^= 1 })
	pay(5, devnet.Position{Ledger: 90_000, Tx: 1}, func(*devnet.Announcement) {})
	toContract := devnet.LatestSender.Pay(alice, 6)
	event := toContract.At(devnet.Position{Ledger: 12, Tx: 1})
	event.Value = devnet.Vec(devnet.ContractAddress(toContract.StealthKey), devnet.Bytes(toContract.EphemeralPubKey[:]), devnet.Bytes(toContract.Metadata))
	chain.Add(event)
	dir := packsOf(t, chain, 0, 0)
	if kept := manifestOf(t, dir).Entries[0].Rows; kept != 5 {
		t.Errorf("the pack has %d announcements", kept)
	}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for tags, count := range map[host.Tags]int{host.TagsAuto: 3, host.TagsIgnore: 4} {
			rpc, packs := optionsFor(t, &devnet.Server{Chain: chain}), fromPacks(dir)
			rpc.Tags, packs.Tags = tags, tags
			want := runScan(t, scanner, rpc).matches
			for i := range want {
				if want[i].TxHash, want[i].LedgerClosedAt = "", (time.Time{}); len(want[i].Metadata) > 1 {
					want[i].Metadata = nil
				}
			}
			if wantSame(t, runScan(t, scanner, packs).matches, want); len(want) != count {
				t.Errorf("%s found %d", tags, len(want))
			}
		}
	})
}

func TestBadPacksFailAfterTheEarlierMatches(t *testing.T) {
	t.Parallel()
	chain, _ := devnet.Generate(packSpec())
	change := func(how func([]byte) []byte) func(string) error {
		return func(path string) error {
			data, _ := os.ReadFile(path)
			return os.WriteFile(path, how(data), 0o644)
		}
	}
	for name, c := range map[string]struct {
		spoil func(path string) error
		code  host.Code
		word  string
	}{
		"damaged":   {change(func(data []byte) []byte { data[100] ^= 1; return data }), host.ErrBadData, "checksum"},
		"truncated": {change(func(data []byte) []byte { return data[:len(data)-1] }), host.ErrBadData, "size"},
		"longer":    {change(func(data []byte) []byte { return append(data, 0) }), host.ErrBadData, "larger"},
		"missing":   {os.Remove, host.ErrMissingLedgers, "3001 to 3999"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, lastPack, payments := threePacks(t)
			noError(t, c.spoil(lastPack))
			eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
				for _, place := range []string{dir, serve(t, folderServer(dir))} {
					o := fromPacks(place, packsOf(t, chain, 2000, 2000), packsOf(t, chain, 3000, 3000))
					out := runScan(t, scanner, o)
					if failure := wantError(t, out.err, c.code, c.word); failure.CompleteLedger != 3000 {
						t.Errorf("complete to %d", failure.CompleteLedger)
					}
					wantSame(t, out.matches, asPacked(between(payments, 0, 3000)))
				}
			})
			wantError(t, host.MergePacks(t.Context(), t.TempDir(), dir), host.ErrBadData, filepath.Base(lastPack))
		})
	}
}

func TestPacksThatDoNotFitTheScan(t *testing.T) {
	t.Parallel()
	dir, _, _ := threePacks(t)
	damaged := t.TempDir()
	text, _ := os.ReadFile(filepath.Join(dir, "manifest.json"))
	noError(t, os.WriteFile(filepath.Join(damaged, "manifest.json"), bytes.Replace(text, []byte(`"to":1999`), []byte(`"to":2000`), 1), 0o644))
	elsewhere := devnet.NewChain(devnet.Config{Passphrase: "another network", Oldest: packFirst, Latest: packLast})
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		gap := wantError(t, runScan(t, scanner, fromPacks(dir)).err, host.ErrMissingLedgers, "ledger 2000")
		if gap.MissingFrom != 2000 || gap.MissingTo != 2000 {
			t.Errorf("the gap is %+v", gap)
		}
		wantError(t, runScan(t, scanner, fromPacks(damaged)).err, host.ErrBadData, "manifest.json", "checksum")
		wantError(t, runScan(t, scanner, fromPacks(t.TempDir())).err, host.ErrRefused, "manifest.json")
		o := fromPacks(dir)
		o.Contracts = append(o.Contracts, devnet.ContractID("other"))
		wantError(t, runScan(t, scanner, o).err, host.ErrInvalidArgument, devnet.ContractID("other"))
		o = optionsFor(t, &devnet.Server{Chain: elsewhere})
		o.Packs = []string{dir}
		wantError(t, runScan(t, scanner, o).err, host.ErrWrongNetwork, "another network")
	})
}

func TestPacksServeSomeOfTheirContracts(t *testing.T) {
	t.Parallel()
	spec := packSpec()
	spec.Contracts = []string{devnet.ContractID("a"), devnet.ContractID("b"), devnet.ContractID("c")}
	chain, payments := devnet.Generate(spec)
	dir := packsOf(t, chain, 0, 0, spec.Contracts...)
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for _, contracts := range [][]string{spec.Contracts[1:2], {spec.Contracts[2], spec.Contracts[0]}, spec.Contracts} {
			o := fromPacks(dir)
			o.Contracts = contracts
			want := slices.DeleteFunc(slices.Clone(payments), func(p devnet.Payment) bool { return !slices.Contains(contracts, p.ContractID) })
			if runScan(t, scanner, o).wantPacked(t, want); len(want) == 0 {
				t.Error("no payment was planted")
			}
		}
	})
}

func TestEachLedgerComesFromTheCheapestSource(t *testing.T) {
	t.Parallel()
	spec := devnet.Spec{Config: devnet.Config{Oldest: 1000, Latest: 1299}, Announcements: 120, Payments: 45}
	whole, payments := devnet.Generate(spec)
	recent, _ := devnet.Generate(spec)
	recent.DropBefore(1150)
	early, late := packsOf(t, whole, 1020, 1099), packsOf(t, whole, 1130, 1199)
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		rpc, lake := &spy{next: &devnet.Server{Chain: recent}}, &pathLog{next: &devlake.Lake{Chain: whole}}
		o := optionsFor(t, rpc)
		o.Packs, o.FromLedger, o.ToLedger = []string{late, early}, 1020, 1299
		if gap := wantError(t, runScan(t, scanner, o).err, host.ErrMissingLedgers); gap.MissingFrom != 1100 || gap.MissingTo != 1129 {
			t.Errorf("the gap is %+v", gap)
		}

		o.Lake, o.FromLedger = serve(t, lake), 1000
		out := runScan(t, scanner, o)
		noError(t, out.err)
		if len(out.matches) != len(payments) {
			t.Fatalf("%d matches, want %d", len(out.matches), len(payments))
		}
		inPacks := func(ledger uint32) bool { return ledger >= 1020 && ledger <= 1099 || ledger >= 1130 && ledger <= 1199 }
		for i, match := range out.matches {
			if match.ID != payments[i].ID || (match.TxHash == "") != inPacks(match.Ledger) {
				t.Errorf("match %d is %+v", i, match)
			}
		}
		wantAskedWithin(t, rpc, span.Span{From: 1200, To: 1299})
		want := []string{"/" + devlake.ConfigKey}
		for ledger := uint32(1000); ledger < 1200; ledger++ {
			if !inPacks(ledger) {
				want = append(want, "/"+(&devlake.Lake{}).Key(ledger))
			}
		}
		if slices.Sort(want); !slices.Equal(lake.sorted(), want) {
			t.Errorf("the lake was asked for %v", lake.sorted())
		}
	})
}

// unevenClock closes ledgers from 1 to 21 seconds apart, in long runs.
func unevenClock(ledger uint32) time.Time {
	n := int64(ledger)
	return time.Unix(1_700_000_000+n+20*(n/700*350+min(n%700, 350)), 0)
}

func TestDatesOverPacksCoverTheirLedgers(t *testing.T) {
	t.Parallel()
	spec := packSpec()
	spec.CloseTime = unevenClock
	chain, payments := devnet.Generate(spec)
	dir := packsOf(t, chain, 0, 0)
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for i := 0; i < len(payments); i += 2 {
			o, ledger := fromPacks(dir), payments[i].Ledger
			o.FromTime, o.ToTime = unevenClock(ledger), unevenClock(ledger)
			out := runScan(t, scanner, o)
			from, to := out.progress.FromLedger, out.progress.ToLedger
			if out.wantPacked(t, between(payments, from, to)); from > ledger || to < ledger || to-from > 600 {
				t.Errorf("the time of ledger %d gave %d to %d", ledger, from, to)
			}
		}
		o := fromPacks(dir)
		o.FromTime = unevenClock(packFirst - 1)
		wantError(t, runScan(t, scanner, o).err, host.ErrMissingLedgers, "reach back")
	})
}

func TestPackRequestsDoNotDependOnKeys(t *testing.T) {
	t.Parallel()
	dir, _, _ := threePacks(t)
	chain, _ := devnet.Generate(packSpec())
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		var asked [2][]string
		for i, recipient := range []devnet.Recipient{alice, bob} {
			files, rpc := folderServer(dir), &spy{next: &devnet.Server{Chain: chain}}
			o := optionsFor(t, rpc)
			o.Keys, o.Packs = keysOf(recipient), []string{serve(t, files)}
			out := runScan(t, scanner, o)
			if noError(t, out.err); len(out.matches) != 27*(1-i) {
				t.Fatalf("%d matches", len(out.matches))
			}
			asked[i] = slices.Concat(files.sorted(), slices.Sorted(slices.Values(rpc.requests())))
		}
		if !slices.Equal(asked[0], asked[1]) {
			t.Errorf("the requests differ:\n%v\n%v", asked[0], asked[1])
		}
	})
}

func TestFollowAndResumeOverALiveIndex(t *testing.T) {
	t.Parallel()
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		g := devnet.NewGenerator(packSpec())
		dir, index := packsOf(t, g.Chain, 0, 0), optionsFor(t, &devnet.Server{Chain: g.Chain})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var indexing sync.WaitGroup
		defer indexing.Wait()
		defer cancel()
		index.Follow = true
		indexing.Go(func() { _ = scanner.Index(ctx, dir, index) })

		o := fromPacks(serve(t, folderServer(dir)))
		first := runScan(t, scanner, o)
		first.wantPacked(t, g.Payments)
		before := len(g.Payments)
		g.CloseLedger(3, 1)
		o.Checkpoint, o.Follow, o.ToLedger = first.checkpoints[len(first.checkpoints)-1], true, packLast+4
		var matches []host.Match
		for match, err := range scanner.Scan(ctx, o) {
			noError(t, err)
			if matches = append(matches, match); len(matches) == 1 {
				g.Chain.Advance(1)
				g.CloseLedger(3, 2)
				g.Chain.Advance(1)
			}
		}
		wantSame(t, matches, asPacked(g.Payments[before:]))
	})
}

func TestAReplacedPackIsFetchedUnderItsNewName(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	stale, current := folderServer(packsOf(t, chain, 0, 2999)), folderServer(packsOf(t, chain, 0, 0))
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		var requests atomic.Int32
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 1 {
				stale.ServeHTTP(w, r)
				return
			}
			if r.URL.Path == "/manifest.json" { // a CDN has a 404 at hand, and goes to the origin for this
				time.Sleep(400 * time.Millisecond)
			}
			current.ServeHTTP(w, r)
		}))
		// The second manifest also shows that the first was stale, so the scan goes on to its end.
		runScan(t, scanner, fromPacks(url)).wantPacked(t, payments)
	})
}

func TestReadersRaceTheWriter(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		dir, o, done := packsOf(t, chain, 0, 1099), optionsFor(t, &devnet.Server{Chain: chain}), make(chan error, 1)
		indexer := newScanner(t, host.EngineNative)
		go func() {
			var err error
			for o.ToLedger = 1199; err == nil && o.ToLedger <= packLast; o.ToLedger += 100 {
				err = indexer.Index(t.Context(), dir, o)
			}
			done <- err
		}()
		for writing := true; writing; {
			writing = len(done) == 0
			out := runScan(t, scanner, fromPacks(dir))
			out.wantPacked(t, between(payments, 0, out.progress.ToLedger))
		}
		if noError(t, <-done); len(manifestOf(t, dir).Entries) > 4 {
			t.Errorf("small steps left %v", manifestOf(t, dir).Entries)
		}
	})
}

// The sample is a folder in format version 1, which every release must read and extend.
func TestVersion1Sample(t *testing.T) {
	t.Parallel()
	const sample = "../wasm/internal/format/pack/testdata/v1"
	spec := devnet.Spec{Config: devnet.Config{Oldest: 100, Latest: 199}, Announcements: 12, Payments: 9, Contracts: []string{devnet.Contract, devnet.ContractID("other")}}
	chain, payments := devnet.Generate(spec)
	chain.Advance(50)
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		o := fromPacks(sample)
		o.Contracts = spec.Contracts
		runScan(t, scanner, o).wantPacked(t, payments)
	})
	written := packsOf(t, chain, 0, 199, spec.Contracts...)
	o := optionsFor(t, &devnet.Server{Chain: chain})
	o.Contracts = spec.Contracts
	noError(t, newScanner(t, host.EngineNative).Index(t.Context(), written, o))
	if got, want := manifestOf(t, written).Entries, manifestOf(t, sample).Entries; !slices.Equal(got, want) {
		t.Errorf("the same chain now gives %v, not %v", got, want)
	}
}

// BenchmarkDownload reports the bytes that a wallet downloads for each of 1,000,000 announcements.
func BenchmarkDownload(b *testing.B) {
	const announcements = 1_000_000
	chain, payments := devnet.Generate(devnet.Spec{Announcements: announcements, Payments: 20, Senders: []devnet.Sender{devnet.LatestSender}})
	scanner, dir := newScanner(b, host.EngineNative), packsOf(b, chain, 0, 0)
	for _, source := range []string{"packs", "rpc"} {
		b.Run(source, func(b *testing.B) {
			o := optionsFor(b, &devnet.Server{Chain: chain})
			if source == "packs" {
				o = fromPacks(serve(b, folderServer(dir)))
			}
			for b.Loop() {
				out := runScan(b, scanner, o)
				if noError(b, out.err); len(out.matches) != len(payments) || out.progress.Announcements != announcements {
					b.Fatalf("%d matches in %+v", len(out.matches), out.progress)
				}
				b.ReportMetric(float64(out.progress.Bytes)/announcements, "B/announcement")
			}
		})
	}
}
