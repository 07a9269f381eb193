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
	if version > 0 && c.arm(1) == 1 { // LedgerCloseMetaExtV1
		c.arm(0)
		c.skip(8)
	}
	if version <= 2 && !c.failed {
		h := readHistoryEntry(c)
		h.metaVersion = version
		return h
	}
	// A later version will probably still have the header near its start.
	for offset := 4; offset <= 64; offset += 4 {
		if h := readHistoryEntry(cursor{data: ledger, offset: offset}); h.sequence == want {
			h.size = 0
			return h
		}
	}
	return header{}
}

func readHistoryEntry(c cursor) (h header) {
	copy(h.hash[:], c.skip(32))
	h.protocol = c.uint32()
	c.skip(32 + 32) // previousLedgerHash, txSetHash
	h.closedAt = max(0, int64(c.uint32())<<32|int64(c.uint32()))
	for range c.arm(6) { // upgrades
		c.opaque(128)
	}
	// Protocol 30 (CAP-88) adds arms 3 and 4: arms 1 and 2 after a close time in milliseconds.
	arm := c.arm(4)
	if arm >= 3 {
		c.skip(8)
		arm -= 2
	}
	if arm == 2 {
		c.skip(32 + 32 + 4) // the proposed value
	}
	if arm >= 1 {
		c.arm(0) // the node's key, and its signature
		c.skip(32)
		c.opaque(64)
	}
	c.skip(32 + 32) // txSetResultHash, bucketListHash
	h.sequence = c.uint32()
	c.skip(8 + 8 + 4 + 8 + 4 + 4 + 4 + 4*32) // totalCoins through skipList
	if c.arm(1) == 1 {
		c.skip(4) // flags
		c.arm(0)
	}
	c.arm(0)
	if !c.failed {
		h.size = c.offset
	}
	return h
}

// startBefore returns where the LedgerCloseMeta starts whose history entry is at
// an offset, which must be at least 20.
func startBefore(data []byte, entry int) int {
	word := func(back int) uint32 { return binary.BigEndian.Uint32(data[entry-back:]) }
	isExtended := func(version uint32) bool { return version >= 1 && version < 256 }
	switch {
	case isExtended(word(8)) && word(4) == 0:
		return entry - 8
	case isExtended(word(20)) && word(16) == 1 && word(12) == 0:
		return entry - 20
	default:
		return entry - 4
	}
}

// cursor reads XDR. After its first failure it returns zeros.
type cursor struct {
	data   []byte
	offset int
	failed bool
}

func (c *cursor) skip(size int) []byte {
	if c.failed = c.failed || size > len(c.data)-c.offset; c.failed {
		return nil
	}
	c.offset += size
	return c.data[c.offset-size : c.offset]
}

func (c *cursor) uint32() uint32 {
	if word := c.skip(4); word != nil {
		return binary.BigEndian.Uint32(word)
	}
	return 0
}

// arm reads a discriminant or a length, and fails if it is above the highest allowed.
func (c *cursor) arm(highest uint32) uint32 {
	if arm := c.uint32(); arm <= highest {
		return arm
	}
	c.failed = true
	return 0
}

func (c *cursor) opaque(longest uint32) { c.skip(int(c.arm(longest)+3) &^ 3) }
