package host_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

var alice, bob = devnet.DemoRecipient(0), devnet.DemoRecipient(1)

// eachEngine runs one test against both engines.
func eachEngine(t *testing.T, test func(*testing.T, *host.Scanner)) {
	t.Helper()
	for _, engine := range []host.Engine{host.EngineWasm, host.EngineNative} {
		t.Run(string(engine), func(t *testing.T) { test(t, newScanner(t, engine)) })
	}
}

func newScanner(t testing.TB, engine host.Engine) *host.Scanner {
	t.Helper()
	scanner, err := host.NewScanner(host.Config{Engine: engine, Workers: 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { scanner.Close() })
	return scanner
}

func keysOf(recipients ...devnet.Recipient) (keys []host.Key) {
	for _, recipient := range recipients {
		keys = append(keys, host.Key(recipient))
	}
	return keys
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// optionsFor scans for alice on a server.
func optionsFor(t testing.TB, handler http.Handler) host.Options {
	return host.Options{Keys: keysOf(alice), Contracts: []string{devnet.Contract}, RPC: []string{serve(t, handler)}}
}

func collect[T any](items iter.Seq2[T, error]) (all []T, err error) {
	for item, failure := range items {
		if err != nil {
			return all, errors.New("an item came after the error")
		}
		if err = failure; err == nil {
			all = append(all, item)
		}
	}
	return all, err
}

type outcome struct {
	matches     []host.Match
	err         error
	progress    host.Progress
	warnings    string
	checkpoints []string
}

func runScan(t testing.TB, scanner *host.Scanner, o host.Options) (out outcome) {
	o.OnProgress = func(p host.Progress) { out.progress = p }
	o.OnWarning = func(message string) { out.warnings += message + "\n" }
	o.OnCheckpoint = func(c string) error { out.checkpoints = append(out.checkpoints, c); return nil }
	out.matches, out.err = collect(scanner.Scan(t.Context(), o))
	return out
}

func asJSON[T any](items []T) (lines []string) {
	for _, item := range items {
		line, _ := json.Marshal(item)
		lines = append(lines, string(line))
	}
	return lines
}

func wantMatches(t testing.TB, got []host.Match, want []devnet.Payment) {
	t.Helper()
	if got, want := asJSON(got), asJSON(want); !slices.Equal(got, want) {
		t.Fatalf("got %d matches, want %d\ngot  %.900s\nwant %.900s", len(got), len(want), strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (o outcome) wantAll(t testing.TB, want []devnet.Payment) {
	t.Helper()
	if o.err != nil {
		t.Fatal(o.err)
	}
	wantMatches(t, o.matches, want)
}

func wantError(t testing.TB, err error, code host.Code, words ...string) host.Error {
	t.Helper()
	failure, ok := errors.AsType[*host.Error](err)
	if !ok || !errors.Is(err, code) {
		t.Fatalf("got %#v, want %s", err, code)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("%q lacks %q", err, word)
		}
	}
	return *failure
}

func between(payments []devnet.Payment, from, to uint32) []devnet.Payment {
	return slices.DeleteFunc(slices.Clone(payments), func(p devnet.Payment) bool { return p.Ledger < from || p.Ledger > to })
}

// spy records requests, and lets a test answer or hold a getEvents request itself.
type spy struct {
	next      http.Handler
	intercept func(w http.ResponseWriter, r *http.Request, params protocol.GetEventsRequest) (answered bool)

	mu     sync.Mutex
	bodies []string
}

func (s *spy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.mu.Lock()
	s.bodies = append(s.bodies, string(body))
	s.mu.Unlock()
	var call struct {
		Method string
		Params protocol.GetEventsRequest
	}
	if json.Unmarshal(body, &call) != nil || call.Method != "getEvents" || s.intercept == nil || !s.intercept(w, r, call.Params) {
		s.next.ServeHTTP(w, r)
	}
}

func (s *spy) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bodies)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
