package lake

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet"
	"github.com/stealthscan/stealthscan/internal/shareddata"
)

type realLedger struct {
	Key                   string
	Ledger                uint32
	CloseTime             int64
	LedgerHash            string
	OperationEventCount   int
	OperationEventsSha256 string
}

func realLedgers(t testing.TB) []realLedger {
	var expected struct{ Ledgers []realLedger }
	shareddata.JSON(t, "lake/expected.json", &expected)
	return expected.Ledgers
}

func (l realLedger) packed(t testing.TB) []byte {
	return must(os.ReadFile(shareddata.Path(t, "lake/"+l.Key)))
}

func TestEventsOfRealLedgers(t *testing.T) {
	ledgers := realLedgers(t)
	protocol30 := ledgers[slices.IndexFunc(ledgers, func(l realLedger) bool { return l.Ledger == 63092988 })]
	protocol30.Key = "synthetic/p30-header-63092988.xdr.zst"
	for _, want := range append(ledgers, protocol30) {
		ledger := unpack(want.packed(t))[12:]
		h := readHeader(ledger, want.Ledger)
		if h.sequence != want.Ledger || h.closedAt != want.CloseTime || hex.EncodeToString(h.hash[:]) != want.LedgerHash {
			t.Errorf("%s: header %+v", want.Key, h)
		}
		digest, count := sha256.New(), 0
		size, err := walkLedger(ledger, h, nil, func(tx transaction) {
			tx.events(func(op, index uint32, view xdr.ContractEventView) {
				var event xdr.ContractEvent
				if err := xdr.SafeUnmarshal(view, &event); err != nil {
					t.Fatal(err)
				}
				id := devnet.Position{Ledger: want.Ledger, Tx: tx.number, Op: op, Index: index}.ID()
				fmt.Fprintf(digest, "%s %s %x", id, strkey.MustEncode(strkey.VersionByteContract, event.ContractId[:]), []byte(tx.result[:32]))
				for _, value := range append(event.Body.V0.Topics, event.Body.V0.Data) {
					fmt.Fprint(digest, " ", base64.StdEncoding.EncodeToString(must(value.MarshalBinary())))
				}
				fmt.Fprintln(digest)
				count++
			})
		})
		if err != nil || size != len(ledger) {
			t.Errorf("%s: walked %d of %d bytes: %v", want.Key, size, len(ledger), err)
		}
		if count != want.OperationEventCount || hex.EncodeToString(digest.Sum(nil)) != want.OperationEventsSha256 {
			t.Errorf("%s: %d events, want %d, or their hash differs", want.Key, count, want.OperationEventCount)
		}
	}
}

func TestRealStore(t *testing.T) {
	root := shareddata.Path(t, "lake/pubnet")
	store := open(objectsFunc(func(key string) (io.ReadCloser, error) { return os.Open(filepath.Join(root, key)) }))
	if store.Passphrase != "Public Global Stellar Network ; September 2015" || store.LedgersPerBatch != 1 {
		t.Errorf("%q, %d", store.Passphrase, store.LedgersPerBatch)
	}
	for _, l := range realLedgers(t) {
		object, err := store.Read(t.Context(), l.Ledger)
		if err != nil || object.Ledgers.From != l.Ledger || object.Ledgers.To != l.Ledger || object.Events != nil || object.Undecoded != nil {
			t.Errorf("ledger %d: %+v, %v", l.Ledger, object, err)
		}
	}
	if newest, err := store.Newest(t.Context(), 63092988); newest != 63092990 {
		t.Errorf("newest %d, %v", newest, err)
	}
}

