package pack

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/shape"
	"github.com/stealthscan/stealthscan/wasm/internal/xxh64"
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

	rows := rowReader{rest: data[headerSize:], ledger: uint64(entry.From)}
	var counted uint32
	for range entry.Announcements {
		row, id, contract := rows.next()
		if rows.failed || rows.ledger > uint64(entry.To) || contract >= uint64(len(wanted)) {
			return 0, errors.New("a row is malformed")
		}
		flags, scheme := event.Flags(row[41])&placeFlags, 1+row[41]&scheme2/scheme2
		if wanted[contract] < 0 || !filter.Wants(id) {
			continue
		}
		if id.Ledger() != counted {
			counted, ledgers = id.Ledger(), ledgers+1
		}
		if batch.Admit(uint32(scheme), flags) {
			record, place := batch.Extend()
			shape.Copy32(&record.R, (*[32]byte)(row[:]))
			record.Address, record.Tag, record.Scheme = [8]byte(row[32:]), row[40], scheme
			place.Operation, place.Index, place.Contract, place.Flags = id.Operation, id.Index, uint8(wanted[contract]), flags
		}
	}
	if len(rows.rest) > 0 {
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

// rowReader undoes the delta coding of ledgers and transactions.
type rowReader struct {
	rest                []byte
	ledger, transaction uint64
	failed              bool
}

func (r *rowReader) next() (row *[fixedRowSize]byte, id eventid.ID, contract uint64) {
	if len(r.rest) < leastRowSize {
		r.failed = true
		return nil, id, 0
	}
	row, r.rest = (*[fixedRowSize]byte)(r.rest), r.rest[fixedRowSize:]
	gap, later := uint64(r.rest[0]), uint64(r.rest[1])
	if gap|later < 0x80 { // as nearly always, each is one byte
		r.rest = r.rest[2:]
	} else {
		gap, later = r.number(), r.number()
	}
	if gap > 0 {
		r.ledger, r.transaction = r.ledger+gap, 0
	}
	r.transaction += later
	var operation uint64
	flags := row[41]
	if flags&hasOperation != 0 {
		operation = r.number()
	}
	if flags&hasIndex != 0 {
		id.Index = uint32(r.number())
	}
	if flags&hasContract != 0 {
		contract = r.number()
	}
	r.failed = r.failed || flags&reserved != 0 || r.transaction > eventid.MaxTransaction || operation > eventid.MaxOperation
	return row, eventid.New(uint32(r.ledger), uint32(r.transaction), uint32(operation), id.Index), contract
}

func (r *rowReader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > math.MaxUint32 {
		r.failed = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}
