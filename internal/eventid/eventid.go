// Package eventid is the arithmetic of the ids that Stellar RPC gives to events and cursors.
package eventid

import (
	"math"
	"strconv"
)

// The highest value of each part of an id.
const (
	MaxLedger      = math.MaxInt32
	MaxTransaction = 1<<20 - 1
	MaxOperation   = 1<<12 - 1
)

// ID is a place on the chain.
type ID struct {
	Operation uint64 // ledger<<32 | transaction<<12 | operation
	Index     uint32
}

// New joins the parts of an id, each of which must be within its limit.
func New(ledger, transaction, operation, index uint32) ID {
	return ID{uint64(ledger)<<32 | uint64(transaction)<<12 | uint64(operation), index}
}

// Parts is the inverse of New.
func (id ID) Parts() (ledger, transaction, operation, index uint32) {
	return id.Ledger(), uint32(id.Operation) >> 12, uint32(id.Operation) & MaxOperation, id.Index
}

// EndOf returns the place after every event of a ledger.
func EndOf(ledger uint32) ID { return New(ledger, MaxTransaction, MaxOperation, math.MaxUint32) }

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
	return appendPadded(append(appendPadded(out, id.Operation, 19), '-'), uint64(id.Index), 10)
}

func appendPadded(out []byte, n uint64, width int) []byte {
	digits := strconv.AppendUint(make([]byte, 0, 20), n, 10)
	for range width - len(digits) {
		out = append(out, '0')
	}
	return append(out, digits...)
}

// Parse reads an event's id or a cursor.
func Parse[T string | []byte](text T) (ID, bool) {
	for dash := range len(text) {
		if text[dash] == '-' {
			operation, operationOK := parseNumber(text[:dash], math.MaxInt64)
			index, indexOK := parseNumber(text[dash+1:], math.MaxUint32)
			return ID{operation, uint32(index)}, operationOK && indexOK
		}
	}
	return ID{}, false
}

// parseNumber stands in for strconv.ParseUint, whose errors would add to the module's size.
func parseNumber[T string | []byte](digits T, most uint64) (n uint64, ok bool) {
	for i := range len(digits) {
		digit := uint64(digits[i] - '0')
		if digit > 9 || n > (most-digit)/10 {
			return 0, false
		}
		n = 10*n + digit
	}
	return n, len(digits) > 0
}
