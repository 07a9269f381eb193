package event

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/shareddata"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// rewrite writes a JSON value again as a proxy might: in another order, spaced and escaped.
func rewrite(r *rand.Rand, value any) string {
	space := func() string { return []string{"", "", " ", "\r\n\t"}[r.IntN(4)] }
	var items []string
	switch value := value.(type) {
	case map[string]any:
		value["extra"] = []any{map[string]any(nil)["none"], "]}", 1.5}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			items = append(items, rewrite(r, name)+":"+rewrite(r, value[name]))
		}
		r.Shuffle(len(items), reflect.Swapper(items))
		return space() + "{" + strings.Join(items, ",") + "}" + space()
	case []any:
		for _, item := range value {
			items = append(items, rewrite(r, item))
		}
		return space() + "[" + space() + strings.Join(items, ",") + "]"
	case string:
		for _, c := range value {
			items = append(items, []string{strings.ReplaceAll(string(c), "/", `\/`), fmt.Sprintf(`\u%04X`, c)}[r.IntN(9)/8])
		}
		return space() + `"` + strings.Join(items, "") + `"` + space()
	}
	return space() + string(must(json.Marshal(value))) + space()
}

func TestReaderAgreesWithTheLibraries(t *testing.T) {
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 0))
		events := randomEvents(r, 80, []float64{0, 0.1, 0.7}[seed%3])
		var want []rendered
		for _, e := range events {
			if announcement, ok := byLibrary(e); ok {
				want = append(want, announcement)
			}
		}
		var tree any
		plain := pageOf(events)
		must(0, json.Unmarshal(plain, &tree))
		templates := new(Templates)
		for name, body := range map[string][]byte{
			"plain": plain, "indented": must(json.MarshalIndent(tree, "", "  ")), "rewritten": []byte("\uFEFF" + rewrite(r, tree)),
		} {
			most := []int{3, 700, 5000, 1 << 20}[seed%4]
			got := readAll(t, body, templates, func() int { return 1 + r.IntN(most) })
			if !slices.Equal(got.Announcements, want) || got.Counts.Seen != 80 || got.Reply.Events != 80 || got.Reply.ID != 7 ||
				got.Reply.Cursor != eventid.EndOf(1035099) || got.Reply.Latest != (Mark{Ledger: 9, Time: 45}) || got.Reply.Oldest != (Mark{Ledger: 2, Time: 10}) {
				t.Fatalf("seed %d, %s: %q, %d announcements of %d, %+v", seed, name, got.Problem, len(got.Announcements), len(want), got.Reply)
			}
		}
	}
}

func TestReaderOnRealReplies(t *testing.T) {
	var exchanges []struct{ Name, Response string }
	shareddata.JSON(t, "rpc-transcripts.json", &exchanges)
	for _, exchange := range exchanges {
		var want struct {
			Result *protocol.GetEventsResponse
			Error  struct {
				Code    int64
				Message string
			}
		}
		var reader Reader
		reader.Reset(Filter{}, nil, nil)
		reader.Write([]byte(exchange.Response))
		reader.Close()
		got := reader.Reply
		if err := json.Unmarshal([]byte(exchange.Response), &want); (err != nil) != (reader.Problem != "") {
			t.Errorf("%s: %q, but the library says %v", exchange.Name, reader.Problem, err)
		} else if got.ErrorCode != want.Error.Code || got.ErrorMessage != want.Error.Message || want.Result != nil &&
			(got.Events != len(want.Result.Events) || got.Latest.Ledger != want.Result.LatestLedger || got.HasCursor && string(got.Cursor.Append(nil)) != want.Result.Cursor) {
			t.Errorf("%s: %+v", exchange.Name, got)
		}
	}
}

func TestNoPartOfAReplyPasses(t *testing.T) {
	page := pageOf(randomEvents(rand.New(rand.NewPCG(1, 0)), 4, 0))
	for size := range len(page) {
		if got := readAll(t, page[:size], new(Templates), whole); got.Problem == "" {
			t.Fatalf("%d bytes of %d passed", size, len(page))
		}
	}
}

