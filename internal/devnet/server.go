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

// Server answers getEvents, getHealth and getNetwork for a chain, as Stellar RPC does.
// It ignores the request's path. Set its fields before it serves.
type Server struct {
	Chain *Chain
	// PageLimit is the largest limit that getEvents accepts. Zero means 10,000.
	PageLimit uint
	// Latency delays every reply but a CORS preflight's.
	Latency time.Duration
	// Lag keeps this node some ledgers behind the chain.
	Lag uint32
	// SilentLimit cuts every page to this many events, with no error, if it is not zero.
	SilentLimit uint
	// SlowRange makes a request that spans more ledgers than this time out with -32001, if it is not zero.
	SlowRange uint32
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

var errTimeout = &rpcError{Code: codeTimeout, Message: "[-32001] request exceeded processing limit threshold"}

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
	due := time.After(s.Latency)
	reply, err := s.answerAll(text, quirksOf(r.Context()))
	if err != nil {
		http.Error(w, "[-32700] invalid request value", http.StatusInternalServerError)
		return
	}
	select {
	case <-due:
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

// answerAll answers one request or a batch of them.
func (s *Server) answerAll(text []byte, q quirks) (body, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		var request rpcRequest
		if err := json.Unmarshal(text, &request); err != nil {
			return nil, err
		}
		return s.answer(request, q), nil
	}
	var batch []rpcRequest
	if err := json.Unmarshal(text, &batch); err != nil {
		return nil, err
	}
	reply := body{[]byte("[")}
	for i, request := range batch {
		if i > 0 {
			reply = append(reply, []byte(","))
		}
		reply = append(reply, s.answer(request, q)...)
	}
	return append(reply, []byte("]")), nil
}

func (s *Server) answer(request rpcRequest, q quirks) body {
	head := append([]byte(`{"jsonrpc":"2.0","id":`), must(json.Marshal(request.ID))...)
	result, failure := s.call(request, q)
	if failure != nil {
		return body{append(head, `,"error":`...), must(json.Marshal(failure)), []byte("}")}
	}
	return append(append(body{append(head, `,"result":`...)}, result...), []byte("}"))
}

func (s *Server) call(request rpcRequest, q quirks) (body, *rpcError) {
	if q.failure != nil {
		return nil, q.failure
	}
	v := s.Chain.view()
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
	case protocol.GetNetworkMethodName:
		return body{must(json.Marshal(protocol.GetNetworkResponse{Passphrase: v.Passphrase, ProtocolVersion: protocolVersion}))}, nil
	}
	return nil, &rpcError{codeNoSuchMethod, "method not found", request.Method}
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
