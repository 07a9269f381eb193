package lake

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// liveParts holds the parts that have been announced and not discarded.
type liveParts map[*event.Part]bool

func (l liveParts) Changed(part *event.Part) { l[part] = true }
func (l liveParts) Discard(part *event.Part) { delete(l, part) }

// host plays the host's lake reader.
type host struct {
	*testing.T
	source.Source
	parts liveParts
}

func newHost(t *testing.T, env source.Env) *host {
	h := &host{T: t, parts: liveParts{}}
	env.Contracts, env.Pool, env.Parts = []string{devnet.Contract}, new(event.Pool), h.parts
	h.Source = New(&env)
	return h
}

func (h *host) answer(call source.Call, want wire.LakeCall, result wire.LakeResult) source.Outcome {
	h.Helper()
	if got, _ := wire.DecodeLakeCall(call.Payload); call.Method != wire.CallLake || !reflect.DeepEqual(got, want) {
		h.Fatalf("asked %+v, want %+v", got, want)
	}
	call.Reader.Write(result.Encode())
	return call.Close(fetch.Ending{Status: fetch.StatusOK})
}

func (h *host) ask(topic source.Topic, ledger uint32) source.Call {
	return h.Ask(source.Question{Topic: topic, Ledger: ledger}, source.Try{})
}

func (h *host) open(passphrase string, ledgersPerObject uint32) source.Outcome {
	key := [32]byte(strkey.MustDecode(strkey.VersionByteContract, devnet.Contract))
	return h.answer(h.Ask(h.Introduction()[0], source.Try{}), wire.LakeCall{Operation: wire.OpenLake, Contracts: [][32]byte{key}},
		wire.LakeResult{Passphrase: passphrase, LedgersPerObject: ledgersPerObject})
}

func (h *host) findNewest(hint, from, newest uint32) source.Outcome {
	h.Helper()
	return h.answer(h.ask(source.Window, hint), wire.LakeCall{Operation: wire.FindNewest, Ledger: from}, wire.LakeResult{Newest: newest})
}

func (h *host) read(piece span.Span, result wire.LakeResult) source.Outcome {
	return h.answer(h.Read(piece, 1, nil, source.Try{}), wire.LakeCall{Operation: wire.ReadObject, Ledger: piece.From}, result)
}

func (h *host) wantHeld(retained, through uint32) {
	h.Helper()
	if hold, same := h.Holds(through, source.Horizon{Retained: retained}); hold != source.Held || same != ledgers(1, through) {
		h.Errorf("hold %d for %v, want all up to %d", hold, same, through)
	}
}

func ledgers(from, to uint32) span.Span { return span.Span{From: from, To: to} }

func announcementIn(ledger uint32) wire.LakeEvent {
	e := devnet.Announcement{Scheme: 1, Metadata: []byte{7}}.At(devnet.Position{})
	return wire.LakeEvent{ID: eventid.New(ledger, 1, 0, 0), Body: slices.Concat([]byte{0, 0, 0, 3}, slices.Concat(e.Topics...), e.Value)}
}

func TestWithAnEndGivenOpeningIsEnough(t *testing.T) {
	h := newHost(t, source.Env{})
	if got, facts := h.open("net", 64), h.Facts(); len(got.Next) != 0 || !facts.Described || facts.Network != "net" {
		t.Errorf("got %+v and %+v", got, facts)
	}
	h.wantHeld(0, eventid.MaxLedger)
}

func TestTheSearchForTheNewestObject(t *testing.T) {
	h := newHost(t, source.Env{NeedsEnd: true, Near: 500})
	if got := h.open("net", 1); !slices.Equal(got.Next, []source.Question{{Topic: source.Window, Ledger: 500}}) || h.Facts().Described {
		t.Fatalf("got %+v and %+v", got, h.Facts())
	}
	h.findNewest(500, 500, 900)
	h.wantHeld(0, 900)
	h.findNewest(0, 900, 0) // a search that finds nothing takes nothing away
	h.wantHeld(800, 900)
	h.wantHeld(2000, 1999) // it will have caught up with what RPC has dropped
	if hold, same := h.Holds(901, source.Horizon{}); hold != source.Lacked || same != ledgers(901, eventid.MaxLedger) || !h.Facts().Described {
		t.Errorf("hold %d for %v, with %+v", hold, same, h.Facts())
	}
}

func TestFindingNoObjectIsTroubleOnlyWithNoOtherSource(t *testing.T) {
	for alone, want := range map[bool]source.Cure{true: source.Absent, false: source.None} {
		h := newHost(t, source.Env{NeedsEnd: true, Alone: alone})
		h.open("net", 1)
		if got := h.findNewest(0, 0, 0); got.Trouble.Cure != want || h.Facts().Described == alone {
			t.Errorf("alone %t: got %+v and %+v", alone, got, h.Facts())
		}
	}
}

func TestOnlyTheFirstObjectsTimeIsTheOldest(t *testing.T) {
	h := newHost(t, source.Env{})
	h.findNewest(0, 0, 900)
	oldest := event.Mark{Ledger: 64, Time: 1000}
	for _, step := range []struct {
		from uint32
		mark event.Mark
	}{{1, oldest}, {700, event.Mark{Ledger: 700, Time: 4000}}} {
		times := []event.Mark{step.mark}
		got := h.answer(h.ask(source.CloseTime, step.from), wire.LakeCall{Operation: wire.ReadTimes, Ledger: step.from, Newest: 900}, wire.LakeResult{Times: times})
		if !slices.Equal(got.Times, times) || got.Searched != 900 || h.Facts().Oldest != oldest {
			t.Errorf("from %d: got %+v and %+v", step.from, got, h.Facts())
		}
	}
}

