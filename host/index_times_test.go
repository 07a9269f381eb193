package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/wire"
)

const falseTip = packLast + 50

// lyingProxy names falseTip in one of the replies that name a tip, and leaves that tip's close time as it is.
type lyingProxy struct {
	next http.Handler
	// liesIn is the number of that reply, counted from 1 as replies does.
	liesIn  int32
	replies atomic.Int32
}

var tipField = regexp.MustCompile(`"(latestLedger|sequence)":\s*\d+`)

func (p *lyingProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Header.Del("Accept-Encoding")
	reply := httptest.NewRecorder()
	p.next.ServeHTTP(reply, r)
	body := reply.Body.Bytes()
	if tipField.Match(body) && p.replies.Add(1) == p.liesIn {
		body = tipField.ReplaceAll(body, fmt.Appendf(nil, `"$1":%d`, falseTip))
	}
	w.WriteHeader(reply.Code)
	_, _ = w.Write(body)
}

// publishedTimes returns the close times in a manifest's text, including any that readers drop.
func publishedTimes(t *testing.T, dir string) [][2]int64 {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, packformat.ManifestName))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	noError(t, err)
	var manifest struct{ Times [][2]int64 }
	noError(t, json.Unmarshal(text, &manifest))
	return manifest.Times
}

func wantTrueTimes(t *testing.T, dir string, chain *devnet.Chain) {
	t.Helper()
	for _, pair := range publishedTimes(t, dir) {
		if ledger := uint32(pair[0]); ledger > chain.Latest() || pair[1] != chain.CloseTime(ledger).Unix() {
			t.Errorf("the manifest has the false close time %v", pair)
		}
	}
}

// publishTime adds a close time to the end of a manifest's, and gives the manifest the right checksum.
func publishTime(t *testing.T, dir string, mark wire.Mark) {
	t.Helper()
	manifest := manifestOf(t, dir)
	manifest.Times = append(manifest.Times, mark)
	path := filepath.Join(dir, packformat.ManifestName)
	text, err := os.ReadFile(path)
	noError(t, err)
	var fields map[string]any
	noError(t, json.Unmarshal(text, &fields))
	fields["times"] = append(publishedTimes(t, dir), [2]int64{int64(mark.Ledger), mark.Time})
	fields["checksum"] = packformat.ChecksumText(xxhash.Sum64(manifest.Checksummed()))
	text, err = json.Marshal(fields)
	noError(t, err)
	noError(t, os.WriteFile(path, text, 0o644))
}

// followUntil indexes with Follow until isDone, which is asked at each report of progress.
func followUntil(t *testing.T, dir string, o host.Options, isDone func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	o.Follow = true
	o.OnProgress = func(host.Progress) {
		if isDone() {
			cancel()
		}
	}
	if err := newScanner(t, host.EngineNative).Index(ctx, dir, o); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestIndexPublishesNoTimeOfAFalseTip(t *testing.T) {
	t.Parallel()
	for liesIn := int32(1); liesIn <= 5; liesIn++ {
		t.Run(fmt.Sprint("reply ", liesIn), func(t *testing.T) {
			t.Parallel()
			chain, payments := devnet.Generate(packSpec())
			proxy := &lyingProxy{next: &devnet.Server{Chain: chain}, liesIn: liesIn}
			dir := t.TempDir()
			followUntil(t, dir, optionsFor(t, proxy), func() bool {
				wantTrueTimes(t, dir, chain)
				end := manifestOf(t, dir).End()
				// New ledgers make the index write again after it has heard the lie.
				if end == chain.Latest() && end < packLast+3 {
					chain.Advance(1)
				}
				return end == packLast+3
			})
			if proxy.replies.Load() < liesIn {
				t.Error("the proxy never lied")
			}
			wantTrueTimes(t, dir, chain)
			runScan(t, newScanner(t, host.EngineNative), fromPacks(dir)).wantPacked(t, payments)
		})
	}
}

func TestAFolderWithTheTimeOfAFalseTipRecovers(t *testing.T) {
	t.Parallel()
	g := devnet.NewGenerator(packSpec())
	chain := g.Chain
	dir := packsOf(t, chain, 0, 0)
	falseTime := wire.Mark{Ledger: falseTip, Time: chain.CloseTime(packLast).Unix()}
	publishTime(t, dir, falseTime)
	// The chain stays short of the false tip, and goes on for longer than close times may run backwards.
	for range 30 {
		g.CloseLedger(1, 1)
	}

	eachEngine(t, func(t *testing.T, scanner *host.Scanner) {
		o := optionsFor(t, &devnet.Server{Chain: chain})
		o.Packs = []string{serve(t, folderServer(dir))}
		if out := runScan(t, scanner, o); out.err != nil || len(out.matches) != len(g.Payments) {
			t.Errorf("a scan finds %d of %d payments, and ends with %v", len(out.matches), len(g.Payments), out.err)
		}
		o.FromTime = chain.CloseTime(packLast + 5)
		want := between(g.Payments, packLast+5, chain.Latest())
		if out := runScan(t, scanner, o); out.err != nil || len(out.matches) < len(want) {
			t.Errorf("a scan from a date finds %d of %d payments, and ends with %v", len(out.matches), len(want), out.err)
		}
		wantVerified(t, scanner, dir, rpcOf(t, chain), "[] [[1000 3999]] []")
	})

	if !slices.Contains(publishedTimes(t, dir), [2]int64{falseTip, falseTime.Time}) {
		t.Fatal("the folder has no false time")
	}
	followUntil(t, dir, optionsFor(t, &devnet.Server{Chain: chain}), func() bool { return manifestOf(t, dir).End() == chain.Latest() })
	wantTrueTimes(t, dir, chain)
	runScan(t, newScanner(t, host.EngineNative), fromPacks(dir)).wantPacked(t, g.Payments)
}
