package devlake

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/stellar/go-stellar-sdk/strkey"

	"github.com/stealthscan/stealthscan/internal/devnet"
)

// firstLedger is the first that a store holds: the genesis ledger has no meta.
const firstLedger = 2

// wire is XDR under construction. It is written by hand because the SDK cannot
// write Protocol 30, nor the invalid values that a chain's events may hold.
type wire []byte

func (w *wire) words(words ...uint32) {
	for _, word := range words {
		*w = binary.BigEndian.AppendUint32(*w, word)
	}
}

func (w *wire) int64(number int64) { *w = binary.BigEndian.AppendUint64(*w, uint64(number)) }
func (w *wire) hash(hash [32]byte) { *w = append(*w, hash[:]...) }
func (w *wire) zeros(count int)    { *w = append(*w, make([]byte, count)...) }
func (w *wire) raw(data ...[]byte) { *w = append(*w, slices.Concat(data...)...) }

var packer = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
	return encoder
})

// frames returns an object as zstd frames. The padding is a frame of its own,
// packed once, so that a benchmark does not measure the server.
func (l *Lake) frames(ledger uint32) (frames [][]byte) {
	first, last := around(ledger, l.batchSize())
	first = max(first, firstLedger)
	var w wire
	w.words(first, last, last-first+1)
	for i := range last - first + 1 {
		sequence := first + i
		l.header(&w, sequence)
		if l.Undecodable != nil && l.Undecodable(sequence) {
			w.words(99)
		}
		w.words(1) // a generalized transaction set, with no phases
		w.hash(l.ledgerHash(sequence - 1))
		w.words(0)

		transactions := l.transactions(sequence)
		if l.PubnetSized {
			w.words(uint32(len(transactions) + paddingTransactions))
		} else {
			w.words(uint32(len(transactions)))
		}
		for _, tx := range transactions {
			l.transaction(&w, tx)
		}
		if l.PubnetSized {
			frames = append(frames, packer().EncodeAll(w, nil), l.padding())
			w = w[:0]
		}
		w.words(0, 0, 0, 0, 0) // upgrades, SCP messages, the size of the state, evicted keys
		if l.MetaV3 {
			w.words(0) // unused
		}
	}
	return append(frames, packer().EncodeAll(w, nil))
}

func (l *Lake) ledgerHash(sequence uint32) [32]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%s: ledger %d", l.Chain.Passphrase(), sequence))
}

func (l *Lake) header(w *wire, sequence uint32) {
	metaVersion, protocol := uint32(2), uint32(26)
	if l.MetaV3 {
		metaVersion, protocol = 1, 22
	}
	if l.Protocol30 {
		protocol = 30
	}
	closedAt := l.Chain.CloseTime(sequence)
	w.words(metaVersion, 0)
	w.hash(l.ledgerHash(sequence))
	w.words(protocol)
	w.hash(l.ledgerHash(sequence - 1))
	w.zeros(32)
	w.int64(closedAt.Unix())
	w.words(0) // upgrades
	if l.Protocol30 {
		w.words(3)
		w.int64(closedAt.UnixMilli())
	} else {
		w.words(1)
	}
	w.zeros(4 + 32) // the node's key, and its signature
	w.words(64)
	w.zeros(64 + 32 + 32)
	w.words(sequence)
	w.zeros(8 + 8 + 4 + 8 + 4 + 4 + 4 + 4*32 + 4 + 4) // totalCoins through the extension points
}

type transaction struct {
	hash            [32]byte
	failed, feeBump bool
	// operations holds each operation's events.
	operations [][]devnet.Event
	// changes is a LedgerEntryChanges for each operation. Nil means an empty one.
	changes     []byte
	diagnostics []devnet.Event
}

// filler stands in every place that the chain leaves empty before an event.
var filler = devnet.Event{Contract: devnet.ContractID("filler"), Value: devnet.U32(0)}

