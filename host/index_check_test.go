package host_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
)

// overwrite changes four bytes of a file, and not its size.
func overwrite(path string) error {
	data, _ := os.ReadFile(path)
	copy(data[100:], "oops")
	return os.WriteFile(path, data, 0o644)
}

func copyOf(t *testing.T, dir string) string {
	copied := t.TempDir()
	noError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// without returns a chain that lacks the announcements of some ledgers.
func without(chain *devnet.Chain, ledgers ...uint32) *devnet.Chain {
	rest := devnet.NewChain(devnet.Config{Oldest: chain.Oldest(), Latest: chain.Latest(), CloseTime: chain.CloseTime})
	for event := range chain.Events(chain.Oldest(), chain.Latest()) {
		if !slices.Contains(ledgers, event.Ledger) {
			rest.Add(event)
		}
	}
	return rest
}

func rpcOf(t *testing.T, chain *devnet.Chain) host.Options {
	return host.Options{RPC: []string{serve(t, &devnet.Server{Chain: chain})}}
}

// wantVerified compares a verification with the first ledgers of its findings, and the ledgers compared and not.
func wantVerified(t *testing.T, scanner *host.Scanner, place string, o host.Options, want string) host.Verification {
	t.Helper()
	v, err := scanner.VerifyPacks(t.Context(), place, 0, o)
	noError(t, err)
	var ledgers []uint32
	for _, finding := range v.Findings {
		ledgers = append(ledgers, finding.FromLedger)
	}
	if got := fmt.Sprint(ledgers, v.Compared, v.Uncompared); got != want {
		t.Fatalf("got %s, want %s: %+v", got, want, v)
	}
	return v
}

func TestVerifyNamesEachLedgerThatAHostLeftOut(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(devnet.Spec{Config: devnet.Config{Oldest: 1024, Latest: 1279}, Announcements: 60, Payments: 18, Scheme1Share: 0.2})
	hidden := []uint32{payments[2].Ledger, payments[15].Ledger}
	honest, lying := packsOf(t, chain, 0, 0), serve(t, folderServer(packsOf(t, without(chain, hidden...), 0, 0)))
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for _, o := range []host.Options{rpcOf(t, chain), {LakeReader: &devlake.Lake{Chain: chain, LedgersPerBatch: 8, Decoys: true}}, {Packs: []string{honest}}} {
			wantVerified(t, scanner, honest, o, "[] [[1024 1279]] []")
			if v := wantVerified(t, scanner, lying, o, fmt.Sprint(hidden, " [[1024 1279]] []")); !strings.Contains(v.Findings[0].Message, "the packs lack") {
				t.Error(v.Findings)
			}
			o.FromLedger, o.ToLedger = 1100, 1270
			wantVerified(t, scanner, lying, o, fmt.Sprint(hidden[1:], " [[1100 1270]] []"))
		}
	})
	scanner := newScanner(t, host.EngineNative)
	undecodable := host.Options{LakeReader: &devlake.Lake{Chain: chain, LedgersPerBatch: 8, Undecodable: func(uint32) bool { return true }}}
	wantVerified(t, scanner, honest, undecodable, "[] [[1024 1279]] []")
	wantVerified(t, scanner, lying, undecodable, fmt.Sprint(hidden, " [[1024 1279]] []"))
	wantError(t, host.MergePacks(t.Context(), t.TempDir(), honest, packsOf(t, without(chain, hidden...), 0, 0)), host.ErrBadData, fmt.Sprintf("ledger %d and 1 more", hidden[0]))
}

func TestARefusedMergeChangesNothing(t *testing.T) {
	t.Parallel()
	chain, payments := devnet.Generate(packSpec())
	dir := packsOf(t, chain, 2000, 0)
	before := filesIn(t, dir)
	wantError(t, host.MergePacks(t.Context(), dir, packsOf(t, without(chain, payments[20].Ledger), 0, 0)), host.ErrBadData, fmt.Sprint(payments[20].Ledger))
	if !maps.Equal(filesIn(t, dir), before) {
		t.Error("the folder was changed")
	}
}

