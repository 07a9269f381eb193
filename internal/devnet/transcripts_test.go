package devnet

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"

	"github.com/stealthscan/stealthscan/internal/shareddata"
)

type recordedEvent struct {
	ID                       protocol.Cursor
	ContractID, TxHash       string
	InSuccessfulContractCall bool
	Topic                    [][]byte
	Value                    []byte
}

func recordedChain(t *testing.T) *Chain {
	var file struct {
		Passphrase                                  string
		OldestLedger, LatestLedger, RetentionWindow uint32
		Events                                      []recordedEvent
		AfterAdvance                                struct{ Events []recordedEvent }
	}
	shareddata.JSON(t, "rpc-chain.json", &file)
	chain := NewChain(Config{Passphrase: file.Passphrase, Oldest: file.OldestLedger, Latest: file.LatestLedger, Retention: file.RetentionWindow})
	for _, e := range append(file.AfterAdvance.Events, file.Events...) {
		chain.Add(Event{
			Position: Position{e.ID.Ledger, e.ID.Tx, e.ID.Op, e.ID.Event}, Contract: e.ContractID,
			Hash: [32]byte(must(hex.DecodeString(e.TxHash))), Topics: e.Topic, Value: e.Value, Unsuccessful: !e.InSuccessfulContractCall,
		})
	}
	return chain
}

func TestReplaysTheRealServerByteForByte(t *testing.T) {
	var exchanges []struct {
		Name, Setup, ContentType, Response string
		Request                            json.RawMessage
		Status                             int
		ResponseHeaders                    map[string]string
		HTTP                               struct {
			Method  string
			Headers map[string]string
		}
	}
	shareddata.JSON(t, "rpc-transcripts.json", &exchanges)
	replayed := 0
	for _, exchange := range exchanges {
		server, request := &Server{Chain: recordedChain(t)}, []byte(exchange.Request)
		var raw string
		if json.Unmarshal(request, &raw) == nil {
			request = []byte(raw)
		}
		switch {
		case exchange.Name == "getLatestLedger":
			continue
		case exchange.Setup == "":
		case strings.HasPrefix(exchange.Setup, "three more ledgers"):
			server.Chain.Advance(3)
		case strings.HasSuffix(exchange.Setup, "-max-events-limit 200"):
			server.PageLimit = 200
		case exchange.Name == "body-524288":
			request = append(request, bytes.Repeat([]byte(" "), 524288-len(request))...)
		case exchange.Name == "body-524289":
			request = append(request, bytes.Repeat([]byte(" "), 524289-len(request))...)
		default:
			continue // An overloaded server: Faulty plays those.
		}
		replayed++
		t.Run(exchange.Name, func(t *testing.T) {
			listening := httptest.NewServer(server)
			defer listening.Close()
			r := must(http.NewRequest(cmp.Or(exchange.HTTP.Method, http.MethodPost), listening.URL, bytes.NewReader(request)))
			r.Header.Set("Content-Type", "application/json")
			for name, value := range exchange.HTTP.Headers {
				r.Header.Set(name, value)
			}
			reply, err := listening.Client().Do(r)
			if err != nil {
				t.Fatal(err)
			}
			defer reply.Body.Close()
			if got := string(must(io.ReadAll(reply.Body))); got != exchange.Response {
				t.Errorf("got  %s\nwant %s", got, exchange.Response)
			}
			if got := reply.Header.Get("Content-Type"); reply.StatusCode != exchange.Status || got != exchange.ContentType {
				t.Errorf("got %d %q, want %d %q", reply.StatusCode, got, exchange.Status, exchange.ContentType)
			}
			for name, want := range exchange.ResponseHeaders {
				if got := reply.Header.Get(name); got != want && name != "vary" && name != "connection" {
					t.Errorf("%s: got %q, want %q", name, got, want)
				}
			}
		})
	}
	if replayed < 65 {
		t.Errorf("only %d exchanges were replayed", replayed)
	}
}
