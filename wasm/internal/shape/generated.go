//go:build wasm && kernels

package shape

// fitShape checks size bytes, at least 16, and then decodes count blocks, at least one.
// It returns 1 if all fits. kernelgen replaces its body.
//
//go:noescape
func fitShape(data, low, high *byte, size int, blocks *block, count int, decoded *byte) int

func (s *Shape) fit(data, decoded []byte) bool {
	return fitShape(&data[0], &s.low[0], &s.high[0], len(s.low), &s.blocks[0], len(s.blocks), &decoded[0]) != 0
}
