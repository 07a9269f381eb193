package lake

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/stealthscan/stealthscan/internal/span"
)

// A key ends with one of these. A store uses either for the same compression.
const (
	usualSuffix = ".zst"
	oldSuffix   = ".zstd"
)

// layout maps ledgers to SEP-54 keys. Each object holds one batch of ledgers, and its index counts batches from ledger 0.
type layout struct {
	// ledgersPerBatch is at least 1.
	ledgersPerBatch uint32
	// batchesPerPartition is the number of objects in a folder. Below 2, all objects are in the store's root.
	batchesPerPartition uint32
}

// index returns the index of the object that holds a ledger.
func (l layout) index(ledger uint32) int64 { return int64(ledger / l.ledgersPerBatch) }

// isPossible reports whether any store could have an object with this index.
func (l layout) isPossible(index int64) bool {
	return l.index(firstLedger) <= index && index <= l.index(math.MaxUint32)
}

// ledgers returns the span in an object's name. That of the first object starts at 0, which is no ledger.
func (l layout) ledgers(index int64) span.Span {
	return nthSpan(uint64(index), uint64(l.ledgersPerBatch))
}

// nthSpan cuts all ledgers into spans of one size, and returns one of them.
func nthSpan(n, size uint64) span.Span {
	from := n * size
	to := min(from+size-1, math.MaxUint32)
	return span.Span{From: uint32(from), To: uint32(to)}
}

// stem returns an object's key without the suffix of its compression.
func (l layout) stem(index int64) string {
	object := nameOf(l.ledgers(index)) + ".xdr"
	batches := uint64(l.batchesPerPartition)
	if batches < 2 {
		return object
	}
	partition := nthSpan(uint64(index)/batches, batches*uint64(l.ledgersPerBatch))
	return fmt.Sprintf("%s-%d/%s", nameStart(partition.From), partition.To, object)
}

// nameOf returns the name of the object that holds a span, without any suffix.
func nameOf(ledgers span.Span) string {
	if ledgers.From == ledgers.To {
		return nameStart(ledgers.From)
	}
	return fmt.Sprintf("%s-%d", nameStart(ledgers.From), ledgers.To)
}

// nameStart begins the name of an object or a partition. The inverse of the first ledger leads, so that the newest sorts first.
func nameStart(first uint32) string { return fmt.Sprintf("%08X--%d", math.MaxUint32-first, first) }

// indexOfName returns the index at which an object or a partition starts, going by its name.
func (l layout) indexOfName(name string) (int64, bool) {
	digits, _, _ := strings.Cut(name, "--")
	inverse, err := strconv.ParseUint(digits, 16, 32)
	if err != nil {
		return none, false
	}
	return l.index(math.MaxUint32 - uint32(inverse)), true
}