func TestVerifySaysWhatItCouldNotCompare(t *testing.T) {
	t.Parallel()
	scanner := newScanner(t, host.EngineNative)
	chain, _ := devnet.Generate(packSpec())
	dir, lastPack, _ := threePacks(t)
	recent := without(chain)
	recent.DropBefore(2500)
	v := wantVerified(t, scanner, dir, rpcOf(t, recent), "[] [[2500 2999] [3001 3999]] [[1000 1999] [2001 2499]]")
	if got := fmt.Sprint(v.Files, v.Gaps); got != "3 [[2000 2000] [3000 3000]]" {
		t.Error(got)
	}

	// The lake ends before RPC begins, and lacks one object.
	early, _ := devnet.Generate(packSpec())
	lake, root := &devlake.Lake{Chain: devnet.NewChain(devnet.Config{Oldest: 1000, Latest: 1199, CloseTime: chain.CloseTime}), LedgersPerBatch: 50}, t.TempDir()
	lake.Chain.Add(slices.Collect(early.Events(1000, 1199))...)
	noError(t, lake.WriteFolder(root))
	noError(t, os.Remove(filepath.Join(root, lake.Key(1100))))
	wantVerified(t, scanner, dir, host.Options{Lake: root}, "[] [[1000 1099] [1150 1199]] [[1100 1149] [1200 1999] [2001 2999] [3001 3999]]")
	both := rpcOf(t, recent)
	both.Lake = root
	wantVerified(t, scanner, dir, both, "[] [[1000 1099] [1150 1199] [2500 2999] [3001 3999]] [[1100 1149] [1200 1999] [2001 2499]]")

	noError(t, overwrite(lastPack))
	wantVerified(t, scanner, dir, rpcOf(t, chain), "[3001] [[1000 1999] [2001 2999]] [[3001 3999]]")
	wantVerified(t, scanner, packsOf(t, chain, 0, 0), host.Options{Packs: []string{dir}}, "[] [[1000 1999] [2001 2999]] [[2000 2000] [3000 3999]]")
	noError(t, os.Remove(filepath.Join(dir, manifestOf(t, dir).Entries[0].Name())))
	for _, place := range []string{dir, serve(t, folderServer(dir))} {
		if v := wantVerified(t, scanner, place, host.Options{}, "[1000 3001] [] []"); !strings.Contains(fmt.Sprint(v.Findings), "missing") {
			t.Error(v.Findings)
		}
	}
}

func TestVerifyOutrunsASlidingWindow(t *testing.T) {
	t.Parallel()
	chain, _ := devnet.Generate(packSpec())
	dir := packsOf(t, chain, 0, 0)
	var pages atomic.Int32
	o := optionsFor(t, &spy{next: &devnet.Server{Chain: chain}, intercept: func(http.ResponseWriter, *http.Request, protocol.GetEventsRequest) bool {
		if pages.Add(1) <= 12 {
			chain.DropBefore(chain.Oldest() + 1)
		}
		return false
	}})
	v, err := newScanner(t, host.EngineNative).VerifyPacks(t.Context(), dir, 0, o)
	if last := len(v.Compared) - 1; err != nil || len(v.Findings) > 0 || last < 0 || v.Compared[last][0] > packFirst+100 || v.Compared[last][1] != packLast {
		t.Errorf("%+v, %v", v, err)
	}
}

func TestVerifyAsksOnlyForItsSample(t *testing.T) {
	t.Parallel()
	chain, _ := devnet.Generate(packSpec())
	files, rpc := folderServer(packsOf(t, chain, 0, 0)), &spy{next: &devnet.Server{Chain: chain}}
	v, err := newScanner(t, host.EngineNative).VerifyPacks(t.Context(), serve(t, files), 20, optionsFor(t, rpc))
	var compared span.Set
	for _, pair := range v.Compared {
		compared = span.Append(compared, span.Span{From: pair[0], To: pair[1]})
	}
	if err != nil || compared.Len() != 20 || len(v.Uncompared)+len(v.Findings) > 0 || len(files.sorted()) != 3 || len(pagesAsked(rpc)) > 40 {
		t.Errorf("%+v, %v, after %v and %v", v, err, files.sorted(), pagesAsked(rpc))
	}
}

func TestVerifyRefusesWhatCannotBeCompared(t *testing.T) {
	t.Parallel()
	scanner := newScanner(t, host.EngineNative)
	chain, _ := devnet.Generate(packSpec())
	dir := packsOf(t, chain, 0, 0)
	fails := func(place string, o host.Options, code host.Code, word string) {
		t.Helper()
		_, err := scanner.VerifyPacks(t.Context(), place, 0, o)
		if wantError(t, err, code, word); strings.Contains(err.Error(), "topsecret") {
			t.Error(err)
		}
	}
	elsewhere := devnet.NewChain(devnet.Config{Passphrase: "another network", Oldest: packFirst, Latest: packLast})
	fails(dir, rpcOf(t, elsewhere), host.ErrWrongNetwork, "another network")
	fails(dir, host.Options{Packs: []string{packsOf(t, elsewhere, 0, 0)}}, host.ErrWrongNetwork, "another network")
	fails(dir, host.Options{Passphrase: "topsecret"}, host.ErrWrongNetwork, "was named")
	fails(dir, host.Options{Contracts: []string{devnet.ContractID("other")}}, host.ErrInvalidArgument, "no packs for contract")
	fails(t.TempDir(), host.Options{}, host.ErrBadData, "manifest.json")
	fails(serve(t, http.NotFoundHandler())+"/topsecret", host.Options{}, host.ErrRefused, "404")
	fails(serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })), host.Options{Timeout: 50 * time.Millisecond}, host.ErrRefused, "brought nothing")
	dayEarly := devnet.NewChain(devnet.Config{Oldest: packFirst, Latest: packLast, CloseTime: func(ledger uint32) time.Time { return chain.CloseTime(ledger).AddDate(0, 0, -1) }})
	dayEarly.Add(slices.Collect(chain.Events(packFirst, packLast))...)
	fails(packsOf(t, dayEarly, 0, 0), rpcOf(t, chain), host.ErrBadData, "close times")
}

