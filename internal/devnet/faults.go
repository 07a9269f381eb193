package devnet

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Fault is a way in which a real server, or a proxy before it, misbehaves. None may cost a scan a payment.
type Fault string

// The faults. The first group are JSON-RPC errors, which come with HTTP 200.
const (
	FaultQueueFull Fault = "queue-full" // -32098
	FaultTimeout   Fault = "timeout"    // -32001
	FaultInternal  Fault = "internal"   // -32603
	FaultDatabase  Fault = "database"   // -32600, with other text than the ledger range

	FaultServerError Fault = "http-5xx"         // 500, 502, 503 or 504, with no body
	FaultRateLimit   Fault = "http-429"         // with Retry-After: 1
	FaultHTML        Fault = "html"             // a web page, with status 200
	FaultCut         Fault = "cut"              // part of the body, with or without a Content-Length to show it
	FaultReset       Fault = "reset"            // a TCP reset in place of a reply
	FaultStale       Fault = "stale-connection" // a good reply, on a connection that dies when it is next used
	FaultHang        Fault = "hang"             // no reply, or half of one, until the client leaves

	FaultLag        Fault = "lag"          // a node that is 1 to 5 ledgers behind
	FaultShortPage  Fault = "short-page"   // fewer events than asked for, with the last one's id as the cursor
	FaultStuck      Fault = "stuck-cursor" // no events, and a cursor that has not advanced
	FaultWrongRange Fault = "wrong-range"  // the ledgers before those asked for

	FaultReorder Fault = "reorder" // the fields of every object in another order
	FaultIndent  Fault = "indent"
	FaultEscape  Fault = "escape" // \/ and \uXXXX in keys and values
	FaultGzip    Fault = "gzip"   // if the client accepts it
)

// AllFaults lists every fault.
var AllFaults = []Fault{
	FaultQueueFull, FaultTimeout, FaultInternal, FaultDatabase,
	FaultServerError, FaultRateLimit, FaultHTML, FaultCut, FaultReset, FaultStale, FaultHang,
	FaultLag, FaultShortPage, FaultStuck, FaultWrongRange,
	FaultReorder, FaultIndent, FaultEscape, FaultGzip,
}

// ParseFaults reads the names of faults, among which "all" stands for every one.
func ParseFaults(names []string) (faults []Fault, err error) {
	for _, name := range names {
		switch fault := Fault(strings.TrimSpace(name)); {
		case fault == "all":
			faults = append(faults, AllFaults...)
		case slices.Contains(AllFaults, fault):
			faults = append(faults, fault)
		default:
			return nil, fmt.Errorf("unknown fault %q: use all, or some of %v", name, AllFaults)
		}
	}
	return faults, nil
}

// Faulty is a handler that spoils some of another's replies. Set its fields before it serves.
// The JSON-RPC errors, and the faults from FaultLag to FaultWrongRange, need a Server behind it.
type Faulty struct {
	Next http.Handler
	// Faults are drawn from at random, one for each spoiled reply.
	Faults []Fault
	// Rate is the part of the replies to spoil, from 0 to 1.
	Rate float64
	// Seed fixes the series of faults. Which request meets which depends on their order of arrival.
	Seed uint64
	// Limit stops the faults after this many, if it is not zero.
	Limit int
	// MaxInFlight answers 429 while more requests than this are open, if it is not zero.
	MaxInFlight int

	mu       sync.Mutex
	random   *rand.Rand
	injected map[Fault]int
	total    int
	inFlight int
}

// Injected counts the faults so far.
func (f *Faulty) Injected() map[Fault]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.injected)
}

// begin counts a request in, and picks its fault, or "", with a source for that fault's details.
func (f *Faulty) begin() (Fault, *rand.Rand) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.random == nil {
		f.random, f.injected = rand.New(rand.NewPCG(f.Seed, 1)), map[Fault]int{}
	}
	f.inFlight++
	var fault Fault
	switch {
	case f.MaxInFlight != 0 && f.inFlight > f.MaxInFlight:
		fault = FaultRateLimit
	case len(f.Faults) > 0 && f.random.Float64() < f.Rate && (f.Limit == 0 || f.total < f.Limit):
		fault = f.Faults[f.random.IntN(len(f.Faults))]
		f.total++
	default:
		return "", nil
	}
	f.injected[fault]++
	return fault, rand.New(rand.NewPCG(f.random.Uint64(), 2))
}

func (f *Faulty) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.inFlight--
}

func (f *Faulty) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if answeredPreflight(w, r) {
		return
	}
	fault, random := f.begin()
	defer f.end()
	if fault == "" {
		f.Next.ServeHTTP(w, r)
		return
	}
	// net/http notices that a client has left only once the request has been read.
	request, _ := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes+1))
	r.Body = io.NopCloser(bytes.NewReader(request))

	if q, ok := quirksFor(fault, random); ok {
		f.Next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), quirksKey{}, q)))
		return
	}
	switch fault {
	case FaultServerError:
		w.WriteHeader([]int{500, 502, 503, 504}[random.IntN(4)])
	case FaultRateLimit:
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
		http.Error(w, "too many requests", http.StatusTooManyRequests)
	case FaultHTML:
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, "<!doctype html>\n<title>One moment</title><h1>Checking your browser</h1>\n")
	case FaultReset:
		resetConnection(w)
	default:
		capture(f.Next, r).spoil(fault, random, w, r)
	}
}

func quirksFor(fault Fault, random *rand.Rand) (q quirks, ok bool) {
	switch fault {
	case FaultQueueFull:
		q.failure = &rpcError{Code: codeQueueFull, Message: "rpc queue for getEvents surpassed queue limit of 1000 requests"}
	case FaultTimeout:
		q.failure = errTimeout
	case FaultInternal:
		q.failure = &rpcError{Code: codeInternal, Message: "[-32603] latency (41s) since last known ledger closed is too high (>30s)"}
	case FaultDatabase:
		q.failure = &rpcError{Code: codeInvalidRequest, Message: "database is locked"}
	case FaultLag:
		q.lag = 1 + random.Uint32N(5)
	case FaultShortPage:
		q.keep = 0.1 + 0.8*random.Float64()
	case FaultStuck:
		q.stuck = true
	case FaultWrongRange:
		q.stale = true
	}
	return q, q != quirks{}
}
