//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

func TestDevnetSlowsEverySource(t *testing.T) {
	t.Parallel()
	const bandwidth, delay = 8 * devnet.Kbit, 500 * time.Millisecond
	p := start(t, nil, "devnet", "--json", "--announcements=20", "--ledgers=20", "--interval=0", "--bandwidth=8kbit", "--delay=getNetwork=500ms")
	var chain struct{ RPC, Packs, Lake string }
	check(t, json.Unmarshal([]byte(p.lines(t, 1)), &chain))

	wantSlow := func(method, url, body string, delay time.Duration) {
		request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
		check(t, err)
		request.Header.Set("Content-Type", "application/json")
		began := time.Now()
		reply, err := http.DefaultClient.Do(request)
		check(t, err)
		defer reply.Body.Close()
		text, err := io.ReadAll(reply.Body)
		check(t, err)
		// The link lets a sender catch up a little after another's reply.
		least := delay + bandwidth.TimeFor(len(text))*3/4
		if took := time.Since(began); reply.StatusCode != http.StatusOK || took < least {
			t.Errorf("%s gave status %d after %v, want 200 after at least %v", url, reply.StatusCode, took, least)
		}
	}
	wantSlow(http.MethodPost, chain.RPC, `{"id":1,"method":"getNetwork"}`, delay)
	wantSlow(http.MethodPost, chain.RPC, `{"id":1,"method":"getHealth"}`, 0)
	wantSlow(http.MethodGet, chain.Lake+"/.config.json", "", 0)
	// The first request also builds the packs, which would pass for a slow link.
	wantSlow(http.MethodGet, chain.Packs+"/manifest.json", "", 0)
	wantSlow(http.MethodGet, chain.Packs+"/manifest.json", "", 0)
}
