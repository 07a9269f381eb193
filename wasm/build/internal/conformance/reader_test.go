package conformance

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
)

// Package event tests parsing against Stellar's libraries. Here the module's kernel for runs of like events must agree with parsing.

var announcers = []string{"CFIRST", "COTHER"}

const firstLedger = 1_000_000

// eventKind is what the events of a run share.
type eventKind struct {
	layout2                bool
	scheme                 byte
	contract, metadataSize int
}

func (s source) event(kind eventKind, id eventid.ID) []byte {
	key, r, hash, metadata := s.bytes(), s.bytes(), s.bytes(), s.bytes()
	words := func(values ...byte) (out []byte) {
		for _, value := range values {
			out = append(out, 0, 0, 0, value)
		}
		return out
	}
	third, first := append(words(18, 0, 0), key[:]...), append(words(18, 0, 0), hash[:]...)
	if kind.layout2 {
		third, first = words(3, hash[0]), third
	}
	value := slices.Concat(words(16, 1, 3), first, words(13, 32), r[:], words(13, byte(kind.metadataSize)), metadata[:kind.metadataSize], make([]byte, -kind.metadataSize&3))
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, `{"ledger":%d,"ledgerClosedAt":"20%02d-01-02T03:04:%02dZ","contractId":%q,"id":"%s","txHash":"%x","topic":[%q,%q,%q],"value":%q}`,
		id.Ledger(), hash[1]%100, hash[2]%60, announcers[kind.contract], id.Append(nil), hash, event.AnnounceTopic, encode(words(3, kind.scheme)), encode(third), encode(value))
}

func pageOf(events [][]byte) []byte {
	return fmt.Appendf(nil, `{"id":1,"result":{"events":[%s],"latestLedger":2000000}}`, bytes.Join(events, []byte(",")))
}

func checkAgainstParsing(t *testing.T, page []byte, filter event.Filter, chunkSize int) {
	t.Helper()
	read := func(templates *event.Templates) []any {
		var reader event.Reader
		batch, renderer := new(event.Batch), event.Renderer{Contracts: announcers}
		reader.Reset(filter, batch, templates)
		for chunk := range slices.Chunk(page, chunkSize) {
			reader.Write(chunk)
		}
		reader.Close()
		outcome := []any{reader.Problem, reader.Reply, batch.Counts, batch.Records, batch.Places, batch.MetadataBytes()}
		for i := range batch.Len() {
			outcome = append(outcome, string(renderer.Announcement(batch, i)))
		}
		return outcome
	}
	got, want := read(new(event.Templates)), read(nil)
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("got  %+v\nwant %+v", got[i], want[i])
		}
	}
}

func TestRunsOfEventsAgreeWithParsing(t *testing.T) {
	random := seeded(12)
	r := rand.New(random)
	for trial := range 30 {
		var events [][]byte
		var ids []eventid.ID
		var kind eventKind
		id := eventid.New(firstLedger, 1, 0, 0)
		for i := range 300 {
			if i == 0 || r.IntN(2+10*trial) == 0 {
				kind = eventKind{r.IntN(2) == 0, []byte{1, 2, 2, 3}[r.IntN(4)], r.IntN(2), []int{0, 1, 1, 1, 2, 16, 17}[r.IntN(7)]}
			}
			switch r.IntN(3 + trial) {
			case 0:
				id = eventid.New(id.Ledger()+1+r.Uint32N(1000), r.Uint32N(1<<19), r.Uint32N(1<<12), r.Uint32N(1<<31))
			case 1:
				id.Operation, id.Index = id.Operation+1, 0
			default:
				id.Index += 1 + r.Uint32N(1<<20)
			}
			events, ids = append(events, random.event(kind, id)), append(ids, id)
		}
		filter := event.Filter{Contracts: announcers, Through: eventid.MaxLedger}
		if trial%3 == 0 {
			filter.After, filter.Through = ids[r.IntN(100)], ids[100+r.IntN(200)].Ledger()
		}
		checkAgainstParsing(t, pageOf(events), filter, []int{1 << 20, 5000}[trial%2])
	}
}

func TestARunEndsAtAnEventThatParsingWouldRefuse(t *testing.T) {
	random, kind := seeded(13), eventKind{layout2: true, scheme: 2, metadataSize: 1}
	filter := event.Filter{Contracts: announcers, Through: eventid.MaxLedger}
	var events [][]byte
	for i := range uint32(12) {
		events = append(events, random.event(kind, eventid.New(firstLedger, 5, 0, 4_294_967_280+i)))
	}
	// That is late enough to be in a run, after the batch's memory for metadata has grown.
	events = slices.Insert(events, 0, random.event(eventKind{scheme: 1, metadataSize: 32}, eventid.New(firstLedger, 1, 0, 0)))
	target := events[10]
	for at, sound := range target {
		for _, target[at] = range []byte{sound + 1, sound - 1, '9', '\\'} {
			checkAgainstParsing(t, pageOf(events), filter, 1<<20)
		}
		target[at] = sound
	}
	events[10] = random.event(kind, eventid.EndOf(firstLedger))
	checkAgainstParsing(t, pageOf(events), filter, 1<<20)
}