func (l *Lake) transactions(ledger uint32) (transactions []transaction) {
	var decoys []transaction
	for event := range l.Chain.Events(ledger, ledger) {
		if event.Tx == 0 {
			panic("devlake: transactions count from 1, so a ledger has no place for event " + event.ID())
		}
		for number := uint32(len(transactions)) + 1; number <= event.Tx; number++ {
			hash := devnet.Position{Ledger: ledger, Tx: number}.TxHash()
			transactions = append(transactions, transaction{hash: hash, failed: number < event.Tx && number%3 == 1, feeBump: number%2 == 0})
		}
		tx := &transactions[event.Tx-1]
		tx.hash = cmp.Or(event.Hash, tx.hash)
		for uint32(len(tx.operations)) <= event.Op {
			tx.operations = append(tx.operations, nil)
		}
		for uint32(len(tx.operations[event.Op])) < event.Index {
			tx.operations[event.Op] = append(tx.operations[event.Op], filler)
		}
		tx.operations[event.Op] = append(tx.operations[event.Op], event)
		if l.Decoys {
			tx.diagnostics = append(tx.diagnostics, event)
			copies := []devnet.Event{event}
			decoys = append(decoys, transaction{failed: true, feeBump: tx.feeBump, operations: [][]devnet.Event{copies}, diagnostics: copies})
		}
	}
	return append(transactions, decoys...)
}

func (l *Lake) transaction(w *wire, tx transaction) {
	if !l.MetaV3 {
		w.words(0)
	}
	w.result(tx)
	w.words(0) // the fee's changes
	if l.MetaV3 && len(tx.operations) <= 1 {
		w.metaV3(tx)
	} else {
		w.metaV4(tx)
	}
	if !l.MetaV3 {
		w.words(0) // the refund's changes
	}
}

func (w *wire) result(tx transaction) {
	code, outerCode := int32(0), int32(1) // txSUCCESS, txFEE_BUMP_INNER_SUCCESS
	if tx.failed {
		code, outerCode = -1, -13 // txFAILED, txFEE_BUMP_INNER_FAILED
	}
	w.hash(tx.hash)
	w.int64(100)
	if tx.feeBump {
		w.words(uint32(outerCode))
		w.hash(sha256.Sum256(tx.hash[:])) // the inner transaction's
		w.int64(100)
		w.words(uint32(code), 0, 0)
	} else {
		w.words(uint32(code), 0)
	}
	w.words(0)
}

func (w *wire) metaV3(tx transaction) {
	w.words(3, 0, 0, 1) // the version, the extension point, no changes before, one operation
	w.changes(tx)
	w.words(0, 1, 0) // no changes after, and a Soroban meta
	w.events(slices.Concat(tx.operations...))
	w.words(1) // it returns void
	w.diagnostics(tx)
}

func (w *wire) metaV4(tx transaction) {
	w.words(4, 0, 0, uint32(len(tx.operations)))
	for _, events := range tx.operations {
		w.words(0)
		w.changes(tx)
		w.events(events)
	}
	w.words(0, 0, 0) // no changes after, Soroban meta or fee events
	w.diagnostics(tx)
}

func (w *wire) changes(tx transaction) {
	if w.raw(tx.changes); tx.changes == nil {
		w.words(0)
	}
}

func (w *wire) events(events []devnet.Event) {
	w.words(uint32(len(events)))
	for _, event := range events {
		w.event(event)
	}
}

func (w *wire) diagnostics(tx transaction) {
	w.words(uint32(len(tx.diagnostics)))
	for _, event := range tx.diagnostics {
		if tx.failed {
			w.words(0)
		} else {
			w.words(1)
		}
		w.event(event)
	}
}

func (w *wire) event(event devnet.Event) {
	w.words(0, 1) // the extension point, and a contract
	w.raw(strkey.MustDecode(strkey.VersionByteContract, cmp.Or(event.Contract, devnet.Contract)))
	w.words(1, 0, uint32(len(event.Topics))) // the type, and the body's version
	w.raw(event.Topics...)
	w.raw(event.Value)
}
