package book

import (
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	rows "github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
)

var token = rows.Asset{Code: [12]byte{'U', 'S', 'D'}, Issuer: [32]byte{7}}

func announcedByCA(a *Account, address string, ledger uint32) *Payment {
	made := announcement(ledger, false, false)
	made.Members += `,"contractId":"CA"`
	return a.Announce(address, made)
}

func statementIn(b opened, address string) string {
	var out json.Object
	b.ShowsTransfers = true
	b.Describe(b.Find("alice").payment(address), &out, 0)
	return string(out.Close())
}

// paidBook has a row of each kind, an acknowledged transfer, and a reading with a gap and an unsure start.
func paidBook() (store, opened) {
	s, b := store{}, open(1)
	a := enrolled(b, "alice")
	a.Cover(upTo(900))
	announcedByCA(a, "GEARLY", 50)
	announcedByCA(a, "GUNPAID", 700)
	announcedByCA(a, "GCAPPED", 700).Take(&rows.Row{Kind: rows.Partial, Reason: rows.Capped, Ledger: 710})
	p := announcedByCA(a, "GPAID", 600)
	for _, row := range []rows.Row{
		{Kind: rows.Received, Ledger: 599, Amount: 400_000_000, HasCounterparty: true, Counterparty: [32]byte{9}, Memo: rows.Memo{Type: rows.TextMemo, Value: "\"7\"\n"}},
		{Kind: rows.Received, Ledger: 610, Transaction: 3, Operation: 2, Asset: token, Amount: 1, Flags: rows.Revocable},
		{Kind: rows.Offered, Ledger: 620, Amount: 50},
		{Kind: rows.Sent, Ledger: 630, Amount: 100_000_000},
		{Kind: rows.Holding, Ledger: 630, Amount: 299_999_900},
		{Kind: rows.Holding, Ledger: 640, Asset: token, Flags: rows.Frozen},
		{Kind: rows.Claimable, Ledger: 610, Asset: token, Amount: 1, Balance: [32]byte{1}},
		{Kind: rows.Unclaimable, Ledger: 650, Balance: [32]byte{2}},
	} {
		row.Time = 5 * int64(row.Ledger)
		p.Take(&row)
	}
	unsure := span.Set{{From: 1, To: 99}, {From: 300, To: 400}}
	for _, read := range []Reading{
		{span.Span{From: 1, To: 99}, BeforeIndex, unsure}, {span.Span{From: 100, To: 199}, Held, unsure},
		{span.Span{From: 200, To: 299}, InGap, unsure}, {span.Span{From: 300, To: 900}, Held, unsure},
	} {
		a.Transfers.Advance(a.Covered, read)
	}
	s.save(b, a)
	b.HandTransfer(p.Rows[0])
	s.save(b)
	return s, b
}

// Never edit the sample.
func TestTheSampleWithTransfersOpensWholeInAnyOrder(t *testing.T) {
	_, whole := paidBook()
	sample, err := os.ReadFile("testdata/v2-transfers.records")
	if err != nil {
		t.Fatal(err)
	}
	s, r := store{}, rand.New(rand.NewPCG(1, 2))
	s.apply(sample)
	for range 50 {
		records := slices.Repeat(s.records(), 2)
		r.Shuffle(len(records), reflect.Swapper(records))
		b := open(2, records...)
		for _, p := range whole.Find("alice").Payments {
			if got, want := statementIn(b, p.Address), statementIn(whole, p.Address); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
		if owed := b.Find("alice").UnhandedTransfers(); b.Problem() != nil || len(owed) != 1 || owed[0].Decode().Ledger != 610 {
			t.Fatalf("%v, with %d transfers owed", b.Problem(), len(owed))
		}
	}
}

func TestAStatementSaysWhatIsHeldAndWhatMayBeMissing(t *testing.T) {
	_, b := paidBook()
	for address, parts := range map[string][]string{
		"GEARLY":  {`"transfers":[],"transfersArePartial":true,"whyPartial":"index_gap","announcements"`},
		"GCAPPED": {`"transfers":[],"transfersArePartial":true,"whyPartial":"capped","announcements"`},
		"GUNPAID": {`"transfers":[],"funds":{"account":"absent"`},
		"GPAID":   {`"memo":{"type":"text","value":"\u00227\u0022\u000a"}`, `"amount":"29.9999900"`, `"frozen":true`, `"claimable":[{"id":"0000000001`, `}],"funds":{"account":"open"`},
	} {
		for _, part := range parts {
			if got := statementIn(b, address); !strings.Contains(got, part) {
				t.Errorf("%s lacks %s", got, part)
			}
		}
	}
}

// A merchant's books hold these ids, so they may never change.
func TestATransfersIDIsMadeOfItsMovementAlone(t *testing.T) {
	row := rows.Row{Address: [32]byte{1}, Ledger: 610, Transaction: 3, Operation: 2, Asset: token, Filed: 700, Amount: 5}
	if got := transferID(&row); got != "0000002619930062850-0d630c5e7ef808a9c5bb055d4ddd4c5c" {
		t.Errorf("got %s", got)
	}
}

func TestAWriterThatIsBehindCannotBringBackAnOldBalance(t *testing.T) {
	s, ahead := paidBook()
	behind := open(2, s.records()...)
	ahead.Find("alice").payment("GPAID").Take(&rows.Row{Kind: rows.Holding, Ledger: 800, Amount: 77})
	s.save(ahead, ahead.Find("alice"))
	behind.Find("alice").payment("GPAID").Take(&rows.Row{Kind: rows.Holding, Ledger: 700, Amount: 5})
	s.save(behind, behind.Find("alice"))
	if got := statementIn(open(3, s.records()...), "GPAID"); !strings.Contains(got, `"amount":"0.0000077"`) {
		t.Errorf("got %s", got)
	}
}

func TestALookupHidesNoAssetThatItDidNotAskFor(t *testing.T) {
	_, b := paidBook()
	b.Find("alice").payment("GPAID").Observe(Funds{Account: Open, Ledger: 890, Balances: []Balance{{Asset: "native", Amount: "1.0000000"}}}, false)
	if got := statementIn(b, "GPAID"); !strings.Contains(got, `"ledger":890,"balances":[{"asset":"native","amount":"1.0000000"},{"asset":"USD:`) {
		t.Errorf("got %s", got)
	}
}

func TestARowThatIsReadAgainIsMendedAndLosesNoMemo(t *testing.T) {
	s, b := paidBook()
	p := b.Find("alice").payment("GPAID")
	p.Take(&rows.Row{Kind: rows.Received, Ledger: 599, Amount: 400_000_000})
	p.Take(&rows.Row{Kind: rows.Offered, Ledger: 620, Amount: 51})
	s.save(b, p.Account)
	reopened := open(2, s.records()...)
	if got := statementIn(reopened, "GPAID"); !strings.Contains(got, "0.0000051") || !strings.Contains(got, `"memo"`) || !reopened.IsRead(reopened.Find("alice").payment("GPAID")) {
		t.Errorf("got %s", got)
	}
}
