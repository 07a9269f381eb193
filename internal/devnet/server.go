package devnet

import (
	"bytes"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"
)

// Methods lists what a Server answers.
var Methods = []string{
	protocol.GetEventsMethodName, protocol.GetHealthMethodName, protocol.GetLatestLedgerMethodName, protocol.GetNetworkMethodName,
	protocol.GetLedgersMethodName, protocol.GetLedgerEntriesMethodName, protocol.SimulateTransactionMethodName, protocol.SendTransactionMethodName, protocol.GetTransactionMethodName,
}

// Server answers Methods for a chain, as Stellar RPC does.
// It ignores the request's path. Set its fields before it serves.
type Server struct {
	Chain *Chain
	// Validator takes the chain's transactions. Without one, sendTransaction and getTransaction give -32601.
	Validator *Validator
	// Retention keeps only the chain's last ledgers on this node, if it is not zero.
	Retention uint32
	// PageLimit is the largest limit that getEvents accepts. Zero means 10,000.
	PageLimit uint
	// Latency delays every reply but a CORS preflight's.
	Latency time.Duration
	// Delays adds to Latency for some methods, by name. A batch waits for its slowest.
	Delays map[string]time.Duration
	// Lag keeps this node some ledgers behind the chain.
	Lag uint32
	// SilentLimit cuts every page to this many events, with no error, if it is not zero.
	SilentLimit uint
	// SlowRange makes a request that spans more ledgers than this time out with -32001, if it is not zero.
	SlowRange uint32
	// MaxSpan refuses a request for more ledgers than this with -32600, if it is not zero.
	// A cursor cannot name its end, so its page is cut to this many ledgers instead.
	MaxSpan uint32
	// Archive answers getEvents and getLatestLedger alone, and the rest with -32601.
	Archive bool
	// LedgerPadding adds this many bytes to the ledger that getLatestLedger carries. A real one can pass 1 MiB.
	LedgerPadding uint
	// LedgerLimit is the largest limit that getLedgers accepts. Zero means 200.
	LedgerLimit uint
	// LakeBehind has getLedgers give the chain's ledgers from before Retention too.
	LakeBehind bool
	// PubnetSized pads the ledgers of getLedgers to about 1 MB. Undecodable picks some to be of a protocol that no release knows.
	PubnetSized bool
	Undecodable func(ledger uint32) bool
	// TrimRaces is how many times the oldest ledger is dropped while a page that starts in it is read.
	// That reply claims the ledger and lacks its events, and later ones no longer claim it.
	// Only this server loses the ledger: Chain keeps it. A probe, whose limit is 1, sets off no race.
	TrimRaces int

	trims trims
}

const (
	maxRequestBytes = 512 << 10
	protocolVersion = 25
)

// JSON-RPC error codes, as Stellar RPC uses them.
const (
	codeInvalidRequest = -32600
	codeNoSuchMethod   = -32601
	codeInvalidParams  = -32602
	codeInternal       = -32603
	codeTimeout        = -32001
	codeQueueFull      = -32098
)

type rpcRequest struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    string `json:"data,omitempty"`
}

var (
	errTimeout = &rpcError{Code: codeTimeout, Message: "[-32001] request exceeded processing limit threshold"}
	// errSpanCap is a provider's wording and not Stellar RPC's. It gives no number, so a client has to search.
	errSpanCap  = &rpcError{Code: codeInvalidRequest, Message: "this query covers more blocks than your plan allows"}
	errXDRAlone = &rpcError{Code: codeInvalidParams, Message: "devnet serves base64 XDR alone"}
)

// body is a reply in pieces, most of which point into the chain.
type body [][]byte

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if answeredPreflight(w, r) {
		return
	}
	w.Header().Set("Accept-Post", "application/json")
	if r.Method != http.MethodPost {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		http.Error(w, "content-type must be application/json", http.StatusUnsupportedMediaType)
		return
	}
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	// The latency starts now, so that building the reply does not add to it.
	arrived := time.Now()
	requests, batched, err := parseRequests(text)
	if err != nil {
		http.Error(w, "[-32700] invalid request value", http.StatusInternalServerError)
		return
	}
	reply := s.answerAll(requests, batched, r)
	select {
	case <-time.After(s.delayFor(requests) - time.Since(arrived)):
		reply.send(w)
	case <-r.Context().Done():
	}
}

// answeredPreflight allows any origin, and reports whether the request asked for no more than that.
func answeredPreflight(w http.ResponseWriter, r *http.Request) bool {
	header := w.Header()
	if method := r.Header.Get("Access-Control-Request-Method"); r.Method == http.MethodOptions && method != "" {
		header.Set("Vary", "Origin, Access-Control-Request-Method, Access-Control-Request-Headers")
		header.Set("Access-Control-Allow-Origin", "*")
		header.Set("Access-Control-Allow-Methods", method)
		if names := r.Header.Get("Access-Control-Request-Headers"); names != "" {
			header.Set("Access-Control-Allow-Headers", names)
		}
		w.WriteHeader(http.StatusNoContent)
		return true
	}
	header.Set("Vary", "Origin")
	if origin := r.Header.Get("Origin"); origin != "" {
		header.Set("Access-Control-Allow-Origin", origin)
	}
	return false
}