// The SDK splices an announcement into every place that can hold an event, and says which of them count.
func TestAnnouncementsSplicedIntoRealLedgers(t *testing.T) {
	for _, l := range realLedgers(t)[1:] {
		var batch xdr.LedgerCloseMetaBatch
		if err := xdr.SafeUnmarshal(unpack(l.packed(t)), &batch); err != nil {
			t.Fatal(err)
		}
		ledger := batch.LedgerCloseMetas[0]
		var want []Event
		for i := range ledger.CountTransactions() {
			raw := eventBody(announcement(i).At(devnet.Position{}))
			event := xdr.ContractEvent{ContractId: (*xdr.ContractId)(&announcer), Type: xdr.ContractEventTypeContract}
			if err := xdr.SafeUnmarshal(slices.Concat(words(0), raw), &event.Body); err != nil {
				t.Fatal(err)
			}
			result, meta := ledger.TransactionResultPair(i), ledger.TxApplyProcessing(i)
			add := func(op int, events *[]xdr.ContractEvent) {
				if result.Successful() {
					want = append(want, Event{
						Ledger: l.Ledger, Tx: uint32(i + 1), Op: uint32(op), Index: uint32(len(*events)),
						TxHash: result.TransactionHash, ClosedAt: l.CloseTime, Contract: 1, Body: raw,
					})
				}
				*events = append(*events, event)
			}
			diagnostic := xdr.DiagnosticEvent{InSuccessfulContractCall: true, Event: event}
			if meta.V == 3 {
				meta.V3.SorobanMeta = &xdr.SorobanTransactionMeta{
					ReturnValue: xdr.ScVal{Type: xdr.ScValTypeScvVoid}, DiagnosticEvents: []xdr.DiagnosticEvent{diagnostic},
				}
				add(0, &meta.V3.SorobanMeta.Events)
				continue
			}
			meta.V4.DiagnosticEvents = append(meta.V4.DiagnosticEvents, diagnostic)
			meta.V4.Events = append(meta.V4.Events, xdr.TransactionEvent{Event: event})
			for op := range meta.V4.Operations {
				add(op, &meta.V4.Operations[op].Events)
			}
		}
		object, err := readPacked(1, l.Ledger, pack(must(batch.MarshalBinary())))
		if err != nil || len(want) < 50 {
			t.Fatalf("ledger %d: %d spliced, %v", l.Ledger, len(want), err)
		}
		sameEvents(t, object.Events, want)
	}
}

// Real ledgers of each meta version, renumbered and chained, make one object.
func TestHashFindsTheEndOfRealLedgers(t *testing.T) {
	var previous []byte
	for i, l := range append(realLedgers(t), realLedgers(t)[0]) {
		var batch xdr.LedgerCloseMetaBatch
		if err := xdr.SafeUnmarshal(unpack(l.packed(t)), &batch); err != nil {
			t.Fatal(err)
		}
		entry := batch.LedgerCloseMetas[0].LedgerHeaderHistoryEntry()
		original, sequence := must(entry.MarshalBinary()), uint32(100+i)
		before := readHeader(previous, sequence-1)
		entry.Header.LedgerSeq, entry.Header.PreviousLedgerHash = xdr.Uint32(sequence), before.hash
		ledger := bytes.Replace(unpack(l.packed(t))[12:], original, must(entry.MarshalBinary()), 1)
		if size, ok := sizeByHash(slices.Concat(previous, ledger), before, sequence-1); i > 0 && (!ok || size != len(previous)) {
			t.Errorf("before %d: size %d, want %d", l.Ledger, size, len(previous))
		}
		previous = ledger
	}
}

func BenchmarkRead(b *testing.B) {
	l := realLedgers(b)[5]
	for name, raw := range map[string][]byte{
		"real":      nil,
		"announced": announceIn(unpack(l.packed(b))),
	} {
		packed := l.packed(b)
		if raw != nil {
			packed = pack(raw)
		}
		store := storeOf(1, func(string) (io.ReadCloser, error) { return body(packed), nil })
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if object := must(store.Read(b.Context(), l.Ledger)); (raw != nil) != (object.Events != nil) {
					b.Fatal(object)
				}
			}
		})
	}
}

// announceIn turns the transfers of one contract into announcements.
func announceIn(raw []byte) []byte {
	at := bytes.Index(raw, slices.Concat(words(1, 0, 4), devnet.Symbol("transfer")))
	return bytes.ReplaceAll(raw, raw[at-32:at+28], slices.Concat(announcer[:], words(1, 0, 4), devnet.Symbol("announce")))
}
