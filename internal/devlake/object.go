package devlake

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/stealthscan/stealthscan/internal/devnet/closemeta"
)

// firstLedger is the first that a store holds: the genesis ledger has no meta.
const firstLedger = 2

var packer = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
	return encoder
})

// frames returns an object as zstd frames.
func (l *Lake) frames(ledger uint32) (frames [][]byte) {
	first, last := around(ledger, l.batchSize())
	first = max(first, firstLedger)
	var unpacked []byte
	for _, word := range [...]uint32{first, last, last - first + 1} {
		unpacked = binary.BigEndian.AppendUint32(unpacked, word)
	}
	for i := range last - first + 1 {
		for _, piece := range l.formatOf(first + i).Pieces(l.Chain.Ledger(first+i, l.Decoys)) {
			if piece.Packed == nil {
				unpacked = append(unpacked, piece.Data...)
				continue
			}
			frames = append(frames, packer().EncodeAll(unpacked, nil), piece.Packed)
			unpacked = unpacked[:0]
		}
	}
	return append(frames, packer().EncodeAll(unpacked, nil))
}

func (l *Lake) formatOf(ledger uint32) closemeta.Format {
	format := closemeta.Format{PubnetSized: l.PubnetSized, MetaV3: l.MetaV3, Undecodable: l.Undecodable != nil && l.Undecodable(ledger)}
	if l.Protocol30 {
		format.Protocol = 30
	}
	return format
}
