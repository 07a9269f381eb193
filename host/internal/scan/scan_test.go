package scan_test

import (
	"errors"
	"net/http/httptest"
	"testing"

	"github.com/stealthscan/stealthscan/host/internal/driver"
	"github.com/stealthscan/stealthscan/host/internal/engine"
	"github.com/stealthscan/stealthscan/host/internal/fault"
	"github.com/stealthscan/stealthscan/host/internal/progress"
	"github.com/stealthscan/stealthscan/host/internal/scan"
	"github.com/stealthscan/stealthscan/host/internal/source"
	"github.com/stealthscan/stealthscan/host/internal/task"
	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/remedy"
)

const announcements = 30

// fetch runs a scan in driver.ModeFetch against a small chain. Zero starts it at the chain's oldest ledger.
func fetch(t *testing.T, fromLedger uint32, handler scan.Handler) error {
	chain, _ := devnet.Generate(devnet.Spec{Announcements: announcements})
	server := httptest.NewServer(&devnet.Server{Chain: chain})
	defer server.Close()
	runner := task.NewRunner(engine.Native{}, 1)
	defer runner.Close()

	settings := driver.Settings{Mode: driver.ModeFetch, FromLedger: fromLedger}
	s, err := scan.New(settings, source.Options{Contracts: []string{devnet.Contract}, RPC: []string{server.URL}})
	if err != nil {
		t.Fatal(err)
	}
	return s.Run(t.Context(), runner, handler)
}

func TestAHandlerGetsEveryItemAndTheLastReport(t *testing.T) {
	items := 0
	var last progress.Report
	err := fetch(t, 0, scan.Handler{
		Item: func([]byte) error {
			items++
			return nil
		},
		Progress: func(report progress.Report) { last = report },
	})
	if err != nil {
		t.Fatal(err)
	}
	if items != announcements || last.Announcements != announcements {
		t.Errorf("got %d items and a count of %d, want %d", items, last.Announcements, announcements)
	}
}

func TestAHandlersErrorEndsTheScan(t *testing.T) {
	enough := errors.New("enough")
	err := fetch(t, 0, scan.Handler{Item: func([]byte) error { return enough }})
	if !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
}

func TestAFailureKeepsItsRemedyAsACode(t *testing.T) {
	err := fetch(t, 2, scan.Handler{Item: func([]byte) error { return nil }})
	failure, ok := errors.AsType[*fault.Error](err)
	if !ok || failure.Remedy != remedy.AddHistory {
		t.Errorf("got %#v", err)
	}
}
