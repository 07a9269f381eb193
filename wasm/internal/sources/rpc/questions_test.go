package rpc

import (
	"slices"
	"strings"
	"testing"

	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

var unknownMethod = refuses(noSuchMethod, "method not found")

func described(t *testing.T) *script {
	s := newScript(t)
	s.ask(source.Window, 0).asks("getHealth").gets(result(usualWindow)).yields("ok")
	return s
}

func TestTheNetworkIsAskedForOnlyIfItIsNeeded(t *testing.T) {
	for needed, want := range map[bool][]source.Question{false: {{Topic: source.Window}}, true: {{Topic: source.Window}, {Topic: source.Network}}} {
		if s := New(&source.Env{NeedsNetwork: needed}); !slices.Equal(s.Introduction(), want) {
			t.Errorf("needed %t: asks %v, with %+v", needed, s.Introduction(), s.Facts())
		}
	}
}

func TestANodeDescribesItself(t *testing.T) {
	s := newScript(t)
	s.ask(source.Window, 0).gets(result(window(0, 5))).yields("retry: it gives no window of ledgers")
	s.ask(source.Window, 0).gets(result(window(6, 5))).yields("retry: it gives no window of ledgers")
	s.ask(source.Window, 0).getsBody(fetch.Ending{}, "<html>").yields("retry: the reply is HTML, not JSON")
	s.ask(source.Window, 0).getsBody(fetch.Ending{}, strings.Repeat(" ", 4<<20+1)).yields("oversized: a reply is larger than 4 MiB")
	s.ask(source.Window, 0).gets(result(usualWindow + `,"latestLedgerCloseTime":"77"`)).yields("ok")
	s.ask(source.Window, 0).gets(result(usualWindow)).yields("ok") // the time stays known
	s.ask(source.Network, 0).asks("getNetwork").gets(result("")).yields("retry: it names no network")
	s.ask(source.Network, 0).gets(refuses(internalError, "oops")).yields("retry: error -32603")
	s.ask(source.Network, 0).gets(result(`"passphrase":"net"`)).yields("ok")
	if f := s.Facts(); !f.Described || f.Oldest.Ledger != oldest || f.Latest != (event.Mark{Ledger: latest, Time: 77}) || f.Network != "net" || f.Nameless || !f.UpToDate {
		t.Errorf("the facts are %+v", f)
	}
}

func TestAnArchiveGivesItsWindowByRefusingLedger1(t *testing.T) {
	s := newScript(t)
	got := s.ask(source.Window, 0).asks("getHealth").gets(unknownMethod).yields("again: error -32601")
	if !slices.Equal(got.Next, []source.Question{{Topic: source.Network}}) {
		t.Errorf("it must go on to check the network, but asks %v", got.Next)
	}
	s.ask(source.Network, 0).gets(unknownMethod).yields("ok")
	s.ask(source.Window, 0).asks("1-1 limit 1").gets(outside(500, 800)).yields("ok")
	s.ask(source.Window, 0).asks("800-800 limit 1").gets(events("", "800").with(usualWindow, window(500, 801))).yields("ok")
	if s.wantWindow(500, 801); !s.facts.Described || !s.facts.Nameless || s.facts.UpToDate {
		t.Errorf("the facts are %+v", s.facts)
	}
}

func TestAnArchiveThatRefusesInItsOwnWordsIsAskedForItsTip(t *testing.T) {
	s := newScript(t)
	s.ask(source.Window, 0).gets(unknownMethod).yields("again: error -32601")
	s.ask(source.Window, 0).asks("1-1 limit 1").gets(refuses(-32029, "slow down")).yields("retry, rate limited: error -32029")
	s.ask(source.Window, 0).asks("1-1 limit 1").gets(refuses(invalidParams, "too early")).yields("again: error -32602")
	s.ask(source.Window, 0).asks("getLatestLedger").gets(result("")).yields("retry: it gives no ledger")
	// The ledger that follows is too large to read.
	s.ask(source.Window, 0).asks("getLatestLedger").gets(result(`"sequence":90000,"metadataXdr":"` + strings.Repeat("A", 5<<20) + `"`)).yields("again: ")
	s.ask(source.Window, 0).asks("90000-90000 limit 1").gets(events("", "90000")).yields("ok")
	s.wantWindow(oldest, latest)
	s.ask(source.Window, 0).asks("90000-90000 limit 1").gets(refuses(internalError, "oops")).yields("retry: error -32603")

	s.read(oldest-5, oldest+99).gets(refuses(invalidParams, "too early")).yields("missed: ledger 995 is no longer retained")
	if next := s.read(oldest, oldest+99).gets(refuses(invalidParams, "too early")).yields("narrow: error -32602").Next; len(next) != 1 {
		t.Errorf("a window that may have moved raises %v", next)
	}
}

func TestAnUnhealthyNodeThatRefusesInItsOwnWordsIsAskedForItsTip(t *testing.T) {
	s := newScript(t)
	s.ask(source.Window, 0).gets(refuses(internalError, "latency is too high")).yields("again: error -32603")
	s.ask(source.Window, 0).gets(refuses(invalidRequest, "too early")).yields("again: error -32600")
	s.ask(source.Window, 0).asks("getLatestLedger")
}

func TestAProbeNarrowsUnderACapOnTheSpan(t *testing.T) {
	s := described(t)
	s.ask(source.CloseTime, 2000).asks("from 2000 limit 1").gets(refuses(invalidRequest, "over your plan")).yields("narrow: error -32600")
	s.ask(source.CloseTime, 2000).asks("2000-4499 limit 1")
}

func TestMissingAnnouncersAreNamed(t *testing.T) {
	s := described(t)
	contract := s.env.Contracts[0]
	key, _ := xdr.MarshalBase64(xdr.LedgerKey{Type: xdr.LedgerEntryTypeContractData, ContractData: &xdr.LedgerKeyContractData{
		Contract: xdr.ScAddress{Type: xdr.ScAddressTypeScAddressTypeContract, ContractId: (*xdr.ContractId)(strkey.MustDecode(strkey.VersionByteContract, contract))},
		Key:      xdr.ScVal{Type: xdr.ScValTypeScvLedgerKeyContractInstance}, Durability: xdr.ContractDataDurabilityPersistent,
	}})
	for entries, want := range map[string][]string{`[{"key":"` + key + `","xdr":"AAAA"}]`: nil, "[]": {contract}, "null": {contract}} {
		if got := s.ask(source.Announcers, 0).gets(result(`"entries":` + entries + `,"latestLedger":9`)).yields("ok").Missing; !slices.Equal(got, want) {
			t.Errorf("%s gives %v", entries, got)
		}
	}
	if got := s.ask(source.Announcers, 0).gets(unknownMethod).outcome; got.Trouble.Cure != source.Moot {
		t.Errorf("a node that cannot say gives %+v", got)
	}
}

func TestAServerWithNoneOfTheMethodsIsRefused(t *testing.T) {
	s := newScript(t)
	s.ask(source.Window, 0).asks("getHealth").gets(unknownMethod).yields("again: error -32601")
	s.ask(source.Window, 0).asks("1-1 limit 1").gets(unknownMethod).yields("refuse: error -32601")
}

func TestAnUnhealthyNodeIsUsedWithAWarning(t *testing.T) {
	for said, failures := range map[string]int{"latency (2m0s) since last known ledger closed is too high": 0, "oops": 2} {
		s := newScript(t)
		for ; s.try.Failures < failures; s.try.Failures++ {
			s.ask(source.Window, 0).gets(refuses(internalError, said)).yields("retry: error -32603")
		}
		w := s.ask(source.Window, 0).gets(refuses(internalError, said)).yields("again: error -32603").Warning
		s.ask(source.Window, 0).asks("1-1 limit 1").gets(outside(oldest, latest)).yields("ok")
		if w == nil || w.Code != fault.SourceUnhealthy || w.Said != said || s.facts.UpToDate || !s.facts.Described {
			t.Errorf("warned %+v, with %+v", w, s.facts)
		}
	}
}

func TestCloseTimes(t *testing.T) {
	s := described(t)
	got := s.ask(source.CloseTime, 2000).asks("from 2000 limit 1").gets(events("2003.1", "2003.1")).yields("ok")
	if !slices.Equal(got.Times, []event.Mark{{Ledger: 2003, Time: closedAt}}) || got.Searched != 2003 {
		t.Errorf("an event gives %+v", got)
	}
	if got = s.ask(source.CloseTime, 2000).gets(events("", "11999")).yields("ok"); len(got.Times) != 0 || got.Searched != 11999 {
		t.Errorf("no event gives %+v", got)
	}
	s.ask(source.CloseTime, 2000).gets(events("", "1999")).yields("retry: the cursor did not advance")
	s.ask(source.CloseTime, 2000).gets(events("1999.1", "1999.1")).yields("retry: it holds an event from before the start")
	s.ask(source.CloseTime, 1).asks("from 1000 limit 1").gets(outside(1002, latest)).yields("missed: ledger 1000 is no longer retained")
	s.try.Misses = 3
	s.ask(source.CloseTime, 1).asks("from 1009 limit 1")
}

func TestHoldsFadeAtBothEndsOfTheWindow(t *testing.T) {
	s, from := described(t), uint32(1)
	for _, band := range []struct {
		hold source.Hold
		to   uint32
	}{
		{source.Lacked, 991}, {source.JustDropped, 999}, {source.Slipping, 1031}, {source.Held, 90000},
		{source.Lagging, 90005}, {source.Unclosed, 90013}, {source.Lacked, eventid.MaxLedger},
	} {
		for _, ledger := range []uint32{from, band.to} {
			if hold, same := s.Holds(ledger, source.Horizon{Tip: 90005}); hold != band.hold || same != (span.Span{From: from, To: band.to}) {
				t.Errorf("ledger %d: hold %d for %v, want %+v", ledger, hold, same, band)
			}
		}
		from = band.to + 1
	}
	s.ask(source.Window, 0).gets(result(window(1, 5))).yields("ok")
	if hold, same := s.Holds(1, source.Horizon{}); hold != source.Slipping || same != (span.Span{From: 1, To: 5}) {
		t.Errorf("on a new chain: hold %d for %v", hold, same)
	}
}
