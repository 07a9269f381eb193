//go:build wasm && kernels

package shape

import "unsafe"

// fitShape checks size bytes, at least 16, and then decodes count blocks, at least one.
// It returns 1 if all fits. The toolchain replaces its body.
//
//go:noescape
func fitShape(data, low, high *byte, size int, blocks *block, count int, decoded *byte) int

func (s *Shape) fit(data, decoded []byte) bool {
	return s.hasSlack(data, decoded) && fitShape(&data[0], &s.low[0], &s.high[0], len(s.low), &s.blocks[0], len(s.blocks), &decoded[0]) != 0
}

// Copy32 copies 32 bytes. In WebAssembly, Go makes an assignment this large a call to the engine's memmove.
func Copy32(to, from *[32]byte) {
	t, f := (*[4]uint64)(unsafe.Pointer(to)), (*[4]uint64)(unsafe.Pointer(from))
	t[0], t[1], t[2], t[3] = f[0], f[1], f[2], f[3]
}
