package lake

import (
	"encoding/binary"

	"github.com/stellar/go-stellar-sdk/xdr"
)

const (
	// maxHeaderSize is more than any ledger needs to reach the end of its header.
	maxHeaderSize = 4 << 10
	// previousHashOffset is where a LedgerHeaderHistoryEntry holds the hash of the
	// ledger before: after its own hash and the protocol version.
	previousHashOffset = 32 + 4
	// newestMetaVersion is the newest version of LedgerCloseMeta that can be decoded.
	newestMetaVersion = 2
)

// header is the start of a LedgerCloseMeta. Even one of an unknown
// protocol is read as far as it can be. A field that could not be read is zero.
type header struct {
	metaVersion uint32
	hash        [32]byte
	protocol    uint32
	closedAt    int64
	sequence    uint32
	// size is the offset of the transaction set. It is set only if all before that was understood.
	size int
}

// readHeader reads what it can of the header of a ledger that should be number want.
func readHeader(ledger []byte, want uint32) header {
	w := walker{cursor: cursor{data: ledger}}
	version := w.uint32()
	if version > 0 {
		next[xdr.LedgerCloseMetaExtView](&w)
	}
	if version <= newestMetaVersion && !w.failed {
		h := readHistoryEntry(ledger, w.offset)
		h.metaVersion = version
		return h
	}
	// A later version will probably still have the header near its start.
	for offset := 4; offset <= 64; offset += 4 {
		h := readHistoryEntry(ledger, offset)
		if h.sequence == want {
			h.size = 0 // What follows the header is not understood.
			return h
		}
	}
	return header{}
}

// readHistoryEntry reads the LedgerHeaderHistoryEntry at an offset, as far as it can.
func readHistoryEntry(ledger []byte, offset int) (h header) {
	entry := xdr.LedgerHeaderHistoryEntryView(ledger[min(offset, len(ledger)):])
	// An error only leaves the later fields zero.
	_ = xdr.TryVoid(func() {
		h.hash = entry.MustHash().MustValue()
		fields := entry.MustHeader()
		h.protocol = fields.MustLedgerVersion().MustValue()
		h.closedAt = max(0, int64(fields.MustScpValue().MustCloseTime().MustValue()))
		h.sequence = fields.MustLedgerSeq().MustValue()
		if entry.ValidateFull() == nil {
			h.size = offset + len(entry.MustRaw())
		}
	})
	return h
}

// startBefore returns where a LedgerCloseMeta starts, given the offset of its history entry, which must be at least 20.
// Before that entry come the version and, from version 1 on, an extension in one of two sizes.
func startBefore(data []byte, entryAt int) int {
	wordBefore := func(distance int) uint32 { return binary.BigEndian.Uint32(data[entryAt-distance:]) }
	isExtendedVersion := func(version uint32) bool { return version >= 1 && version < 256 }
	hasEmptyExtension := isExtendedVersion(wordBefore(8)) && wordBefore(4) == 0
	hasFullExtension := isExtendedVersion(wordBefore(20)) && wordBefore(16) == 1 && wordBefore(12) == 0
	switch {
	case hasEmptyExtension:
		return entryAt - 8
	case hasFullExtension:
		return entryAt - 20
	default:
		return entryAt - 4
	}
}
