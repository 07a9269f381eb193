package lake

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// layout maps ledgers to SEP-54 keys. An object's index counts batches from ledger 0.
type layout struct {
	ledgersPerBatch, batchesPerPartition uint32
}

func (l layout) index(ledger uint32) int64 { return int64(ledger / l.ledgersPerBatch) }

func (l layout) lowestIndex() int64 { return l.index(firstLedger) }

func (l layout) highestIndex() int64 { return l.index(math.MaxUint32) }

// span returns the ledgers in an object's name.
func (l layout) span(index int64) (first, last uint32) {
	return nthSpan(uint64(index), uint64(l.ledgersPerBatch))
}

func nthSpan(n, size uint64) (first, last uint32) {
	return uint32(n * size), uint32(min(n*size+size-1, math.MaxUint32))
}

func (l layout) partitioned() bool { return l.batchesPerPartition > 1 }

// stem returns an object's key without the suffix of its compression.
func (l layout) stem(index int64) string {
	first, last := l.span(index)
	name := fmt.Sprintf("%08X--%d", math.MaxUint32-first, first)
	if last != first {
		name += fmt.Sprintf("-%d", last)
	}
	if l.partitioned() {
		batches := uint64(l.batchesPerPartition)
		first, last = nthSpan(uint64(index)/batches, batches*uint64(l.ledgersPerBatch))
		name = fmt.Sprintf("%08X--%d-%d/%s", math.MaxUint32-first, first, last, name)
	}
	return name + ".xdr"
}

// indexOfName returns the index at which an object or a partition starts, going by its name.
func (l layout) indexOfName(name string) (int64, bool) {
	digits, _, _ := strings.Cut(name, "--")
	inverse, err := strconv.ParseUint(digits, 16, 32)
	return l.index(math.MaxUint32 - uint32(inverse)), err == nil
}
