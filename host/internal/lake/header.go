package lake

import "encoding/binary"

const (
	// newestProtocol is the newest whose changes to the meta this package knows.
	newestProtocol = 30
	// maxHeaderSize is more than any ledger needs to reach the end of its header.
	maxHeaderSize = 4 << 10
	// previousHashOffset is where a LedgerHeaderHistoryEntry holds the hash of the
	// ledger before: after its own hash and the protocol version.
	previousHashOffset = 32 + 4
	// newestMetaVersion is the newest version of LedgerCloseMeta that can be decoded.
	newestMetaVersion = 2
)

// header is the start of a LedgerCloseMeta. It is read by hand, since the SDK
// rejects the headers of Protocol 30. A field that could not be read is zero.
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
	c := cursor{data: ledger}
	version := c.uint32()
	if version > 0 {
		skipMetaExtension(&c)
	}
	if version <= newestMetaVersion && !c.failed {
		h := readHistoryEntry(c)
		h.metaVersion = version
		return h
	}
	// A later version will probably still have the header near its start.
	for offset := 4; offset <= 64; offset += 4 {
		h := readHistoryEntry(cursor{data: ledger, offset: offset})
		if h.sequence == want {
			h.size = 0 // What follows the header is not understood.
			return h
		}
	}
	return header{}
}

// skipMetaExtension steps over a LedgerCloseMetaExt.
func skipMetaExtension(c *cursor) {
	if c.arm(1) == 1 {
		c.arm(0)  // an extension point
		c.skip(8) // the fee for writing
	}
}

// readHistoryEntry reads a LedgerHeaderHistoryEntry, as far as it can.
func readHistoryEntry(c cursor) header {
	var h header
	copy(h.hash[:], c.skip(32))
	h.protocol = c.uint32()
	c.skip(32 + 32) // previousLedgerHash, txSetHash
	h.closedAt = max(0, int64(c.uint64()))
	upgrades := c.arm(6)
	for range upgrades {
		c.opaque(128)
	}
	skipValueExtension(&c)
	c.skip(32 + 32) // txSetResultHash, bucketListHash
	h.sequence = c.uint32()
	c.skip(8 + 8 + 4 + 8 + 4 + 4 + 4 + 4*32) // totalCoins through skipList
	if c.arm(1) == 1 {
		c.skip(4) // flags
		c.arm(0)  // their extension point
	}
	c.arm(0) // the entry's extension point
	if !c.failed {
		h.size = c.offset
	}
	return h
}

// The arms of the extension of a StellarValue. Protocol 30 (CAP-88) adds
// the last two, which are the two before them after a close time in milliseconds.
const (
	basicValue = iota
	signedValue
	proposedValue
	timedSignedValue
	timedProposedValue
)

// skipValueExtension steps over the extension of a StellarValue.
func skipValueExtension(c *cursor) {
	arm := c.arm(timedProposedValue)
	if arm == timedSignedValue || arm == timedProposedValue {
		c.skip(8) // the close time
	}
	if arm == proposedValue || arm == timedProposedValue {
		c.skip(32 + 32 + 4) // the proposed value
	}
	if arm != basicValue {
		c.arm(0)     // the type of the node's key
		c.skip(32)   // the key
		c.opaque(64) // its signature
	}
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
