//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stealthscan/stealthscan/cmd/stealthscan/internal/exit"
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

func TestDevnetCarriesOnAfterAKill(t *testing.T) {
	t.Parallel()
	state := filepath.Join(t.TempDir(), "chain.json")
	type description struct {
		RPC, Friendbot, KeyFile string
		Payments                []devnet.Payment
	}
	run := func(interval string) (p *process, chain description) {
		p = start(t, nil, "devnet", "--json", "--announcements=20", "--ledgers=20", "--state", state, "--interval", interval)
		check(t, json.Unmarshal([]byte(p.lines(t, 1)), &chain))
		t.Cleanup(func() { os.RemoveAll(filepath.Dir(chain.KeyFile)) })
		return p, chain
	}
	scan := func(chain description) outcome {
		return stealthscan("scan", "--engine=native", "--json", "--keys", chain.KeyFile, "--contract", devnet.Contract, "--rpc", chain.RPC).expect(t, exit.OK)
	}
	fund := "?addr=" + devnet.LatestSender.Pay(devnet.DemoRecipient(1), 0).StealthAddress()

	first, chain := run("20ms")
	if reply := get(t, chain.Friendbot+fund); !strings.Contains(reply, `"successful":true`) {
		t.Fatal(reply)
	}
	var before string
	eventually(t, "new payments", func() bool { before = scan(chain).stdout; return strings.Count(before, "\n") > len(chain.Payments)+1 })
	check(t, first.Process.Kill())
	first.wait()

	_, chain = run("0")
	after := scan(chain)
	if after.found(t, chain.Payments); !strings.HasPrefix(after.stdout, before) {
		t.Errorf("the chain changed from\n%s to\n%s", before, after.stdout)
	}
	if reply := get(t, chain.Friendbot+fund); !strings.Contains(reply, "createAccountAlreadyExist") {
		t.Errorf("the account was forgotten: %s", reply)
	}
}

func TestDevnetReadsAStateOfVersion1AndCatchesUp(t *testing.T) {
	t.Parallel()
	state := filepath.Join(t.TempDir(), "chain.json")
	check(t, os.WriteFile(state, []byte(readFile("testdata/devnet-state-1.json")), 0o600))
	p := start(t, nil, "devnet", "--json", "--announcements=20", "--ledgers=20", "--state", state, "--interval=1h")
	var chain struct {
		Friendbot    string
		LatestLedger uint32
		Payments     []devnet.Payment
	}
	check(t, json.Unmarshal([]byte(p.lines(t, 1)), &chain))
	last := chain.Payments[len(chain.Payments)-1]
	tipAge := time.Since(devnet.SteadyClock(last.Ledger, last.LedgerClosedAt)(chain.LatestLedger))
	if len(chain.Payments) != 11 || last.Ledger != 1_000_024 || !last.LedgerClosedAt.Equal(time.Date(2026, 1, 1, 0, 0, 25, 0, time.UTC)) || tipAge.Abs() > time.Minute {
		t.Errorf("%d payments, the last %+v, and a tip %v old", len(chain.Payments), last, tipAge)
	}
	check(t, p.Process.Signal(os.Interrupt))
	p.wait().expect(t, exit.Interrupted)
}

func TestDevnetLeavesAStateThatIsNotItsOwn(t *testing.T) {
	t.Parallel()
	sample := readFile("testdata/devnet-state-1.json")
	for text, want := range map[string]string{
		`{"viewingKey":"` + testSecret + `"}`:              "is not a devnet's state",
		`{"devnet":2}`:                                     "a later release",
		strings.Replace(sample, "--seed 1", "--seed 2", 1): "--seed 2\". Give those flags",
		strings.Replace(sample, `:"AAAA`, `:"`, 1):         "is damaged",
	} {
		state := filepath.Join(t.TempDir(), "chain.json")
		check(t, os.WriteFile(state, []byte(text), 0o600))
		stealthscan("devnet", "--announcements=20", "--ledgers=20", "--state", state).expect(t, exit.BadInput, want).without(t, testSecret)
		if readFile(state) != text {
			t.Errorf("%s was overwritten", text)
		}
	}
}