// Whatever one byte of an event becomes, its template must give what parsing it gives.
func TestTemplatesAgreeWithParsing(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for layout := range 2 {
		events := slices.DeleteFunc(randomEvents(r, 30, 0), func(e protocol.EventInfo) bool { return len(e.TopicXDR) != 3+layout || e.TxIndex < 10 })[:3]
		page, templates := pageOf(events), new(Templates)
		if readAll(t, page, templates, whole); len(templates.list) == 0 {
			t.Fatal("no template was learned")
		}
		for at := bytes.LastIndex(page, []byte(`,{"type"`)); at < bytes.Index(page, []byte(`],"cursor"`)); at++ {
			for _, c := range []byte{page[at] + 1, "09AQz+/=\"\\ \n\x7f\xc3"[r.IntN(14)], byte(r.Uint32())} {
				changed := slices.Clone(page)
				changed[at] = c
				if got, want := readAll(t, changed, new(Templates), whole), readAll(t, changed, nil, whole); !reflect.DeepEqual(got, want) {
					t.Fatalf("%s\ngot  %+v\nwant %+v", changed, got, want)
				}
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(pageOf(randomEvents(rand.New(rand.NewPCG(seed, 0)), 4, float64(seed)/8)), uint16(1<<(4*seed)))
	}
	f.Add([]byte(`{"id":null,"error":{"code":-32600,"message":"\u003e"},"result":null}`), uint16(5))
	f.Fuzz(func(t *testing.T, body []byte, chunkSize uint16) {
		want := readAll(t, body, nil, whole)
		if got := readAll(t, body, new(Templates), func() int { return int(chunkSize) + 1 }); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %+v\nwant %+v", got, want)
		}
		if want.Problem == "" && !json.Valid(bytes.TrimLeft(body, "\uFEFF \t\r\n")) {
			t.Fatal("it accepted what is not JSON")
		}
	})
}

func TestReadingAllocatesNothing(t *testing.T) {
	page := pageOf(randomEvents(rand.New(rand.NewPCG(3, 0)), 500, 0.1))
	escaped := bytes.ReplaceAll(page, []byte("/"), []byte(`\/`))
	for name, body := range map[string][]byte{"plain": page, "escaped": escaped} {
		var reader Reader
		var batch Batch
		var templates Templates
		read := func() {
			batch.Reset(KeepTagged)
			reader.Reset(Filter{Contracts: contracts, Through: eventid.MaxLedger}, &batch, &templates)
			for chunk := range slices.Chunk(body, 16<<10) {
				reader.Write(chunk)
			}
		}
		for range 20 {
			read()
		}
		// The few are the page's two quoted close times.
		if allocations := testing.AllocsPerRun(10, read); allocations > 8 || batch.Len() < 400 {
			t.Errorf("%s: %v allocations for %d announcements", name, allocations, batch.Len())
		}
	}
}

func lakeEventOf(e protocol.EventInfo, tail []byte) wire.LakeEvent {
	body := binary.BigEndian.AppendUint32(nil, uint32(len(e.TopicXDR)))
	for _, part := range append(slices.Clone(e.TopicXDR), e.ValueXDR) {
		body = append(body, must(base64.StdEncoding.DecodeString(part))...)
	}
	id, _ := eventid.Parse([]byte(e.ID))
	return wire.LakeEvent{ID: id, Unverified: tail != nil, Body: append(body, tail...)}
}

func TestLakeEventsAgreeWithTheLibrary(t *testing.T) {
	for _, e := range randomEvents(rand.New(rand.NewPCG(4, 0)), 1000, 0.4) {
		want, readable := byLibrary(e)
		for _, tail := range [][]byte{nil, make([]byte, 40)} {
			batch := &Batch{Keep: KeepAll}
			if ok := ReadLakeEvents([]wire.LakeEvent{lakeEventOf(e, tail)}, Filter{Contracts: contracts, Through: eventid.MaxLedger}, batch); !ok || batch.Counts.Seen != 1 {
				t.Fatal(e)
			}
			if got := renderAll(t, batch); readable && (len(got) != 1 || got[0].StealthAddress != want.StealthAddress ||
				got[0].EphemeralPubKey != want.EphemeralPubKey || got[0].Metadata != want.Metadata || (got[0].ID == want.ID) != (tail == nil)) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	}
}

func TestAnUnknownKindOfCallerHidesNoPayment(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 0))
	caller, ephemeral := append([]byte{0, 0, 0, typeAddress, 0, 0, 0, 5}, randomBytes(r, 44)...), randomBytes(r, 32)
	events := slices.DeleteFunc(randomEvents(r, 9, 0), func(e protocol.EventInfo) bool { return len(e.TopicXDR) != 3 })[:1]
	events[0].ValueXDR = base64.StdEncoding.EncodeToString(devnet.Vec(caller, devnet.Bytes(ephemeral), devnet.Bytes([]byte{1})))
	if got := readAll(t, pageOf(events), nil, whole).Announcements; len(got) != 1 || got[0].EphemeralPubKey != fmt.Sprintf("%x", ephemeral) || got[0].Caller != "" {
		t.Fatalf("%+v", got)
	}
}

func FuzzObjectsAndLists(f *testing.F) {
	for _, e := range randomEvents(rand.New(rand.NewPCG(6, 0)), 6, 0.3) {
		f.Add((&wire.LakeResult{Events: []wire.LakeEvent{lakeEventOf(e, nil)}}).Encode())
	}
	f.Add([]byte("\x02\x01ff" + strings.Repeat("a0", 32) + "GAXA6GFROSFYSAZ6FGTK53TJW2WE22NSPJD5AZTP7VGLWOVIZP6TYIQD"))
	f.Fuzz(func(t *testing.T, data []byte) {
		batch := &Batch{Keep: KeepAll}
		result, _ := wire.DecodeLakeResult(data)
		ReadLakeEvents(result.Events, Filter{Contracts: contracts, Through: eventid.MaxLedger}, batch)
		renderAll(t, batch)

		batch.Reset(KeepTagged)
		ReadList(data, batch)
		if c := batch.Counts; c.Seen != int64(len(data)/ListItemSize) || c.Seen != int64(batch.Len())+c.Malformed+c.UnknownScheme {
			t.Fatalf("%+v for %d kept", c, batch.Len())
		}
	})
}

func BenchmarkReader(b *testing.B) {
	page := pageOf(randomEvents(rand.New(rand.NewPCG(7, 0)), 2000, 0))
	for name, templates := range map[string]*Templates{"templates": new(Templates), "parsing": nil} {
		b.Run(name, func(b *testing.B) {
			var reader Reader
			var batch Batch
			for b.Loop() {
				batch.Reset(KeepTagged)
				reader.Reset(Filter{Contracts: contracts, Through: eventid.MaxLedger}, &batch, templates)
				reader.Write(page)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/2000, "ns/event")
		})
	}
}

func TestAReplyIsRefusedAtItsFirstEntryTooMany(t *testing.T) {
	for count, refused := range map[int]bool{MaxEntries: false, 300_000: true} {
		var r Reader
		r.Write([]byte(`{"result":{"entries":[{}` + strings.Repeat(`,{}`, count-1) + `]}}`))
		if r.Close(); (r.Problem != "") != refused || len(r.Reply.Entries) > MaxEntries+1 {
			t.Errorf("%d entries give %d, and %q", count, len(r.Reply.Entries), r.Problem)
		}
	}
}
