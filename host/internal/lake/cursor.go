package lake

import "encoding/binary"

// cursor reads XDR. After its first failure it stays where it is, and returns zeros.
type cursor struct {
	data   []byte
	offset int
	failed bool
}

// skip steps over some bytes and returns them, or nil if there are too few.
func (c *cursor) skip(size int) []byte {
	if size > len(c.data)-c.offset {
		c.failed = true
	}
	if c.failed {
		return nil
	}
	start := c.offset
	c.offset += size
	return c.data[start:c.offset]
}

func (c *cursor) uint32() uint32 {
	word := c.skip(4)
	if c.failed {
		return 0
	}
	return binary.BigEndian.Uint32(word)
}

func (c *cursor) uint64() uint64 {
	word := c.skip(8)
	if c.failed {
		return 0
	}
	return binary.BigEndian.Uint64(word)
}

// arm reads a discriminant or a length, and fails if it is above the highest allowed.
func (c *cursor) arm(highest uint32) uint32 {
	arm := c.uint32()
	if arm > highest {
		c.failed = true
		return 0
	}
	return arm
}

// opaque steps over a length and that many bytes, which XDR pads to a multiple of four.
func (c *cursor) opaque(longest uint32) {
	length := int(c.arm(longest))
	c.skip((length + 3) &^ 3)
}
