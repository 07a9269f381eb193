package host_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/host"
	"github.com/stealthscan/stealthscan/internal/devnet"
)

// redirectCase is a server that moves /0 to /1, and so on, and answers at /Hops. JavaScript's tests read the same cases.
type redirectCase struct {
	Name, Source string
	Status, Hops int
	Location     *string
	Followed     bool
}

func (c redirectCase) handler(rpc http.Handler, packs, other string) http.HandlerFunc {
	location := "/{next}"
	if c.Location != nil {
		location = *c.Location
	}
	return func(w http.ResponseWriter, r *http.Request) {
		digits, file, _ := strings.Cut(r.URL.Path[1:], "/")
		switch hop, _ := strconv.Atoi(digits); {
		case r.Header.Get("X-Api-Key") != "key":
			w.WriteHeader(http.StatusUnauthorized)
		case hop < c.Hops:
			fill := strings.NewReplacer("{next}", fmt.Sprint(hop+1, "/", file), "{host}", r.Host, "{other}", other)
			w.Header().Set("Location", fill.Replace(location))
			w.WriteHeader(c.Status)
		case file != "":
			http.ServeFile(w, r, filepath.Join(packs, file))
		default:
			r.URL.Path = "/"
			rpc.ServeHTTP(w, r)
		}
	}
}

func TestRedirects(t *testing.T) {
	text, err := os.ReadFile("testdata/redirects.json")
	noError(t, err)
	var cases []redirectCase
	noError(t, json.Unmarshal(text, &cases))

	chain, payments := devnet.Generate(devnet.Spec{Ledgers: 50, Announcements: 100, Payments: 3, Recipients: []devnet.Recipient{alice}})
	rpc, scanner, packs := &devnet.Server{Chain: chain}, newScanner(t, host.EngineNative), t.TempDir()
	noError(t, runIndex(t, scanner, packs, optionsFor(t, rpc)).err)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			other := &spy{next: rpc}
			url := serve(t, c.handler(rpc, packs, serve(t, other))) + "/0"
			o := host.Options{Keys: keysOf(alice), Contracts: []string{devnet.Contract}, Headers: map[string]http.Header{url: {"X-Api-Key": {"key"}}}}
			if c.Source == "rpc" {
				o.RPC = []string{url}
			} else {
				o.Packs = []string{url}
			}
			if out := runScan(t, scanner, o); !c.Followed {
				wantError(t, out.err, host.ErrRefused, fmt.Sprintf("HTTP %d, a redirect", c.Status))
			} else if out.err != nil || len(out.matches) != len(payments) {
				t.Errorf("%d of %d payments, and %v", len(out.matches), len(payments), out.err)
			}
			if len(other.requests()) > 0 {
				t.Error("another origin was asked")
			}
		})
	}
}
