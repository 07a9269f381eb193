// Package eventid is the arithmetic of the ids that Stellar RPC gives to events and cursors.
//
// The core uses it for every announcement, and the module inlines none of it. So each call added here has a cost.
package eventid

import (
	"math"
	"strconv"
)

// Where the parts lie in ID.Operation. The operation's own number is in the lowest bits.
const (
	ledgerShift      = 32
	transactionShift = 12
)

// The highest value of each part of an id.
const (
	MaxLedger      = math.MaxInt32
	MaxTransaction = 1<<20 - 1
	MaxOperation   = 1<<12 - 1
)

// ID is a place on the chain.
type ID struct {
	// Operation joins the numbers of a ledger, a transaction and an operation, so that it grows in chain order.
	Operation uint64
	// Index tells apart the events of one operation. Its highest value marks the end of a ledger.
	Index uint32
}

// New joins the parts of an id, each of which must be within its limit.
func New(ledger, transaction, operation, index uint32) ID {
	return ID{
		Operation: uint64(ledger)<<ledgerShift | uint64(transaction)<<transactionShift | uint64(operation),
		Index:     index,
	}
}

// Parts is the inverse of New.
func (id ID) Parts() (ledger, transaction, operation, index uint32) {
	withinLedger := uint32(id.Operation)
	transaction = withinLedger >> transactionShift
	operation = withinLedger & MaxOperation
	return id.Ledger(), transaction, operation, id.Index
}

// EndOf returns the place after every event of a ledger.
func EndOf(ledger uint32) ID { return New(ledger, MaxTransaction, MaxOperation, math.MaxUint32) }

// Ledger returns the ledger that the place is in.
func (id ID) Ledger() uint32 { return uint32(id.Operation >> ledgerShift) }

// Transaction returns a number that is unique to the transaction, on the whole chain.
func (id ID) Transaction() uint64 { return id.Operation >> transactionShift }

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
	if id.Operation != other.Operation {
		return id.Operation < other.Operation
	}
	return id.Index < other.Index
}

// Append appends the id's text, which is its two numbers, padded with zeros, and a dash between them.
func (id ID) Append(out []byte) []byte {
	const (
		operationDigits = 19
		indexDigits     = 10
	)
	out = appendPadded(out, id.Operation, operationDigits)
	out = append(out, '-')
	return appendPadded(out, uint64(id.Index), indexDigits)
}

func appendPadded(out []byte, n uint64, width int) []byte {
	const maxDigits = 20
	digits := strconv.AppendUint(make([]byte, 0, maxDigits), n, 10)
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
			return ID{Operation: operation, Index: uint32(index)}, operationOK && indexOK
		}
	}
	return ID{}, false
}

// parseNumber stands in for strconv.ParseUint, whose errors would add to the module's size.
func parseNumber[T string | []byte](digits T, limit uint64) (n uint64, ok bool) {
	for i := range len(digits) {
		// A byte below '0' wraps around, so one comparison refuses all that are not digits.
		digit := uint64(digits[i] - '0')
		if digit > 9 || n > (limit-digit)/10 {
			return 0, false
		}
		n = 10*n + digit
	}
	return n, len(digits) > 0
}
