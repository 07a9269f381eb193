package funds

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/asset"
	"github.com/stealthscan/stealthscan/wasm/internal/format/asset/assettest"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
)

const (
	firstLedger = 100_000
	timeout     = 30_000
	endpoint    = 0
	second      = 1000
	hour        = 3600 * second
)

var (
	issuer = assettest.Issuer
	usdc   = "USDC:" + issuer
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is lookups and their server, on a chain that closes a ledger every five seconds.
type world struct {
	*Lookups
	t       *testing.T
	clock   *clock.Clock
	client  *fetch.Client
	account book.Account
	flying  []func()

	network string
	entries map[string][]byte
	// fault, if it is set, is the reply to getLedgerEntries: an HTTP status, or a body.
	fault any
	// ahead is added to the ledger that the server names.
	ahead int
	// asked has the number of keys in each getLedgerEntries, and askedAt its time.
	asked   []int
	askedAt []int64
}

func newWorld(t *testing.T, assets ...string) *world {
	w := &world{t: t, clock: clock.New(1), network: "ours", entries: map[string][]byte{}}
	w.clock.Set(1)
	w.client = fetch.NewClient(func(id, to, _ uint32, payload []byte) {
		if body := string(payload); to == endpoint {
			w.flying = append(w.flying, func() { w.serve(id, body) })
		} else {
			t.Errorf("source %d was sent %s", to, body)
		}
	}, func(uint32) {}, w.clock, timeout)
	w.reopen(assets...)
	return w
}

func (w *world) reopen(assets ...string) {
	c := Config{Clock: w.clock, Assets: []asset.Asset{asset.Native}, Timeout: timeout, Tip: w.ledger}
	c.Serves = func(a *book.Account) bool { return !a.Removed }
	for _, name := range assets {
		parsed, _ := asset.Parse(name)
		c.Assets = append(c.Assets, parsed)
	}
	c.Server = sources.New(sources.Config{Client: w.client, Clock: w.clock, Secrets: &mask.Secrets{}, Passphrase: "ours"}).NewLookupServer("the server", 0)
	w.Lookups = New(c)
	for _, p := range w.account.Payments {
		w.Consider(p, false)
	}
}

func (w *world) ledger() uint32 { return firstLedger + uint32(w.clock.Now()/(5*second)) }

func (w *world) serve(id uint32, body string) {
	var call struct {
		Method string
		Params struct{ Keys []string }
	}
	_ = json.Unmarshal([]byte(body), &call)
	status, reply, retryAfter := 200, fmt.Sprintf(`{"result":{"passphrase":%q}}`, w.network), ""
	if keys := call.Params.Keys; call.Method == "getLedgerEntries" {
		w.asked, w.askedAt = append(w.asked, len(keys)), append(w.askedAt, w.clock.Now())
		if len(slices.Compact(slices.Sorted(slices.Values(keys)))) != len(keys) || len(keys) == 0 || len(keys) > 200 {
			w.t.Fatalf("a server refuses these %d keys", len(keys))
		}
		var entries []string
		for _, key := range keys {
			if entry := w.entries[string(must(base64.StdEncoding.DecodeString(key)))]; entry != nil {
				entries = append(entries, fmt.Sprintf(`{"key":%q,"xdr":%q}`, key, base64.StdEncoding.EncodeToString(entry)))
			}
		}
		reply = fmt.Sprintf(`{"result":{"entries":[%s],"latestLedger":%d}}`, strings.Join(entries, ","), int(w.ledger())+w.ahead)
		switch fault := w.fault.(type) {
		case int:
			if status = fault; status == 429 {
				retryAfter = "600"
			}
		case string:
			reply = fault
		}
	}
	w.client.Head(id, uint32(status), []byte(retryAfter))
	w.client.Body(id, []byte(reply))
	w.client.End(id, wire.None, "")
}

func (w *world) wait(ms int64) {
	for end := w.clock.Now() + ms; ; w.clock.Set(w.clock.Wall() + clock.MaxSleep) {
		for w.Step(); len(w.flying) > 0; w.Step() {
			next := w.flying[0]
			w.flying = w.flying[1:]
			next()
		}
		if w.clock.Now() >= end {
			return
		}
	}
}

// find makes a payment that was announced so many ledgers ago.
func (w *world) find(age uint32) *book.Payment {
	key := binary.BigEndian.AppendUint64(make([]byte, 24), uint64(len(w.account.Payments)))
	p := w.account.Announce(strkey.MustEncode(strkey.VersionByteAccountID, key), book.Announcement{ID: eventid.New(w.ledger()-age, 1, 0, 0)})
	w.Consider(p, false)
	return p
}

func (w *world) pay(p *book.Payment, asset string, stroops int64) {
	key, entry := assettest.Entry(p.Address, asset, stroops)
	w.entries[key] = entry
}

// refresh returns how a refresh of every payment ended.
func (w *world) refresh() *fault.Error {
	w.t.Helper()
	over := w.Refresh(w.account.Payments)
	for range 2 * timeout / second {
		w.wait(second)
		if done, err := over(); done {
			return err
		}
	}
	w.t.Fatal("a refresh never ended")
	return nil
}

func (w *world) expect(p *book.Payment, want string) {
	w.t.Helper()
	if got := strings.ReplaceAll(fmt.Sprintf("%s %v", p.Funds.Account, p.Funds.Balances), " false false", ""); got != want {
		w.t.Fatalf("the funds are %s, not %s", got, want)
	}
}

func TestAnAccountOpensAndCloses(t *testing.T) {
	w := newWorld(t, usdc, "EURC:"+issuer)
	p := w.find(0)
	if !w.Awaits(p) {
		t.Error("the first figure is not expected")
	}
	w.wait(0)
	w.expect(p, "absent []")
	w.pay(p, "native", 125_000_000)
	w.pay(p, usdc, 1)
	w.wait(2 * second)
	w.expect(p, "open [{native 12.5000000} {"+usdc+" 0.0000001}]")

	clear(w.entries)
	if w.wait(hour); len(w.asked) != 2 || w.Awaits(p) {
		t.Errorf("an open account was asked for unbidden: %v", w.askedAt)
	}
	for range 2 {
		if err := w.refresh(); err != nil || p.Funds.Ledger != w.ledger() {
			t.Fatalf("a refresh gave ledger %d and %v", p.Funds.Ledger, err)
		}
		w.expect(p, "closed []")
	}
}

func TestWhatIsLookedUpUnbidden(t *testing.T) {
	w := newWorld(t)
	old, paid := w.find(chain.Day), w.find(0)
	w.pay(paid, "native", 1)
	w.wait(hour)
	w.expect(old, "absent []")
	w.reopen()
	if w.wait(hour); !slices.Equal(w.asked, []int{2, 1}) {
		t.Errorf("stored figures led to requests of %v keys", w.asked)
	}
	w.Consider(w.account.Announce(paid.Address, book.Announcement{ID: eventid.New(w.ledger(), 1, 0, 0)}), false)
	w.wait(0)
	w.reopen(usdc)
	if w.wait(0); !slices.Equal(w.asked, []int{2, 1, 1, 4}) {
		t.Errorf("a new announcement and then a new asset led to requests of %v keys", w.asked)
	}
}

func TestNoFigureIsOlderThanItsAnnouncement(t *testing.T) {
	for behind, isWaitedFor := range map[int]bool{2: true, 20: false} {
		w := newWorld(t)
		w.ahead = -behind
		p, earlier := w.find(0), w.find(50)
		w.pay(p, "native", 1)
		if w.wait(9 * second); !w.Awaits(p) || p.Funds.Ledger != 0 || w.Awaits(earlier) {
			t.Errorf("%d behind, it has %+v", behind, p.Funds)
		}
		if w.wait(timeout); w.Awaits(p) || (p.Funds.Ledger >= p.LastLedger()) != isWaitedFor {
			t.Errorf("%d behind, it comes to have %+v", behind, p.Funds)
		}
		w.wait(hour)
		w.expect(p, "open [{native 0.0000001}]")
	}
}

func TestAFigureOfAFalseLedgerIsReplaced(t *testing.T) {
	w := newWorld(t)
	w.ahead = 1_000_000
	p := w.find(0)
	w.pay(p, "native", 1)
	w.wait(0)
	w.ahead = 0
	clear(w.entries)
	w.reopen()
	later := w.find(0)
	w.pay(later, "native", 2)
	w.wait(0)
	w.expect(later, "open [{native 0.0000002}]")
	if w.expect(p, "closed []"); p.Funds.Ledger != w.ledger() {
		t.Errorf("it is of ledger %d", p.Funds.Ledger)
	}
}

func TestARefreshReplacesASlightLieAndFailsOnAServerThatIsBehind(t *testing.T) {
	w := newWorld(t)
	w.ahead = 50
	p := w.find(500)
	w.pay(p, "native", 1)
	w.wait(0)
	w.ahead = 0
	clear(w.entries)
	if err := w.refresh(); err != nil {
		t.Fatal(err)
	}
	w.expect(p, "closed []")

	w.wait(hour)
	if w.ahead = -200; w.refresh() == nil {
		t.Error("a figure from 200 ledgers ago passed for a new one")
	}
	w = newWorld(t)
	w.ahead = -50
	if w.find(0); w.refresh() == nil {
		t.Error("a refresh succeeded with no figure")
	}
}

func TestATrustlineSaysWhatItsIssuerCanDo(t *testing.T) {
	for flags, want := range map[xdr.TrustLineFlags]string{1: "", 0: " true false", 2: " true false", 5: " false true"} {
		w := newWorld(t, usdc)
		p := w.find(0)
		w.pay(p, "native", 1)
		key, entry := assettest.EntryWithFlags(p.Address, usdc, 1, flags)
		w.entries[key] = entry
		w.wait(0)
		w.expect(p, "open [{native 0.0000001} {"+usdc+" 0.0000001"+want+"}]")
	}
}

func TestARequestIsForOneRecipient(t *testing.T) {
	w := newWorld(t)
	other := book.Account{Index: 1}
	for i := range 5 {
		w.find(chain.Day)
		if i < 3 {
			w.Consider(other.Announce(strkey.MustEncode(strkey.VersionByteAccountID, append(make([]byte, 31), byte(100+i))), book.Announcement{ID: eventid.New(1, 1, 0, 0)}), false)
		}
	}
	if w.wait(0); !slices.Equal(w.asked, []int{5, 3}) {
		t.Errorf("requests of %v keys", w.asked)
	}
}

func TestThePauseDoublesForADay(t *testing.T) {
	w := newWorld(t)
	w.find(0)
	w.wait(40 * hour)
	for i := range len(w.askedAt) - 1 {
		if pause := w.askedAt[i+1] - w.askedAt[i]; pause != firstPause<<i {
			t.Errorf("pause %d is %d ms", i, pause)
		}
	}
	if len(w.asked) != 1+recheckLevels {
		t.Errorf("%d lookups", len(w.asked))
	}
}

func TestDustNeitherFloodsTheServerNorHoldsUpAPayment(t *testing.T) {
	w := newWorld(t)
	for range 10_000 {
		w.find(0)
	}
	if w.wait(0); len(w.asked) != 50 || slices.Min(w.asked) != 200 {
		t.Fatalf("discovery took requests of %v keys", w.asked)
	}
	if w.wait(60 * second); len(w.asked) > 50+15 {
		t.Errorf("%d rechecks in the first minute", len(w.asked)-50)
	}
	p := w.find(0)
	w.wait(0)
	w.pay(p, "native", 1)
	w.wait(2 * second)
	w.expect(p, "open [{native 0.0000001}]")
	if w.wait(24 * hour); len(w.asked) > 400 {
		t.Errorf("%d requests in a day", len(w.asked))
	}
}

func TestAFailedLookupKeepsTheLastFigure(t *testing.T) {
	key, entry := assettest.Entry(strkey.MustEncode(strkey.VersionByteAccountID, make([]byte, 32)), "native", 0)
	listing := func(key string, entry []byte) string {
		return fmt.Sprintf(`{"result":{"entries":[{"key":%q,"xdr":%q}],"latestLedger":200000}}`, base64.StdEncoding.EncodeToString([]byte(key)), base64.StdEncoding.EncodeToString(entry))
	}
	for name, c := range map[string]struct {
		fault any
		code  string
	}{
		"down": {503, fault.Stalled}, "forbidden": {403, fault.Refused}, "told to wait": {429, fault.Stalled},
		"no such method": {`{"error":{"code":-32601,"message":"no"}}`, fault.Refused},
		"no list":        {`{"result":{"latestLedger":200000}}`, fault.Stalled},
		"no ledger":      {`{"result":{"entries":[]}}`, fault.Stalled},
		"far behind":     {`{"result":{"entries":[],"latestLedger":5}}`, fault.Stalled},
		"cut short":      {`{"result":{"latestLedger":200000,"entries":[`, fault.Stalled},
		"a page":         {"<html>", fault.Stalled},
		"another's":      {listing(key+"more", entry), fault.Stalled},
		"half an entry":  {listing(key, entry[:44]), fault.Stalled},
		"no xdr":         {listing(key, nil), fault.Stalled},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p := w.find(0)
			w.pay(p, "native", 10_000_000)
			w.wait(0)
			w.fault = c.fault
			for range 2 {
				if err := w.refresh(); err == nil || err.Code != c.code || w.Warning().Code != fault.BalancesFailed || p.Funds.Ledger != firstLedger {
					t.Fatalf("the refresh gave ledger %d and %+v", p.Funds.Ledger, err)
				}
			}
			w.expect(p, "open [{native 1.0000000}]")
			before := len(w.asked)
			if w.wait(hour); len(w.asked) > before+50 || w.Awaits(p) {
				t.Errorf("%d requests in an hour of failure", len(w.asked)-before)
			}
			w.fault = nil
			w.pay(p, "native", 20_000_000)
			w.wait(11 * 60 * second)
			if w.expect(p, "open [{native 2.0000000}]"); w.Warning() != nil {
				t.Errorf("still warns: %+v", w.Warning())
			}
		})
	}
}

