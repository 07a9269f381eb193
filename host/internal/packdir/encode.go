package packdir

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
)

// manifestJSON is a manifest as it is written.
type manifestJSON struct {
	Version   int      `json:"version"`
	Network   string   `json:"network"`
	Contracts []string `json:"contracts"`
	// One of Packs and Transfers is nil, and so is Starts in a manifest of packs.
	Packs     []entryJSON `json:"packs,omitzero"`
	Transfers []entryJSON `json:"transfers,omitzero"`
	Starts    [][2]uint32 `json:"starts,omitzero"`
	Times     [][2]int64  `json:"times"`
	Checksum  string      `json:"checksum"`
}

type entryJSON struct {
	From uint32 `json:"from"`
	To   uint32 `json:"to"`
	// One of these counts is nil.
	Announcements *int   `json:"announcements,omitzero"`
	Rows          *int   `json:"rows,omitzero"`
	Bytes         int    `json:"bytes,omitzero"`
	Checksum      string `json:"checksum,omitzero"`
}

var errManifestTooLarge = errors.New("the manifest would be larger, or have more gaps, than readers accept. Go on in a new folder")

// encodeManifest returns the text of a manifest, unless it is over a limit of the format.
func encodeManifest(m *packformat.Manifest) ([]byte, error) {
	tooMany := len(m.Entries) > packformat.MaxEntries || len(m.Times) > packformat.MaxTimes
	if tooMany || len(m.Covered()) > packformat.MaxSpans {
		return nil, errManifestTooLarge
	}
	written := manifestJSON{
		Version:   packformat.Version,
		Network:   m.Network,
		Contracts: m.Contracts,
		Times:     TimePairs(m.Times),
		Checksum:  packformat.ChecksumText(xxhash.Sum64(m.Checksummed())),
	}
	entries := make([]entryJSON, len(m.Entries))
	for i, entry := range m.Entries {
		entries[i] = jsonOf(entry)
	}
	if m.Content == packformat.Transfers {
		written.Transfers = entries
	} else {
		written.Packs = entries
	}
	for _, start := range m.Starts {
		written.Starts = append(written.Starts, [2]uint32{start.Ledger, start.RemembersFrom})
	}

	text, err := json.Marshal(written)
	if err != nil {
		return nil, err
	}
	text = append(text, '\n')
	if len(text) > packformat.MaxFileSize {
		return nil, errManifestTooLarge
	}
	return text, nil
}

func jsonOf(entry packformat.Entry) entryJSON {
	written := entryJSON{From: entry.From, To: entry.To, Bytes: entry.Bytes}
	if entry.Content == packformat.Transfers {
		written.Rows = &entry.Rows
	} else {
		written.Announcements = &entry.Rows
	}
	if entry.Checksum != 0 {
		written.Checksum = packformat.ChecksumText(entry.Checksum)
	}
	return written
}

// encodePack returns a pack and its entry. The rows must be in chain order, and all within the span.
func encodePack(ledgers span.Span, rows []wire.Row) (packformat.Entry, []byte) {
	entry := packformat.Entry{From: ledgers.From, To: ledgers.To, Rows: len(rows)}
	const roomPerRow = packformat.LeastRowSize + 2
	pack := slices.Grow(entry.Header(), len(rows)*roomPerRow)

	lastLedger := ledgers.From
	lastTransaction := uint32(0)
	for i := range rows {
		row := &rows[i]
		ledger, transaction, operation, index := row.ID.Parts()
		if ledger != lastLedger {
			lastTransaction = 0
		}
		flags := flagsOf(row)
		pack = append(pack, row.EphemeralKey[:]...)
		pack = append(pack, row.Address[:]...)
		pack = append(pack, row.Tag, flags)
		pack = binary.AppendUvarint(pack, uint64(ledger-lastLedger))
		pack = binary.AppendUvarint(pack, uint64(transaction-lastTransaction))
		if flags&packformat.HasOperation != 0 {
			pack = binary.AppendUvarint(pack, uint64(operation))
		}
		if flags&packformat.HasIndex != 0 {
			pack = binary.AppendUvarint(pack, uint64(index))
		}
		if flags&packformat.HasContract != 0 {
			pack = binary.AppendUvarint(pack, uint64(row.Contract))
		}
		lastLedger = ledger
		lastTransaction = transaction
	}
	entry.Bytes = len(pack)
	entry.Checksum = xxhash.Sum64(pack)
	return entry, pack
}

// flagsOf returns the byte of flags that a pack holds for a row.
func flagsOf(row *wire.Row) byte {
	flags := byte(row.Flags) & packformat.RowFlags
	if row.Scheme == 2 {
		flags |= packformat.Scheme2
	}
	_, _, operation, index := row.ID.Parts()
	if operation != 0 {
		flags |= packformat.HasOperation
	}
	if index != 0 {
		flags |= packformat.HasIndex
	}
	if row.Contract != 0 {
		flags |= packformat.HasContract
	}
	return flags
}

// encodeFirstPack encodes as many whole ledgers from the start of a span as fill a pack.
// The rows are all those of the span, in chain order, and there is at least one.
// The pack is over the format's limit only if its first announcement's ledger alone is.
func encodeFirstPack(ledgers span.Span, rows []wire.Row) (packformat.Entry, []byte) {
	lastLedger := rows[min(PackSize, len(rows))-1].ID.Ledger()
	packed := span.Span{From: ledgers.From, To: lastLedger}
	taken := RowsIn(rows, packed)
	if len(taken) == len(rows) {
		// The empty ledgers at the end need no entry of their own.
		packed = ledgers
	}
	entry, pack := encodePack(packed, taken)
	if len(pack) > packformat.MaxFileSize && rows[0].ID.Ledger() < lastLedger {
		// The last ledger overflows this pack, so it is left to start the next.
		packed.To = lastLedger - 1
		return encodePack(packed, RowsIn(rows, packed))
	}
	return entry, pack
}

// Fits reports whether a pack can hold all the announcements of one ledger.
func Fits(rows []wire.Row) bool {
	if len(rows) <= PackSize {
		return true
	}
	sorted := slices.SortedStableFunc(slices.Values(rows), compareRows)
	// The pack starts at ledger 1, so that its first step is as long as any could be.
	_, pack := encodePack(span.Span{From: 1, To: rows[0].ID.Ledger()}, sorted)
	return len(pack) <= packformat.MaxFileSize
}
