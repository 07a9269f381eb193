package pack

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/shape"
	"github.com/stealthscan/stealthscan/wasm/internal/small/xxh64"
)

const (
	magic        = "SSPK"
	headerSize   = 20
	fixedRowSize = 42
	leastRowSize = fixedRowSize + 2
)

// The bits of a row's flags. The low three are event.TagOnly, event.Untagged and event.Unverified.
const (
	placeFlags   = event.TagOnly | event.Untagged | event.Unverified
	scheme2      = 1 << 3
	hasOperation = 1 << 4
	hasIndex     = 1 << 5
	hasContract  = 1 << 6
	reserved     = 1 << 7
)

// Read checks a pack against its entry, and adds the announcements that the
// filter wants to batch. It returns how many ledgers hold one.
func (m *Manifest) Read(data []byte, entry Entry, filter event.Filter, batch *event.Batch) (ledgers int, err error) {
	switch {
	case len(data) != entry.Bytes:
		return 0, errors.New("its size is not the one in the manifest")
	case xxh64.Sum(data) != entry.Checksum:
		return 0, errors.New("its checksum is wrong")
	case len(data) < headerSize || string(data[:headerSize]) != string(header(entry)):
		return 0, errors.New("its header is not the one that the manifest describes")
	}
	wanted := make([]int, len(m.Contracts))
	for i, contract := range m.Contracts {
		wanted[i] = slices.Index(filter.Contracts, contract)
	}
	batch.Reserve(entry.Announcements)
	return readRows(data[headerSize:], entry, filter, wanted, batch)
}

var errMalformedRow = errors.New("a row is malformed")

// readRows undoes the delta coding of ledgers and transactions. It makes no call for a usual row, since calls are slow in the module.
func readRows(rest []byte, entry Entry, filter event.Filter, wanted []int, batch *event.Batch) (ledgers int, err error) {
	var transaction uint64
	ledger, counted := uint64(entry.From), uint64(0)
	for range entry.Announcements {
		if len(rest) < leastRowSize {
			return 0, errMalformedRow
		}
		row := (*[leastRowSize]byte)(rest)
		bits, gap, later := row[41], uint64(row[42]), uint64(row[43])
		var operation, index, contract uint64
		if gap|later < 0x80 && bits < hasOperation {
			rest = rest[leastRowSize:]
		} else {
			v := varints{rest: rest[fixedRowSize:]}
			gap, later = v.next(true), v.next(true)
			operation, index, contract = v.next(bits&hasOperation != 0), v.next(bits&hasIndex != 0), v.next(bits&hasContract != 0)
			if rest = v.rest; v.failed || bits&reserved != 0 || operation > eventid.MaxOperation {
				return 0, errMalformedRow
			}
		}
		if gap > 0 {
			ledger, transaction = ledger+gap, 0
		}
		transaction += later
		if ledger > uint64(entry.To) || transaction > eventid.MaxTransaction || contract >= uint64(len(wanted)) {
			return 0, errMalformedRow
		}

		id := eventid.New(uint32(ledger), uint32(transaction), uint32(operation), uint32(index))
		if wanted[contract] < 0 || !filter.Wants(id) {
			continue
		}
		if ledger != counted {
			counted, ledgers = ledger, ledgers+1
		}
		if flags, scheme := event.Flags(bits)&placeFlags, 1+bits&scheme2/scheme2; batch.Admit(uint32(scheme), flags) {
			record, place := batch.Extend()
			shape.Copy32(&record.R, (*[32]byte)(row[:]))
			record.Address, record.Tag, record.Scheme = [8]byte(row[32:]), row[40], scheme
			place.Operation, place.Index, place.Contract, place.Flags = id.Operation, id.Index, uint8(wanted[contract]), flags
		}
	}
	if len(rest) > 0 {
		return 0, errors.New("it goes on after its last row")
	}
	return ledgers, nil
}

func header(entry Entry) []byte {
	out := []byte(magic)
	for _, word := range [...]uint32{version, entry.From, entry.To, uint32(entry.Announcements)} {
		out = binary.LittleEndian.AppendUint32(out, word)
	}
	return out
}

// varints reads the numbers that end a row. Once it has failed, it stays failed.
type varints struct {
	rest   []byte
	failed bool
}

// next returns 0 for a number that is not present.
func (v *varints) next(present bool) uint64 {
	if !present {
		return 0
	}
	n, size := binary.Uvarint(v.rest)
	if size <= 0 || n > math.MaxUint32 {
		v.failed = true
		return 0
	}
	v.rest = v.rest[size:]
	return n
}