func TestFitsOneObject(t *testing.T) {
	h := newHost(t, source.Env{})
	h.open("net", 64)
	for offer, want := range map[source.Offer]span.Span{
		{Ledgers: ledgers(1, 200)}:                          ledgers(1, 63),
		{Ledgers: ledgers(64, 100)}:                         ledgers(64, 100),
		{Ledgers: ledgers(1, 200), Order: span.NewestFirst}: ledgers(192, 200),
	} {
		if got := h.Fit(offer); got != (source.Piece{Ledgers: want}) {
			t.Errorf("%+v: got %+v, want %v", offer, got, want)
		}
	}
}

func TestLargerObjectsGetFewerSlots(t *testing.T) {
	for _, c := range []struct {
		prefetch         int
		ledgersPerObject uint32
		want             fetch.Depth
	}{{0, 1, fetch.Depth{First: 32, Most: 640}}, {0, 64, fetch.Depth{First: 32, Most: 16}}, {5, 1, fetch.Depth{First: 5}}} {
		h := newHost(t, source.Env{Prefetch: c.prefetch})
		if h.open("net", c.ledgersPerObject); h.Traits().Slots != c.want {
			t.Errorf("%+v: got %+v", c, h.Traits().Slots)
		}
	}
}

func TestAnObjectProvesJustThePieceAskedFor(t *testing.T) {
	h, piece, times := newHost(t, source.Env{}), ledgers(70, 80), []event.Mark{{Ledger: 64, Time: 1000}}
	unplaced := announcementIn(0)
	unplaced.Unverified = true
	got := h.read(piece, wire.LakeResult{Times: times, Events: []wire.LakeEvent{unplaced, announcementIn(69), announcementIn(70), announcementIn(80), announcementIn(81)}})
	if got.Page == nil || got.Page.Ledgers != piece || !slices.Equal(got.Times, times) || len(got.Page.Parts) != 1 || !h.parts[got.Page.Parts[0]] {
		t.Fatalf("got %+v", got)
	}
	var kept []uint32
	for _, place := range got.Page.Parts[0].Batch.Places {
		kept = append(kept, place.ID().Ledger())
	}
	if !slices.Equal(kept, []uint32{0, 70, 80}) {
		t.Errorf("kept announcements of ledgers %v", kept)
	}
	if empty := h.read(piece, wire.LakeResult{}); empty.Page == nil || empty.Page.Ledgers != piece || len(empty.Page.Parts) != 0 || empty.Warning != nil {
		t.Errorf("an empty object gives %+v", empty)
	}
}

func TestOnlyTheFirstUndecodedLedgersAreNamed(t *testing.T) {
	h := newHost(t, source.Env{})
	var named []uint32
	for ledger := uint32(1); ledger <= 9; ledger++ {
		if w := h.read(ledgers(ledger, ledger), wire.LakeResult{Undecoded: ledger}).Warning; w != nil && w.Code == fault.Undecoded {
			named = append(named, w.MissingFrom)
		}
	}
	if !slices.Equal(named, []uint32{1, 2, 3, 4, 5, 0}) {
		t.Errorf("warned of %v", named)
	}
}

func TestAMalformedResultProvesNothing(t *testing.T) {
	h, stranger := newHost(t, source.Env{}), announcementIn(5)
	stranger.Contract = 1
	for name, got := range map[string]source.Outcome{
		"no passphrase":    h.open("", 1),
		"empty objects":    h.open("net", 0),
		"no body":          h.Read(ledgers(5, 5), 1, nil, source.Try{}).Close(fetch.Ending{}),
		"another contract": h.read(ledgers(5, 5), wire.LakeResult{Events: []wire.LakeEvent{announcementIn(5), stranger}}),
	} {
		if got.Trouble.Cure != source.Damaged || got.Page != nil || len(h.parts) != 0 || h.Facts().Described {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestFailures(t *testing.T) {
	h := newHost(t, source.Env{})
	read := func() source.Call { return h.Read(ledgers(5, 5), 1, nil, source.Try{}) }
	for name, c := range map[string]struct {
		call  source.Call
		end   fetch.Ending
		cure  source.Cure
		words string
	}{
		"a denied lake":   {h.ask(source.Network, 0), fetch.Ending{Failure: wire.Denied}, source.Refuse, "may be read"},
		"an absent lake":  {h.ask(source.Network, 0), fetch.Ending{Failure: wire.Absent}, source.Absent, "lake's location"},
		"a failed search": {h.ask(source.Window, 0), fetch.Ending{Status: 503}, source.Retry, "giving an end avoids"},
		"a denied object": {read(), fetch.Ending{Failure: wire.Denied}, source.Absent, ""},
		"a slow object":   {read(), fetch.Ending{Status: 504}, source.Retry, "HTTP 504"},
	} {
		if got := c.call.Close(c.end).Trouble; got.Cure != c.cure || !strings.Contains(got.Cause+got.Advice, c.words) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
