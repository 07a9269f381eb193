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

// opaque steps over a length and that many bytes, which XDR pads to a multiple of four.
func (c *cursor) opaque(longest uint32) {
	length := c.uint32()
	c.failed = c.failed || length > longest
	c.skip(int(length+3) &^ 3)
}
