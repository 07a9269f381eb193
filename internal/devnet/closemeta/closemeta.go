// Package closemeta writes a devnet's ledger as a LedgerCloseMeta, for its lake and for getLedgers.
package closemeta

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/stellar/go-stellar-sdk/strkey"
	"github.com/stellar/go-stellar-sdk/xdr"
)

// Format is how ledgers are written.
type Format struct {
	// PubnetSized adds other people's transactions, to make a ledger about 1 MB, or 140 KB packed.
	PubnetSized bool
	// Protocol is the ledger's version. Zero means the usual one for its meta. From 30 on it has the header of CAP-88.
	Protocol uint32
	// MetaV3 writes ledgers as before Protocol 23. A transaction with events
	// past its first operation keeps version 4, since version 3 has no place for them.
	MetaV3 bool
	// Undecodable gives the ledger a transaction set of a kind that no protocol has yet.
	Undecodable bool
}

// Ledger is what there is to write.
type Ledger struct {
	Passphrase string
	Sequence   uint32
	ClosedAt   time.Time
	// Transactions are in the order of applying.
	Transactions []Transaction
}

// Transaction is either one that the devnet has applied, or a stand-in that only emits events.
type Transaction struct {
	Hash [32]byte
	// Envelope and Result are nil in a stand-in, whose result is made from Failed and FeeBump.
	Envelope        *xdr.TransactionEnvelope
	Result          *xdr.TransactionResult
	Failed, FeeBump bool
	// Fee is the taking of its fee, and Before the use of its sequence number.
	Fee, Before xdr.LedgerEntryChanges
	Operations  []Operation
	Diagnostics []Event
}

// Operation is what one operation did.
type Operation struct {
	Changes xdr.LedgerEntryChanges
	Events  []Event
}

// Event is a contract's. Its topics and value are written as they are, valid XDR or not.
type Event struct {
	Contract string
	Topics   [][]byte
	Value    []byte
}

// Piece is a part of a ledger's bytes.
type Piece struct {
	Data []byte
	// Packed is nil, or is Data as a zstd frame. Padding is packed once, so that a benchmark does not measure the server.
	Packed []byte
}

// wire is XDR under construction. It is written by hand because the SDK cannot write the invalid values that a chain's events may hold.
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

func (w *wire) value(value encoding.BinaryMarshaler) { w.raw(must(value.MarshalBinary())) }

// must is for errors that only a bug can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Bytes returns a whole ledger.
func (f Format) Bytes(l *Ledger) (whole []byte) {
	for _, piece := range f.Pieces(l) {
		whole = append(whole, piece.Data...)
	}
	return whole
}

// Pieces returns a ledger in pieces.
func (f Format) Pieces(l *Ledger) []Piece {
	var pad padding
	if f.PubnetSized {
		pad = paddingFor(l.Passphrase, f.MetaV3)
	}
	var head, processing, tail wire
	f.header(&head, l)
	if f.Undecodable {
		head.words(99)
	}
	head.transactionSet(l, pad.transactions)
	processing.words(uint32(len(l.Transactions) + pad.transactions))
	for i := range l.Transactions {
		f.transaction(&processing, &l.Transactions[i])
	}
	tail.words(0, 0, 0, 0, 0) // upgrades, SCP messages, the size of the state, evicted keys
	if f.MetaV3 {
		tail.words(0) // unused
	}
	return []Piece{{Data: head}, pad.envelopes, {Data: processing}, pad.processing, {Data: tail}}
}

// Hash makes up a ledger's hash.
func Hash(passphrase string, sequence uint32) [32]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%s: ledger %d", passphrase, sequence))
}

func (f Format) header(w *wire, l *Ledger) {
	metaVersion, protocol := uint32(2), cmp.Or(f.Protocol, 26)
	if f.MetaV3 {
		metaVersion, protocol = 1, cmp.Or(f.Protocol, 22)
	}
	w.words(metaVersion, 0)
	w.hash(Hash(l.Passphrase, l.Sequence))
	w.words(protocol)
	w.hash(Hash(l.Passphrase, l.Sequence-1))
	w.zeros(32)
	w.int64(l.ClosedAt.Unix())
	w.words(0) // upgrades
	if protocol >= 30 {
		w.words(3)
		w.int64(l.ClosedAt.UnixMilli())
	} else {
		w.words(1)
	}
	w.zeros(4 + 32) // the node's key, and its signature
	w.words(64)
	w.zeros(64 + 32 + 32)
	w.words(l.Sequence)
	w.zeros(8 + 8 + 4 + 8 + 4 + 4 + 4 + 4*32 + 4 + 4) // totalCoins through the extension points
}