func TestAServerOnAnotherNetworkIsToldNoAddress(t *testing.T) {
	w := newWorld(t)
	w.network = "theirs"
	p := w.find(0)
	if err := w.refresh(); err == nil || err.Code != fault.WrongNetwork || len(w.asked) > 0 || p.Funds.Ledger != 0 {
		t.Fatalf("%d lookups, and %+v", len(w.asked), err)
	}
	if w.network = "ours"; w.refresh() != nil {
		t.Error("it was not forgiven")
	}
}

func TestARefreshAsksAgainForWhatWasInFlight(t *testing.T) {
	w := newWorld(t)
	p := w.find(chain.Day)
	w.wait(0)
	w.Refresh(w.account.Payments)
	w.Step()
	over := w.Refresh(w.account.Payments)
	w.flying[0]()
	w.flying = nil
	w.pay(p, "native", 1)
	if done, _ := over(); done {
		t.Error("an older request settled it")
	}
	w.wait(0)
	w.expect(p, "open [{native 0.0000001}]")
}

func TestOneAddressOfTwoRecipientsAndARemovedOne(t *testing.T) {
	w := newWorld(t)
	twin, removed := book.Account{Index: 1}, book.Account{Index: 2}
	p := w.find(chain.Day)
	again := twin.Announce(p.Address, book.Announcement{ID: eventid.New(1, 1, 0, 0)})
	w.Consider(removed.Announce(issuer[:55]+"?", book.Announcement{ID: eventid.New(1, 1, 0, 0)}), false)
	w.Consider(again, false)
	removed.Removed = true
	w.wait(0)
	if w.expect(again, "absent []"); !slices.Equal(w.asked, []int{1, 1}) {
		t.Errorf("requests of %v keys", w.asked)
	}
}
