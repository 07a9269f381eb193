package kernel

import (
	"encoding/binary"

	"github.com/stealthscan/stealthscan/wasm/internal/kernel/sha2"
)

// TagKey is a viewing public key, prepared for public tags.
type TagKey struct {
	word14, word15 uint32     // the key's part of the first block
	secondBlock    [64]uint32 // the whole schedule, with the round constants added
	viewing        [32]byte
}

// Set prepares the key.
func (k *TagKey) Set(viewing *[32]byte) {
	k.viewing = *viewing
	k.word14, k.word15 = uint32(viewing[0]), binary.BigEndian.Uint32(viewing[1:])
	var buffer [128]byte
	sha2.Schedule256(&k.secondBlock, sha2.Pad(buffer[:], viewing[5:], len(PublicTagPrefix)+64))
}
