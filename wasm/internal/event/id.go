package event

import (
	"bytes"
	"math"

	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// MaxLedger is the highest ledger number that an id can hold.
const MaxLedger = math.MaxInt32

// ID is a place on the chain, as Stellar RPC numbers events and cursors.
type ID struct {
	Operation uint64 // ledger<<32 | transaction<<12 | operation
	Index     uint32
}

// EndOf returns the place after every event of a ledger.
func EndOf(ledger uint32) ID { return ID{uint64(ledger)<<32 | math.MaxUint32, math.MaxUint32} }

// Ledger returns the ledger that the place is in.
func (id ID) Ledger() uint32 { return uint32(id.Operation >> 32) }

// Transaction returns a number that is unique to the transaction, on the whole chain.
func (id ID) Transaction() uint64 { return id.Operation >> 12 }

// EndsLedger reports whether the place is a cursor for the end of its ledger.
func (id ID) EndsLedger() bool { return id.Index == math.MaxUint32 }

// Complete returns the last ledger that lies wholly at or before the place.
func (id ID) Complete() uint32 {
	if id.EndsLedger() {
		return id.Ledger()
	}
	return id.Ledger() - 1
}

// Before reports whether id comes first on the chain.
func (id ID) Before(other ID) bool {
	return id.Operation < other.Operation || id.Operation == other.Operation && id.Index < other.Index
}

// Append appends the id's text.
func (id ID) Append(out []byte) []byte {
	return text.AppendPadded(append(text.AppendPadded(out, id.Operation, 19), '-'), uint64(id.Index), 10)
}

// ParseID reads an event's id or a cursor.
func ParseID(id []byte) (ID, bool) {
	before, after, _ := bytes.Cut(id, []byte{'-'})
	operation, operationOK := text.ParseUint(before)
	index, indexOK := text.ParseUint(after)
	return ID{operation, uint32(index)}, operationOK && indexOK && operation <= math.MaxInt64 && index <= math.MaxUint32
}

// Mark is a ledger and the Unix time at which it closed. A zero time is unknown.
type Mark struct {
	Ledger uint32
	Time   int64
}
