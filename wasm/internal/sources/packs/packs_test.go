package packs

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/format/pack"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// The sample has 12 announcements in ledgers 100 to 199, and none in 200 to 249.
const packName = "100-199-70550a2987bdd064.pack"

var sampleContracts = []string{devnet.Contract, "CCI5ARN2PCXEHOUNP37ANGVOW2MI6Z54KOG3IOILTASAOXH7A7TTE5UX"}

func sample(t *testing.T, name string) []byte {
	data, err := os.ReadFile("../../format/pack/testdata/v1/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// liveParts holds the parts that have been announced and not discarded.
type liveParts map[*event.Part]bool

func (l liveParts) Changed(part *event.Part) { l[part] = true }
func (l liveParts) Discard(part *event.Part) { delete(l, part) }

func newPacks(contracts ...string) (source.Source, liveParts) {
	parts := liveParts{}
	return New(&source.Env{Contracts: contracts, Keep: event.KeepScannable, Pool: new(event.Pool), Parts: parts}), parts
}

func serve(call source.Call, body []byte) source.Outcome {
	end := fetch.Ending{Status: fetch.StatusOK}
	if _, more := call.Reader.Write(body); !more {
		end.Cut = fetch.Unwanted
	}
	return call.Close(end)
}

func askManifest(p source.Source) source.Call { return p.Ask(p.Introduction()[0], source.Try{}) }

func opened(t *testing.T) (source.Source, liveParts) {
	p, parts := newPacks(sampleContracts...)
	if got := serve(askManifest(p), sample(t, pack.ManifestName)); got.Trouble.Cure != source.None {
		t.Fatal(got.Trouble)
	}
	return p, parts
}

func ledgers(from, to uint32) span.Span { return span.Span{From: from, To: to} }

func TestTheManifestGivesTheFactsWithOrWithoutAByteOrderMark(t *testing.T) {
	for _, mark := range []string{"", "\uFEFF"} {
		p, _ := newPacks(devnet.Contract)
		call := askManifest(p)
		if call.Method != wire.GetFresh || string(call.Payload) != "manifest.json" {
			t.Errorf("asked for %s by method %d", call.Payload, call.Method)
		}
		got, facts := serve(call, append([]byte(mark), sample(t, pack.ManifestName)...)), p.Facts()
		if got.Trouble.Cure != source.None || !facts.Described || facts.Network != "stealthscan devnet ; synthetic" ||
			facts.Oldest.Ledger != 100 || facts.Latest.Ledger != 249 || len(facts.Times) != 2 {
			t.Errorf("after %q: %+v, and %+v", mark, got.Trouble, facts)
		}
	}
}

func TestAManifestThatCannotBeUsed(t *testing.T) {
	good := sample(t, pack.ManifestName)
	for _, c := range []struct {
		contract    string
		body        []byte
		status      uint32
		cure        source.Cure
		code, cause string
	}{
		{status: 404, cure: source.Absent, code: fault.Refused, cause: "no manifest.json"},
		{status: 403, cure: source.Refuse, cause: "HTTP 403"},
		{status: 503, cure: source.Retry, cause: "HTTP 503"},
		{body: good[:len(good)-9], cure: source.Damaged, cause: "not a manifest"},
		{body: bytes.Replace(good, []byte("249"), []byte("250"), 1), cure: source.Damaged, cause: "checksum"},
		{body: make([]byte, pack.MaxManifestSize+1), cure: source.Refuse, code: fault.BadData, cause: "larger than 8 MiB"},
		{body: good, contract: "COTHER", cure: source.Misfit, cause: "no packs for contract COTHER"},
	} {
		p, _ := newPacks(devnet.Contract, c.contract)
		var got source.Trouble
		if c.body != nil {
			got = serve(askManifest(p), c.body).Trouble
		} else {
			got = askManifest(p).Close(fetch.Ending{Status: c.status}).Trouble
		}
		if got.Cure != c.cure || got.Code != c.code || !strings.Contains(got.Cause, c.cause) || p.Facts().Described {
			t.Errorf("%s: got %+v, and described is %t", c.cause, got, p.Facts().Described)
		}
	}
}

func TestHoldsAndFitsOneEntryAtATime(t *testing.T) {
	p, _ := opened(t)
	for around, want := range map[span.Span]source.Hold{
		ledgers(1, 99): source.Lacked, ledgers(100, 199): source.Held, ledgers(200, 249): source.Held, ledgers(250, eventid.MaxLedger): source.Lacked,
	} {
		for _, ledger := range []uint32{around.From, around.To} {
			if hold, same := p.Holds(ledger, source.Horizon{}); hold != want || same != around {
				t.Errorf("ledger %d: hold %d for %v, want %d for %v", ledger, hold, same, want, around)
			}
		}
	}
	for order, want := range map[span.Order]source.Piece{
		span.OldestFirst: {Ledgers: ledgers(150, 199)},
		span.NewestFirst: {Ledgers: ledgers(200, 220), Empty: true},
	} {
		if got := p.Fit(source.Offer{Ledgers: ledgers(150, 220), Order: order}); got != want {
			t.Errorf("order %d: got %+v, want %+v", order, got, want)
		}
	}
}

func TestAPackProvesJustThePieceAskedFor(t *testing.T) {
	p, parts := opened(t)
	read := func(piece span.Span) []event.Place {
		call := p.Read(piece, 1, nil, source.Try{})
		if call.Method != wire.Get || string(call.Payload) != packName || call.Reader.Size() != 556 {
			t.Fatalf("asked for %d bytes of %s by method %d", call.Reader.Size(), call.Payload, call.Method)
		}
		got := serve(call, sample(t, packName))
		if got.Page == nil || got.Page.Ledgers != piece || len(got.Page.Parts) != 1 || !got.Page.Parts[0].Whole || !parts[got.Page.Parts[0]] {
			t.Fatalf("%v: got %+v", piece, got)
		}
		places, occupied := got.Page.Parts[0].Batch.Places, span.Set{}
		for _, place := range places {
			occupied = occupied.With(ledgers(place.ID().Ledger(), place.ID().Ledger()))
		}
		if got.Page.Skipped != piece.Len()-occupied.Len() {
			t.Errorf("%v: %d skipped, with announcements in %v", piece, got.Page.Skipped, occupied)
		}
		return places
	}
	whole, pieces := read(ledgers(100, 199)), slices.Concat(read(ledgers(100, 100)), read(ledgers(101, 198)), read(ledgers(199, 199)))
	if len(whole) != 12 || !slices.Equal(pieces, whole) {
		t.Errorf("the pieces hold %v, and the whole %v", pieces, whole)
	}
}

func TestABadPackProvesNothing(t *testing.T) {
	good := sample(t, packName)
	for cause, body := range map[string][]byte{
		"its size":     good[:555],
		"its checksum": slices.Concat(good[:555], []byte{^good[555]}),
		"larger than":  slices.Concat(good, []byte{0}),
	} {
		p, parts := opened(t)
		got := serve(p.Read(ledgers(100, 199), 1, nil, source.Try{}), body)
		if got.Trouble.Cure != source.Damaged || !strings.Contains(got.Trouble.Cause, cause) || got.Page != nil || len(parts) != 0 {
			t.Errorf("%s: got %+v, and %d parts", cause, got, len(parts))
		}
	}
}

func TestAMissingPackRaisesTheManifestAgainAndASlowOneIsNotNarrowed(t *testing.T) {
	for status, want := range map[uint32]source.Cure{404: source.Absent, 403: source.Absent, 504: source.Retry, 401: source.Refuse} {
		p, _ := opened(t)
		got := p.Read(ledgers(100, 199), 1, nil, source.Try{}).Close(fetch.Ending{Status: status})
		if got.Trouble.Cure != want || got.Page != nil || slices.Equal(got.Next, p.Introduction()) != (want == source.Absent) {
			t.Errorf("HTTP %d: got %+v", status, got)
		}
	}
}
