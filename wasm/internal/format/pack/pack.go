package pack

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/shape"
	"github.com/stealthscan/stealthscan/wasm/internal/small/xxh64"
)

var errMalformedRow = errors.New("a row is malformed")

// Read checks a pack against its entry, and adds the announcements that the
// filter wants to batch. It returns how many ledgers hold one.
func (m *Manifest) Read(data []byte, entry Entry, filter event.Filter, batch *event.Batch) (ledgers int, err error) {
	numbers := make([]int, len(m.Contracts))
	for i, contract := range m.Contracts {
		numbers[i] = slices.Index(filter.Contracts, contract)
	}
	return readPack(data, entry, filter, numbers, batch)
}

// ReadAll checks a pack whose manifest has so many contracts, and makes batch hold
// every announcement in it. Their contracts keep the manifest's numbers.
func ReadAll(data []byte, entry Entry, contracts int, batch *event.Batch) error {
	numbers := make([]int, contracts)
	for i := range numbers {
		numbers[i] = i
	}
	batch.Reset(event.KeepScannable)
	_, err := readPack(data, entry, event.FilterFor(nil, entry.Span()), numbers, batch)
	return err
}

// readPack takes the batch's number for each of the manifest's contracts. It is negative for one that is not wanted.
func readPack(data []byte, entry Entry, filter event.Filter, numbers []int, batch *event.Batch) (ledgers int, err error) {
	if err := entry.Check(data, xxh64.Sum(data)); err != nil {
		return 0, err
	}
	batch.Reserve(entry.Rows)
	return readRows(data[packformat.HeaderSize:], entry, filter, numbers, batch)
}

// readRows checks every row, wanted or not, so whether a pack is damaged does not depend on who reads it.
//
// It is one long loop because calls are slow in the module. For a usual row, all that it calls is inlined.
func readRows(rest []byte, entry Entry, filter event.Filter, numbers []int, batch *event.Batch) (ledgers int, err error) {
	// A row gives its ledger and transaction as steps from those of the row before.
	// They have 64 bits here, so that no step can overflow them.
	ledger := uint64(entry.From)
	transaction := uint64(0)
	// lastCounted is the latest ledger that ledgers includes.
	lastCounted := uint64(0)

	for range entry.Rows {
		if len(rest) < packformat.LeastRowSize {
			return 0, errMalformedRow
		}
		row := (*[packformat.LeastRowSize]byte)(rest)
		bits := row[packformat.FlagsAt]
		ledgerStep := uint64(row[packformat.VarintsAt])
		transactionStep := uint64(row[packformat.VarintsAt+1])
		var operation, index, contract uint64

		// A usual row has steps of one byte each, and no flag from HasOperation up.
		const continues = 0x80
		if ledgerStep|transactionStep < continues && bits < packformat.HasOperation {
			rest = rest[packformat.LeastRowSize:]
		} else {
			v := varints{rest: rest[packformat.VarintsAt:]}
			ledgerStep = v.next()
			transactionStep = v.next()
			if bits&packformat.HasOperation != 0 {
				operation = v.next()
			}
			if bits&packformat.HasIndex != 0 {
				index = v.next()
			}
			if bits&packformat.HasContract != 0 {
				contract = v.next()
			}
			if v.failed || bits&packformat.Reserved != 0 || operation > eventid.MaxOperation {
				return 0, errMalformedRow
			}
			rest = v.rest
		}

		if ledgerStep > 0 {
			ledger += ledgerStep
			transaction = 0
		}
		transaction += transactionStep
		if ledger > uint64(entry.To) || transaction > eventid.MaxTransaction || contract >= uint64(len(numbers)) {
			return 0, errMalformedRow
		}

		id := eventid.New(uint32(ledger), uint32(transaction), uint32(operation), uint32(index))
		if numbers[contract] < 0 || !filter.Wants(id) {
			continue
		}
		if ledger != lastCounted {
			lastCounted = ledger
			ledgers++
		}

		flags := event.Flags(bits & packformat.RowFlags)
		scheme := 1 + (bits&packformat.Scheme2)/packformat.Scheme2
		if !batch.Admit(uint32(scheme), flags) {
			continue
		}
		record, place := batch.Extend()
		shape.Copy32(&record.R, (*[32]byte)(row[:]))
		record.Address = [8]byte(row[packformat.AddressAt:])
		record.Tag = row[packformat.TagAt]
		record.Scheme = scheme
		place.Operation = id.Operation
		place.Index = id.Index
		place.Contract = uint8(numbers[contract])
		place.Flags = flags
	}
	if len(rest) > 0 {
		return 0, errors.New("it goes on after its last row")
	}
	return ledgers, nil
}

// varints reads the numbers that end a row.
type varints struct {
	rest []byte
	// failed is set by a number that is cut short or has over 32 bits, and stays set.
	failed bool
}

func (v *varints) next() uint64 {
	n, size := binary.Uvarint(v.rest)
	if size <= 0 || n > math.MaxUint32 {
		v.failed = true
		return 0
	}
	v.rest = v.rest[size:]
	return n
}
