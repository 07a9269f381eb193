package event

import (
	"encoding/binary"

	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// ObjectHeaderSize is the size of the host's account of a lake object that holds no announcement.
const ObjectHeaderSize = 4

// ReadObject adds the events that the host found in a lake object, laid out as
// docs/architecture.md says. It returns a ledger that the host could not decode, or zero.
func ReadObject(data []byte, filter Filter, batch *Batch) (undecoded uint32, ok bool) {
	if len(data) < ObjectHeaderSize {
		return 0, false
	}
	return binary.LittleEndian.Uint32(data), readObjectEvents(data[ObjectHeaderSize:], filter, batch)
}

func readObjectEvents(data []byte, filter Filter, batch *Batch) bool {
	const headerSize = 8 + 4 + 8 + 1 + 1 + 32 + 4
	for x := (xdr{rest: data}); len(x.rest) > 0; {
		header := x.take(headerSize)
		if x.failed || int(header[20]) >= len(filter.Contracts) {
			return false
		}
		body := x.take(int(binary.LittleEndian.Uint32(header[54:])))
		if x.failed {
			return false
		}
		place := Place{Operation: binary.LittleEndian.Uint64(header), Index: binary.LittleEndian.Uint32(header[8:]), Contract: header[20]}
		verified := header[21] == 0
		if !verified {
			place.Flags = Unverified
		}
		// An unverified event may not even know its ledger. Reporting it early loses nothing.
		if !filter.Wants(place.ID()) && (verified || place.Operation != 0) {
			continue
		}
		var a announcement
		if !a.readBody(body, verified) {
			batch.reject()
		} else if d := batch.add(&a, place); d != nil {
			if verified {
				text.AppendHex(d.txHash[:0], header[22:54])
			}
			if closedAt := int64(binary.LittleEndian.Uint64(header[12:])); closedAt > 0 {
				text.AppendTime(d.closedAt[:0], closedAt)
			}
		}
	}
	return true
}
