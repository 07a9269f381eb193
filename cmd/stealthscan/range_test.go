package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestFromEarliestTakesPacksAndRPC(t *testing.T) {
	w, packs := newWorld(t), t.TempDir()
	oldest, retainedFrom := w.Chain.Oldest(), w.Chain.Oldest()+50_000
	stealthscan("index", "--engine", "native", "--contract", devnet.Contract, "--rpc", w.url, "--out", packs, "--from", "earliest", "--to", fmt.Sprint(retainedFrom)).
		expect(t, exit.OK, fmt.Sprintf("Indexed ledgers %d to", oldest))
	w.Chain.DropBefore(retainedFrom)
	stealthscan(w.scan("--packs", packs, "--from", "2020-01-01")...).expect(t, exit.Failed, fmt.Sprint("any source has is ", oldest), "(--from earliest)").
		without(t, "FromEarliest")
	out := stealthscan(w.scan("--packs", packs, "--from", " Earliest")...).expect(t, exit.OK, fmt.Sprintf("ledgers %d to %d", oldest, w.Chain.Latest()))
	if found := parseMatches(t, out.stdout); len(found) != len(w.Payments) {
		t.Errorf("found %d payments of %d", len(found), len(w.Payments))
	}
}

func TestAStateFileMayBeginPastTheTip(t *testing.T) {
	w := newWorld(t)
	justNow := w.Chain.CloseTime(w.Chain.Latest()).Add(3 * time.Second).Format(time.RFC3339)
	command := w.scan("--from", justNow, "--state", w.state)
	stealthscan(command...).expect(t, exit.OK, "Nothing to scan yet").found(t, nil)
	if readFile(w.state) == "" {
		t.Error("no checkpoint was saved")
	}
	paid := w.CloseLedger(5, 2)
	stealthscan(command...).expect(t, exit.OK).found(t, paid)
}

func TestTheSummarySaysWhenTheLastLedgerClosed(t *testing.T) {
	w := newWorld(t)
	closed := fmt.Sprintf("Ledger %d closed at %s", w.Chain.Latest(), w.Chain.CloseTime(w.Chain.Latest()).Format(time.RFC3339))
	stealthscan(w.scan("--state", w.state)...).expect(t, exit.OK, "Found", closed)
	stealthscan(w.scan("--state", w.state, "--stats")...).expect(t, exit.OK, "Nothing new", closed, "resumed after  120,960 ledgers")
}

func TestAnEndDateBeforeTheStartLedgerIsBadInput(t *testing.T) {
	w := newWorld(t)
	stealthscan(w.scan("--from", "1100000", "--to", "2026-01-02")...).expect(t, exit.BadInput, "starts at ledger 1100000, after its end")
}
