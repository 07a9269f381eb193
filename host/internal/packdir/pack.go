// Package packdir writes and checks folders of packs. docs/pack-format.md specifies the formats.
//
// It shares no code with the core's reader, so that each checks the other.
package packdir

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

const (
	formatVersion = 1
	// MaxFileSize is the most that a reader accepts of a pack or a manifest.
	MaxFileSize  = 8 << 20
	headerSize   = 20
	leastRowSize = 44
)

// The bits of a row's flags.
const (
	tagOnly = 1 << iota
	untagged
	unverified
	scheme2
	hasOperation
	hasIndex
	hasContract
	reserved
)

// Row is what a pack keeps of an announcement.
type Row struct {
	// Ledger, Transaction, Operation and Index are the parts of its id.
	Ledger, Transaction, Operation, Index uint32
	// Contract is an index into the manifest's contracts.
	Contract     uint32
	EphemeralKey [32]byte
	// Address is the start of the stealth key.
	Address [8]byte
	Tag     byte
	// TagOnly means that the metadata was the tag alone, and Untagged that it was empty.
	TagOnly, Untagged, Unverified, Scheme2 bool
}

func compareRows(a, b Row) int {
	return cmp.Or(cmp.Compare(a.Ledger, b.Ledger), cmp.Compare(a.Transaction, b.Transaction),
		cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Index, b.Index))
}

func header(e Entry) []byte {
	out, _ := binary.Append([]byte("SSPK"), binary.LittleEndian, []uint32{formatVersion, e.From, e.To, e.Announcements})
	return out
}

func bit(flag byte, set bool) byte {
	if set {
		return flag
	}
	return 0
}

// encodePack takes rows in chain order, all within the range.
func encodePack(from, to uint32, rows []Row) (Entry, []byte) {
	entry := Entry{From: from, To: to, Announcements: uint32(len(rows))}
	out := append(make([]byte, 0, len(rows)*(leastRowSize+2)), header(entry)...)
	ledger, transaction := from, uint32(0)
	for _, row := range rows {
		out = append(append(out, row.EphemeralKey[:]...), row.Address[:]...)
		out = append(out, row.Tag, bit(tagOnly, row.TagOnly)|bit(untagged, row.Untagged)|bit(unverified, row.Unverified)|bit(scheme2, row.Scheme2)|
			bit(hasOperation, row.Operation != 0)|bit(hasIndex, row.Index != 0)|bit(hasContract, row.Contract != 0))
		if row.Ledger != ledger {
			transaction = 0
		}
		out = binary.AppendUvarint(out, uint64(row.Ledger-ledger))
		out = binary.AppendUvarint(out, uint64(row.Transaction-transaction))
		for _, number := range [...]uint32{row.Operation, row.Index, row.Contract} {
			if number != 0 {
				out = binary.AppendUvarint(out, uint64(number))
			}
		}
		ledger, transaction = row.Ledger, row.Transaction
	}
	entry.Bytes, entry.Checksum = uint32(len(out)), Checksum(xxhash.Sum64(out))
	return entry, out
}

// Fits reports whether a pack can hold all the announcements of one ledger.
func Fits(rows []Row) bool {
	if len(rows) <= PackSize {
		return true
	}
	_, data := encodePack(1, rows[0].Ledger, slices.SortedStableFunc(slices.Values(rows), compareRows))
	return len(data) <= MaxFileSize
}

// checkPack checks a pack against its entry, and returns what follows its header.
func checkPack(data []byte, entry Entry) (body []byte, _ error) {
	body, hasHeader := bytes.CutPrefix(data, header(entry))
	switch {
	case len(data) != int(entry.Bytes):
		return nil, errors.New("its size is not the one in the manifest")
	case Checksum(xxhash.Sum64(data)) != entry.Checksum:
		return nil, errors.New("its checksum is wrong")
	case !hasHeader || int64(entry.Announcements) > int64(len(body)/leastRowSize):
		return nil, errors.New("its header is not the one that the manifest describes")
	}
	return body, nil
}

// decodePack checks and reads a pack, whose manifest has so many contracts.
func decodePack(data []byte, entry Entry, contracts int) ([]Row, error) {
	body, err := checkPack(data, entry)
	if err != nil {
		return nil, err
	}
	r, rows, previous := rowReader{Reader: bytes.NewReader(body)}, make([]Row, entry.Announcements), Row{Ledger: entry.From}
	for i := range rows {
		if rows[i] = r.next(previous, entry.To); r.failed || int64(rows[i].Contract) >= int64(contracts) {
			return nil, errors.New("a row is malformed")
		}
		previous = rows[i]
	}
	if r.Len() > 0 {
		return nil, errors.New("it goes on after its last row")
	}
	return rows, nil
}

type rowReader struct {
	*bytes.Reader
	failed bool
}

func (r *rowReader) next(previous Row, lastLedger uint32) Row {
	var fixed [42]byte
	_, err := io.ReadFull(r, fixed[:])
	flags := fixed[41]
	r.failed = err != nil || flags&reserved != 0
	row := Row{
		EphemeralKey: [32]byte(fixed[:]), Address: [8]byte(fixed[32:]), Tag: fixed[40],
		TagOnly: flags&tagOnly != 0, Untagged: flags&untagged != 0, Unverified: flags&unverified != 0, Scheme2: flags&scheme2 != 0,
	}
	if row.Ledger = previous.Ledger + r.number(lastLedger-previous.Ledger); row.Ledger == previous.Ledger {
		row.Transaction = previous.Transaction
	}
	row.Transaction += r.number(eventid.MaxTransaction - row.Transaction)
	if flags&hasOperation != 0 {
		row.Operation = r.number(eventid.MaxOperation)
	}
	if flags&hasIndex != 0 {
		row.Index = r.number(math.MaxUint32)
	}
	if flags&hasContract != 0 {
		row.Contract = r.number(math.MaxUint32)
	}
	return row
}

func (r *rowReader) number(most uint32) uint32 {
	n, err := binary.ReadUvarint(r)
	if err != nil || n > uint64(most) {
		r.failed = true
		return 0
	}
	return uint32(n)
}
