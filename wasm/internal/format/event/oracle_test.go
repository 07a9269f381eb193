package event

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	protocol "github.com/stellar/go-stellar-sdk/protocols/rpc"
	sdk "github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/eventid"
)

// rendered is an announcement as the core delivers it.
type rendered struct {
	ID, LedgerClosedAt, TxHash, ContractID, StealthAddress, EphemeralPubKey, Metadata, Caller string
	Ledger, SchemeID, Layout, ViewTagBucket                                                   uint32
}

// byLibrary reads an event with Stellar's xdr.
func byLibrary(e protocol.EventInfo) (r rendered, ok bool) {
	defer func() { ok = recover() == nil && ok }() // the Must methods panic on another type
	decode := func(digits string) (value sdk.ScVal) {
		must(0, sdk.SafeUnmarshal(must(base64.StdEncoding.DecodeString(digits)), &value))
		return value
	}
	third, value := decode(e.TopicXDR[2]), *decode(e.ValueXDR).MustVec()
	r = rendered{
		ID: e.ID, Ledger: uint32(e.Ledger), LedgerClosedAt: e.LedgerClosedAt, TxHash: e.TransactionHash, ContractID: e.ContractID,
		SchemeID: uint32(decode(e.TopicXDR[1]).MustU32()), Layout: 1, Caller: must(value[0].MustAddress().String()),
		EphemeralPubKey: hex.EncodeToString(value[1].MustBytes()), Metadata: hex.EncodeToString(value[2].MustBytes()),
	}
	if bucket, isU32 := third.GetU32(); isU32 {
		r.Layout, r.ViewTagBucket, r.StealthAddress, r.Caller = 2, uint32(bucket), r.Caller, e.ContractID
	} else {
		r.StealthAddress = must(third.MustAddress().String())
	}
	return r, decode(e.TopicXDR[0]).MustSym() == "announce" && len(value) == 3 && len(r.EphemeralPubKey) == 64 && strings.ContainsAny(r.StealthAddress[:1], "GC")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var contracts = []string{devnet.Contract, devnet.ContractID("second")}

func randomBytes(r *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func randomAddress(r *rand.Rand, arms int) []byte {
	arm := r.IntN(arms)
	address := append([]byte{0, 0, 0, typeAddress, 0, 0, 0, byte(arm)}, randomBytes(r, armSizes[arm])...)
	if arm == armAccount || arm == armClaimableBalance {
		clear(address[8:12])
	}
	return address
}

// randomEvents makes events of every layout. Variety is the share that are odd or damaged.
func randomEvents(r *rand.Rand, count int, variety float64) (events []protocol.EventInfo) {
	at := devnet.Position{Ledger: 999_990}
	for range count {
		odd := func(choices int) int {
			if r.Float64() >= variety {
				return 0
			}
			return r.IntN(choices)
		}
		at = devnet.Position{Ledger: at.Ledger + 1, Tx: 1 + r.Uint32N(20), Op: uint32(odd(3)), Index: uint32(odd(1 << 30))}
		topics, first := [][]byte{devnet.Symbol("announce"), devnet.U32(uint32(2 - odd(3))), randomAddress(r, 1+odd(3))}, randomAddress(r, 1+odd(5))
		if r.IntN(2) == 0 {
			topics = append(topics[:2], devnet.U32(r.Uint32N(256)), devnet.U32(1))
		}
		if odd(2) == 1 {
			topics = append(topics, devnet.Symbol("later"))
		}
		parts := append(topics, devnet.Vec(first, devnet.Bytes(randomBytes(r, 32-odd(8)/7)), devnet.Bytes(randomBytes(r, (1+odd(7))%7))))
		if part := parts[r.IntN(len(parts))]; odd(3) == 1 {
			// An unknown kind of caller is read on purpose, where the library refuses it.
			if i := r.IntN(len(part)); len(part) < 50 || i/8 != 2 {
				part[i] ^= 1 << r.IntN(8)
			}
		}
		var encoded []string
		for _, part := range parts {
			encoded = append(encoded, base64.StdEncoding.EncodeToString(part))
		}
		events = append(events, protocol.EventInfo{
			EventType: "contract", Ledger: int32(at.Ledger), LedgerClosedAt: time.Unix(r.Int64N(2e9), 0).UTC().Format(time.RFC3339),
			ContractID: contracts[odd(2)], ID: at.ID(), OpIndex: at.Op, TxIndex: at.Tx, TransactionHash: hex.EncodeToString(randomBytes(r, 32)),
			TopicXDR: encoded[:len(topics)], ValueXDR: encoded[len(topics)],
		})
	}
	return events
}

func pageOf(events []protocol.EventInfo) []byte {
	result := protocol.GetEventsResponse{Events: events, Cursor: "0004445720648089599-4294967295", LatestLedger: 9, OldestLedger: 2, LatestLedgerCloseTime: 45, OldestLedgerCloseTime: 10}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":7,"result":%s}`, must(json.Marshal(result)))
}

// outcome is all that reading a body gives.
type outcome struct {
	Reply         Reply
	Problem       string
	Counts        Counts
	Announcements []rendered
}

func readAll(t testing.TB, body []byte, templates *Templates, chunkSize func() int) (out outcome) {
	var reader Reader
	batch := &Batch{Keep: KeepAll}
	reader.Reset(Filter{Contracts: contracts, Through: eventid.MaxLedger}, batch, templates)
	for len(body) > 0 {
		size := min(chunkSize(), len(body))
		reader.Write(body[:size])
		body = body[size:]
	}
	if reader.Close(); reader.Problem != "" {
		return outcome{Problem: reader.Problem}
	}
	return outcome{Reply: reader.Reply, Counts: batch.Counts, Announcements: renderAll(t, batch)}
}

func renderAll(t testing.TB, batch *Batch) (all []rendered) {
	renderer := Renderer{Contracts: contracts}
	for i := range batch.Len() {
		var r rendered
		if err := json.Unmarshal(renderer.Announcement(batch, i), &r); err != nil {
			t.Fatal(err)
		}
		if record := batch.Records[i]; hex.EncodeToString(record.Address[:]) != hex.EncodeToString(batch.details[i].key[:8]) ||
			record.Scheme != byte(r.SchemeID) || !strings.HasPrefix(r.Metadata+"00", hex.EncodeToString([]byte{record.Tag})) {
			t.Fatalf("the record %x is not that of %+v", record, r)
		}
		all = append(all, r)
	}
	return all
}

func whole() int { return 1 << 30 }
