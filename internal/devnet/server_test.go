package devnet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"
	"github.com/stellar/go-stellar-sdk/xdr"
)

func post(handler http.Handler, text string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(text)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	handler.ServeHTTP(reply, request)
	return reply
}

func call[Result any](server *Server, method, params string) (Result, rpcError) {
	var reply struct {
		Result Result
		Error  rpcError
	}
	must(0, json.Unmarshal(post(server, fmt.Sprintf(`{"id":1,"method":%q,"params":{%s}}`, method, params)).Body.Bytes(), &reply))
	return reply.Result, reply.Error
}

func getPage(server *Server, params string) (protocol.GetEventsResponse, rpcError) {
	return call[protocol.GetEventsResponse](server, "getEvents", params)
}

// chainOfTen has one event in each of the ledgers from 10 to 19.
func chainOfTen() *Chain {
	chain, _ := Generate(Spec{Config: Config{Oldest: 10}, Ledgers: 10, Announcements: 10})
	return chain
}

func TestDelaysHoldBackOneMethod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &Server{Chain: chainOfTen(), Latency: time.Second, Delays: map[string]time.Duration{"getEvents": 7 * time.Second}}
		for request, want := range map[string]time.Duration{
			`{"method":"getHealth"}`:                          time.Second,
			`{"method":"getEvents"}`:                          8 * time.Second,
			`[{"method":"getEvents"},{"method":"getHealth"}]`: 8 * time.Second,
		} {
			start := time.Now()
			post(server, request)
			if took := time.Since(start); took != want {
				t.Errorf("%s took %v, want %v", request, took, want)
			}
		}
	})
}

func TestAnArchiveAnswersTwoMethods(t *testing.T) {
	params := fmt.Sprintf(`"startLedger":10,"keys":[%q]`, instanceKey(Contract))
	for _, method := range []string{"getEvents", "getHealth", "getLatestLedger", "getNetwork", "getLedgerEntries"} {
		if _, failure := call[any](&Server{Chain: chainOfTen()}, method, params); failure.Code != 0 {
			t.Errorf("a full node answered %s with %v", method, failure)
		}
		want := map[string]int{"getHealth": -32601, "getNetwork": -32601, "getLedgerEntries": -32601}[method]
		if _, failure := call[any](&Server{Chain: chainOfTen(), Archive: true}, method, params); failure.Code != want {
			t.Errorf("an archive answered %s with %v, want code %d", method, failure, want)
		}
	}
}

func TestLatestLedgerCarriesAWholeLedger(t *testing.T) {
	server := &Server{Chain: chainOfTen(), Lag: 2, LedgerPadding: 1 << 20}
	got, _ := call[protocol.GetLatestLedgerResponse](server, "getLatestLedger", "")
	if got.Sequence != 17 || got.LedgerCloseTime != server.Chain.CloseTime(17).Unix() || len(got.LedgerMetadata) < 1<<20 {
		t.Errorf("ledger %d closed at %d, and has %d bytes", got.Sequence, got.LedgerCloseTime, len(got.LedgerMetadata))
	}
	var header xdr.LedgerHeader
	var ledger xdr.LedgerCloseMeta
	must(0, xdr.SafeUnmarshalBase64(got.LedgerHeader, &header))
	must(0, xdr.SafeUnmarshalBase64(got.LedgerMetadata, &ledger))
	if header.LedgerSeq != 17 || ledger.LedgerSequence() != 17 || ledger.LedgerHash().HexString() != got.Hash {
		t.Errorf("the XDR is of ledgers %d and %d, with hash %s", header.LedgerSeq, ledger.LedgerSequence(), ledger.LedgerHash().HexString())
	}
}

func TestMaxSpan(t *testing.T) {
	server := &Server{Chain: chainOfTen(), MaxSpan: 3}
	for _, params := range []string{`"startLedger":10,"endLedger":14`, `"startLedger":16`} {
		if _, failure := getPage(server, params); failure.Code != -32600 || strings.Contains(failure.Message, "ledger range") {
			t.Errorf("%s gave %v", params, failure)
		}
	}
	for params, last := range map[string]uint32{
		`"startLedger":10,"endLedger":13`: 12,
		`"startLedger":17`:                19,
		`"pagination":{"cursor":"` + Position{Ledger: 12}.ID() + `"}`: 14,
	} {
		if page, failure := getPage(server, params); len(page.Events) != 3 || page.Cursor != endOfLedger(last).ID() {
			t.Errorf("%s gave %d events up to %s, and %v", params, len(page.Events), page.Cursor, failure)
		}
	}
}

func TestTrimRaces(t *testing.T) {
	server := &Server{Chain: chainOfTen(), TrimRaces: 2}
	for _, step := range []struct {
		what, params       string
		oldest, firstEvent uint32
	}{
		{"a later page", `"startLedger":11`, 10, 11},
		{"a probe", `"startLedger":10,"pagination":{"limit":1}`, 10, 10},
		{"the first race", `"startLedger":10`, 10, 11},
		{"the second race", `"startLedger":11`, 11, 12},
		{"a page after the races", `"startLedger":12`, 12, 12},
	} {
		page, failure := getPage(server, step.params)
		if len(page.Events) == 0 || page.OldestLedger != step.oldest || uint32(page.Events[0].Ledger) != step.firstEvent {
			t.Fatalf("%s gave %+v, %v", step.what, page, failure)
		}
	}
	if _, failure := getPage(server, `"startLedger":11`); !strings.HasSuffix(failure.Message, "range: 12 - 19") {
		t.Errorf("a dropped ledger gave %v", failure)
	}
	health, _ := call[protocol.GetHealthResponse](server, "getHealth", "")
	if health.OldestLedger != 12 || server.Trimmed() != 2 || server.Chain.Oldest() != 10 {
		t.Errorf("after %d trims the node starts at %d, and the chain at %d", server.Trimmed(), health.OldestLedger, server.Chain.Oldest())
	}
}
