package index

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/packdir"
	"github.com/stealthscan/stealthscan/host/internal/source"
	"github.com/stealthscan/stealthscan/host/internal/task"
	"github.com/stealthscan/stealthscan/internal/devlake"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
)

func sourcesOf(t *testing.T, options source.Options) *Sources {
	runner := task.NewRunner(engine.Native{}, 1)
	t.Cleanup(func() { _ = runner.Close() })
	options.Contracts = []string{devnet.Contract}
	return &Sources{Runner: runner, Options: options, Warning: func(*fault.Error) {}}
}

func rpcAt(t *testing.T, handler http.Handler) source.Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return source.Options{RPC: []string{server.URL}}
}

func chainOf(oldest, latest uint32) *devnet.Chain {
	chain, _ := devnet.Generate(devnet.Spec{Config: devnet.Config{Oldest: oldest, Latest: latest}, Announcements: 40})
	return chain
}

// emptyPacks returns a folder that covers some ledgers, which have no announcement.
func emptyPacks(t *testing.T, covered ...span.Span) string {
	dir := t.TempDir()
	folder, err := packdir.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	folder.Network = devnet.Passphrase
	folder.Contracts = []string{devnet.Contract}
	for _, ledgers := range covered {
		err = errors.Join(err, folder.Put(ledgers, nil))
	}
	if err := errors.Join(err, folder.Commit()); err != nil {
		t.Fatal(err)
	}
	return dir
}

// spoiltLake returns a lake of ledgers 1000 to 1199. The object from 1050 is missing, and the one from 1100 is damaged.
func spoiltLake(t *testing.T) source.Options {
	lake := &devlake.Lake{Chain: chainOf(1000, 1199), LedgersPerBatch: 10}
	root := t.TempDir()
	err := errors.Join(
		lake.WriteFolder(root),
		os.Remove(filepath.Join(root, lake.Key(1050))),
		os.WriteFile(filepath.Join(root, lake.Key(1100)), []byte("no object"), 0o644),
	)
	if err != nil {
		t.Fatal(err)
	}
	return source.Options{Lake: root}
}

// excerptOf lists what an excerpt delivers, with neighbours of one kind joined.
func excerptOf(t *testing.T, options source.Options, wanted span.Set) string {
	var kinds []string
	var spans []span.Span
	note := func(kind string, ledgers span.Span) {
		if last := len(kinds) - 1; last >= 0 && kinds[last] == kind && spans[last].To+1 == ledgers.From {
			spans[last].To = ledgers.To
			return
		}
		kinds = append(kinds, kind)
		spans = append(spans, ledgers)
	}
	take := func(part Part) error {
		if len(packdir.RowsIn(part.Rows, part.Ledgers)) != len(part.Rows) {
			t.Errorf("the page of %s has rows of other ledgers", part.Ledgers)
		}
		note("page", part.Ledgers)
		return nil
	}
	skip := func(gap *fault.Error) { note(string(gap.Code), span.Span{From: gap.MissingFrom, To: gap.MissingTo}) }
	if err := sourcesOf(t, options).excerpt(t.Context(), wanted, take, skip); err != nil {
		t.Fatal(err)
	}
	for i, ledgers := range spans {
		kinds[i] += fmt.Sprintf(" %d-%d", ledgers.From, ledgers.To)
	}
	return strings.Join(kinds, ", ")
}

func TestASurveyAndAnExcerptAccountForEveryLedger(t *testing.T) {
	t.Parallel()
	wanted := span.Set{{From: 900, To: 1004}, {From: 1045, To: 1052}, {From: 1055, To: 1115}, {From: 1190, To: 1300}, {From: 1400, To: 1400}}
	for name, c := range map[string]struct {
		options       source.Options
		held, excerpt string
	}{
		"rpc": {
			rpcAt(t, &devnet.Server{Chain: chainOf(1050, 1199)}),
			"[[1050 1052] [1055 1115] [1190 1199]]",
			"not_retained 900-1004, not_retained 1045-1049, page 1050-1052, page 1055-1115, page 1190-1199, missing_ledgers 1200-1300, missing_ledgers 1400-1400",
		},
		"lake": {
			spoiltLake(t),
			"[[1000 1004] [1045 1052] [1055 1115] [1190 1199]]",
			"missing_ledgers 900-999, page 1000-1004, page 1045-1049, missing_ledgers 1050-1052, missing_ledgers 1055-1059, page 1060-1099, " +
				"bad_data 1100-1109, page 1110-1115, page 1190-1199, missing_ledgers 1200-1300, missing_ledgers 1400-1400",
		},
		"packs": {
			source.Options{Packs: []string{emptyPacks(t, span.Span{From: 1000, To: 1059}, span.Span{From: 1100, To: 1199})}},
			"[[1000 1004] [1045 1052] [1055 1059] [1100 1115] [1190 1199]]",
			"missing_ledgers 900-999, page 1000-1004, page 1045-1052, page 1055-1059, missing_ledgers 1060-1099, page 1100-1115, " +
				"page 1190-1199, missing_ledgers 1200-1300, missing_ledgers 1400-1400",
		},
		"packs of no ledger": {
			source.Options{Packs: []string{emptyPacks(t)}},
			"[]",
			"missing_ledgers 900-1004, missing_ledgers 1045-1052, missing_ledgers 1055-1115, missing_ledgers 1190-1300, missing_ledgers 1400-1400",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			held, err := sourcesOf(t, c.options).Holds(t.Context(), wanted)
			if got := fmt.Sprint(held.Pairs()); err != nil || got != c.held {
				t.Errorf("the survey gives %s, %v", got, err)
			}
			if got := excerptOf(t, c.options, wanted); got != c.excerpt {
				t.Errorf("the excerpt gives %s", got)
			}
		})
	}
}

func TestASurveyGivesTheManifestAndNeedsNoContract(t *testing.T) {
	t.Parallel()
	dir := emptyPacks(t, span.Span{From: 5, To: 9})
	sources := sourcesOf(t, source.Options{Packs: []string{dir}})
	sources.Options.Contracts = nil
	found, err := sources.survey(t.Context(), nil, nil)
	want, _ := os.ReadFile(filepath.Join(dir, packformat.ManifestName))
	if err != nil || string(found.Manifest) != string(want) {
		t.Errorf("the survey gives %q, %v", found.Manifest, err)
	}
}

func TestASourceThatFailsIsNoGap(t *testing.T) {
	t.Parallel()
	wanted := span.Set{{From: 1000, To: 1099}}
	for status, code := range map[int]fault.Code{http.StatusUnauthorized: fault.Refused, http.StatusBadGateway: fault.Stalled} {
		options := rpcAt(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		if code == fault.Stalled {
			options.Timeout = 200 * time.Millisecond
		}
		sources := sourcesOf(t, options)
		_, surveyErr := sources.Holds(t.Context(), wanted)
		excerptErr := sources.excerpt(t.Context(), wanted, nil, func(gap *fault.Error) { t.Errorf("HTTP %d gives the gap %v", status, gap) })
		for _, err := range []error{surveyErr, excerptErr} {
			if failure, ok := errors.AsType[*fault.Error](err); !ok || failure.Code != code {
				t.Errorf("HTTP %d gives %#v", status, err)
			}
		}
	}
}