func TestRepairBringsBackTheSameFiles(t *testing.T) {
	t.Parallel()
	chain, _ := devnet.Generate(packSpec())
	sound, _, _ := threePacks(t)
	packs, recent := manifestOf(t, sound).Entries, without(chain)
	recent.DropBefore(3500)
	mixed := rpcOf(t, recent)
	mixed.Packs = []string{serve(t, folderServer(packsOf(t, chain, 0, 3600)))}
	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		for _, o := range []host.Options{rpcOf(t, chain), {LakeReader: &devlake.Lake{Chain: chain, LedgersPerBatch: 500}}, {Packs: []string{sound}}, mixed} {
			dir := copyOf(t, sound)
			noError(t, os.Remove(filepath.Join(dir, packs[0].Name())))
			noError(t, overwrite(filepath.Join(dir, packs[2].Name())))
			rebuilt, err := scanner.RepairPacks(t.Context(), dir, o)
			if err != nil || !slices.Equal(rebuilt, []string{packs[0].Name(), packs[2].Name()}) || !maps.Equal(filesIn(t, dir), filesIn(t, sound)) {
				t.Fatalf("rebuilt %v: %v", rebuilt, err)
			}
		}
	})
}

func TestRepairDoesWhatItCanAndForgetsNothing(t *testing.T) {
	t.Parallel()
	scanner := newScanner(t, host.EngineNative)
	chain, _ := devnet.Generate(packSpec())
	dir, lastPack, payments := threePacks(t)
	before, recent := manifestOf(t, dir).Entries, without(chain)
	recent.DropBefore(1500)
	noError(t, os.Remove(filepath.Join(dir, before[0].Name())))
	noError(t, overwrite(lastPack))
	rebuilt, err := scanner.RepairPacks(t.Context(), dir, rpcOf(t, recent))
	wantError(t, err, host.ErrMissingLedgers, "ledgers 1000 to 1499", "(Lake, Packs)")
	_, err = scanner.RepairPacks(t.Context(), dir, rpcOf(t, without(chain, payments[1].Ledger)))
	wantError(t, err, host.ErrBadData, "fewer")
	if !slices.Equal(rebuilt, []string{before[2].Name()}) || !slices.Equal(manifestOf(t, dir).Entries, before) {
		t.Errorf("rebuilt %v, and the packs are %v", rebuilt, manifestOf(t, dir).Entries)
	}

	// A pack that had left a payment out gets it.
	dir = packsOf(t, without(chain, payments[1].Ledger), 0, 0)
	noError(t, os.Remove(filepath.Join(dir, manifestOf(t, dir).Entries[0].Name())))
	o, warnings := rpcOf(t, chain), ""
	o.OnWarning = func(message string) { warnings += message }
	if _, err := scanner.RepairPacks(t.Context(), dir, o); err != nil || !strings.Contains(warnings, "new name") {
		t.Error(err, warnings)
	}
	runScan(t, scanner, fromPacks(dir)).wantPacked(t, payments)
}

func TestRepairRebuildsALostManifest(t *testing.T) {
	t.Parallel()
	scanner := newScanner(t, host.EngineNative)
	chain, payments := devnet.Generate(packSpec())
	sound := packsOf(t, chain, 0, 1999)
	noError(t, host.MergePacks(t.Context(), sound, packsOf(t, chain, 0, 0))) // the replaced pack is still there
	spoilt := func(manifest string) string {
		dir := copyOf(t, sound)
		noError(t, os.Remove(filepath.Join(dir, packformat.ManifestName)))
		if manifest != "" {
			noError(t, os.WriteFile(filepath.Join(dir, packformat.ManifestName), []byte(manifest), 0o644))
		}
		return dir
	}
	for manifest, o := range map[string]host.Options{"": optionsFor(t, &devnet.Server{Chain: chain}), "{": {Packs: []string{sound}}} {
		dir := spoilt(manifest)
		_, err := scanner.RepairPacks(t.Context(), dir, o)
		noError(t, err)
		scan := fromPacks(dir)
		scan.FromTime = chain.CloseTime(packFirst)
		runScan(t, scanner, scan).wantPacked(t, payments)
	}
	wrong := rpcOf(t, chain)
	wrong.Contracts = []string{devnet.ContractID("other")}
	for _, c := range []struct {
		manifest string
		o        host.Options
		code     host.Code
		word     string
	}{
		{"", rpcOf(t, chain), host.ErrInvalidArgument, "(Contracts)"},
		{"", wrong, host.ErrBadData, "fewer"},
		{`{"version":2}`, host.Options{Packs: []string{sound}}, host.ErrBadData, "newer"},
	} {
		dir := spoilt(c.manifest)
		before := filesIn(t, dir)
		_, err := scanner.RepairPacks(t.Context(), dir, c.o)
		if wantError(t, err, c.code, c.word); !maps.Equal(filesIn(t, dir), before) {
			t.Errorf("%s: the folder was changed", c.word)
		}
	}
}