// transactionSet writes a generalized one, which so many envelopes of padding are to complete. As on a real network, it is in the order of the hashes.
func (w *wire) transactionSet(l *Ledger, padded int) {
	signed := slices.DeleteFunc(slices.Clone(l.Transactions), func(tx Transaction) bool { return tx.Envelope == nil })
	slices.SortFunc(signed, func(a, b Transaction) int { return bytes.Compare(a.Hash[:], b.Hash[:]) })
	w.words(1)
	w.hash(Hash(l.Passphrase, l.Sequence-1))
	if len(signed)+padded == 0 {
		w.words(0) // no phases
		return
	}
	w.words(1, 0, 1, 0, 0) // one phase, of one component, which has no base fee
	w.words(uint32(len(signed) + padded))
	for _, tx := range signed {
		w.value(tx.Envelope)
	}
}

func (f Format) transaction(w *wire, tx *Transaction) {
	if !f.MetaV3 {
		w.words(0)
	}
	w.result(tx)
	w.value(tx.Fee)
	hasLaterEvents := len(tx.Operations) > 1 && slices.ContainsFunc(tx.Operations[1:], func(op Operation) bool { return len(op.Events) > 0 })
	if f.MetaV3 && !hasLaterEvents {
		w.metaV3(tx)
	} else {
		w.metaV4(tx)
	}
	if !f.MetaV3 {
		w.words(0) // the refund's changes
	}
}

func (w *wire) result(tx *Transaction) {
	w.hash(tx.Hash)
	if tx.Result != nil {
		w.value(tx.Result)
		return
	}
	code, outerCode := int32(0), int32(1) // txSUCCESS, txFEE_BUMP_INNER_SUCCESS
	if tx.Failed {
		code, outerCode = -1, -13 // txFAILED, txFEE_BUMP_INNER_FAILED
	}
	w.int64(100)
	if tx.FeeBump {
		w.words(uint32(outerCode))
		w.hash(sha256.Sum256(tx.Hash[:])) // the inner transaction's
		w.int64(100)
		w.words(uint32(code), 0, 0)
	} else {
		w.words(uint32(code), 0)
	}
	w.words(0)
}

func (w *wire) metaV3(tx *Transaction) {
	w.words(3, 0) // the version, and the extension point
	w.value(tx.Before)
	w.words(uint32(len(tx.Operations)))
	var events []Event
	for _, op := range tx.Operations {
		w.value(op.Changes)
		events = append(events, op.Events...)
	}
	w.words(0, 1, 0) // no changes after, and a Soroban meta
	w.events(events)
	w.words(1) // it returns void
	w.diagnostics(tx)
}

func (w *wire) metaV4(tx *Transaction) {
	w.words(4, 0)
	w.value(tx.Before)
	w.words(uint32(len(tx.Operations)))
	for _, op := range tx.Operations {
		w.words(0)
		w.value(op.Changes)
		w.events(op.Events)
	}
	w.words(0, 0, 0) // no changes after, Soroban meta or fee events
	w.diagnostics(tx)
}

func (w *wire) events(events []Event) {
	w.words(uint32(len(events)))
	for _, event := range events {
		w.event(event)
	}
}

func (w *wire) diagnostics(tx *Transaction) {
	w.words(uint32(len(tx.Diagnostics)))
	for _, event := range tx.Diagnostics {
		if tx.Failed {
			w.words(0)
		} else {
			w.words(1)
		}
		w.event(event)
	}
}

func (w *wire) event(event Event) {
	w.words(0, 1) // the extension point, and a contract
	w.raw(strkey.MustDecode(strkey.VersionByteContract, event.Contract))
	w.words(1, 0, uint32(len(event.Topics))) // the type, and the body's version
	w.raw(event.Topics...)
	w.raw(event.Value)
}