// parseRequests reads one request or a batch of them.
func parseRequests(text []byte) (requests []rpcRequest, batched bool, err error) {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		err = json.Unmarshal(text, &requests)
		return requests, true, err
	}
	requests = make([]rpcRequest, 1)
	err = json.Unmarshal(text, &requests[0])
	return requests, false, err
}

func (s *Server) delayFor(requests []rpcRequest) time.Duration {
	var longest time.Duration
	for _, request := range requests {
		longest = max(longest, s.Delays[request.Method])
	}
	return s.Latency + longest
}

func (s *Server) answerAll(requests []rpcRequest, batched bool, r *http.Request) body {
	if !batched {
		return s.answer(requests[0], r)
	}
	reply := body{[]byte("[")}
	for i, request := range requests {
		if i > 0 {
			reply = append(reply, []byte(","))
		}
		reply = append(reply, s.answer(request, r)...)
	}
	return append(reply, []byte("]"))
}

func (s *Server) answer(request rpcRequest, r *http.Request) body {
	head := append([]byte(`{"jsonrpc":"2.0","id":`), must(json.Marshal(request.ID))...)
	result, failure := s.call(request, r)
	if failure != nil {
		return body{append(head, `,"error":`...), must(json.Marshal(failure)), []byte("}")}
	}
	return append(append(body{append(head, `,"result":`...)}, result...), []byte("}"))
}

func (s *Server) call(request rpcRequest, r *http.Request) (body, *rpcError) {
	q := quirksOf(r.Context())
	if q.failure != nil {
		return nil, q.failure
	}
	if s.Archive && request.Method != protocol.GetEventsMethodName && request.Method != protocol.GetLatestLedgerMethodName {
		return nil, noSuchMethod(request.Method)
	}
	v := s.view()
	v.Latest -= min(s.Lag+q.lag, v.Latest-v.Oldest)
	switch request.Method {
	case protocol.GetEventsMethodName:
		return s.getEvents(v, request.Params, q)
	case protocol.GetHealthMethodName:
		return body{must(json.Marshal(protocol.GetHealthResponse{
			Status:       "healthy",
			LatestLedger: v.Latest, LatestLedgerCloseTime: v.CloseTime(v.Latest).Unix(),
			OldestLedger: v.Oldest, OldestLedgerCloseTime: v.CloseTime(v.Oldest).Unix(),
			LedgerRetentionWindow: max(v.Retention, v.Latest-v.Oldest+1),
		}))}, nil
	case protocol.GetLatestLedgerMethodName:
		return v.latestLedger(s.LedgerPadding), nil
	case protocol.GetLedgersMethodName:
		return s.getLedgers(v, request.Params)
	case protocol.GetLedgerEntriesMethodName:
		return v.getLedgerEntries(request.Params)
	case protocol.GetNetworkMethodName:
		network := protocol.GetNetworkResponse{Passphrase: v.Passphrase, ProtocolVersion: protocolVersion}
		if s.Validator != nil {
			network.FriendbotURL = "http://" + r.Host + FriendbotPath
		}
		return body{must(json.Marshal(network))}, nil
	case protocol.SimulateTransactionMethodName:
		return v.simulateTransaction(request.Params)
	case protocol.SendTransactionMethodName:
		if s.Validator != nil {
			return v.sendTransaction(s.Validator, request.Params)
		}
	case protocol.GetTransactionMethodName:
		if s.Validator != nil {
			return v.getTransaction(s.Validator, request.Params)
		}
	}
	return nil, noSuchMethod(request.Method)
}

// Oldest is the first ledger that this node serves.
func (s *Server) Oldest() uint32 { return s.view().Oldest }

func (s *Server) view() view {
	v := s.Chain.view()
	if s.Retention != 0 {
		v.retain(s.Retention)
	}
	s.trims.apply(&v)
	return v
}

func readParams(params json.RawMessage, request any) *rpcError {
	if len(params) == 0 {
		return nil
	}
	if err := json.Unmarshal(params, request); err != nil {
		return &rpcError{codeInvalidParams, "invalid parameters", err.Error()}
	}
	return nil
}

func noSuchMethod(name string) *rpcError {
	return &rpcError{codeNoSuchMethod, "method not found", name}
}

func (b body) send(w http.ResponseWriter) {
	size := 0
	for _, piece := range b {
		size += len(piece)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(size))
	for _, piece := range b {
		if _, err := w.Write(piece); err != nil {
			return
		}
	}
}
