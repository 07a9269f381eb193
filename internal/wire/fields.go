package wire

import (
	"encoding/binary"

	"github.com/stealthscan/stealthscan/internal/eventid"
)

// order is the byte order of every number.
var order = binary.LittleEndian

// AppendBytes appends a field of any size, after its length.
func AppendBytes[T string | []byte](out []byte, field T) []byte {
	out = order.AppendUint32(out, uint32(len(field)))
	return append(out, field...)
}

// AppendMarks appends close times, after their count.
func AppendMarks(out []byte, marks []Mark) []byte {
	out = order.AppendUint32(out, uint32(len(marks)))
	for _, mark := range marks {
		out = order.AppendUint32(out, mark.Ledger)
		out = order.AppendUint64(out, uint64(mark.Time))
	}
	return out
}

func appendID(out []byte, id eventid.ID) []byte {
	out = order.AppendUint64(out, id.Operation)
	return order.AppendUint32(out, id.Index)
}

// Reader reads fields in turn. Once the data has proved too short, every method
// returns zeros, so a caller needs to check OK only at the end.
type Reader struct {
	rest     []byte
	tooShort bool
}

// NewReader returns a reader of data. The slices that it returns share data's memory.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// OK reports whether the data held every field that has been read.
func (r *Reader) OK() bool { return !r.tooShort }

// More reports whether any bytes are left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Rest returns the bytes that are left.
func (r *Reader) Rest() []byte { return r.rest }

// take returns the next bytes, or nil if there are too few.
func (r *Reader) take(size uint32) []byte {
	if uint64(size) > uint64(len(r.rest)) {
		r.tooShort = true
		r.rest = nil
		return nil
	}
	field := r.rest[:size]
	r.rest = r.rest[size:]
	return field
}

var zeros [32]byte

// Fixed reads a field whose size is known, and is at most 32 bytes.
func (r *Reader) Fixed(size uint32) []byte {
	field := r.take(size)
	if r.tooShort {
		return zeros[:size]
	}
	return field
}

// Byte reads one byte.
func (r *Reader) Byte() byte { return r.Fixed(1)[0] }

// Uint32 reads a number of 4 bytes.
func (r *Reader) Uint32() uint32 { return order.Uint32(r.Fixed(4)) }

// Uint64 reads a number of 8 bytes.
func (r *Reader) Uint64() uint64 { return order.Uint64(r.Fixed(8)) }

// Bytes is the inverse of AppendBytes.
func (r *Reader) Bytes() []byte { return r.take(r.Uint32()) }

// Marks is the inverse of AppendMarks.
func (r *Reader) Marks() []Mark {
	var marks []Mark
	for count := r.Uint32(); count > 0 && r.OK(); count-- {
		ledger := r.Uint32()
		closedAt := int64(r.Uint64())
		marks = append(marks, Mark{Ledger: ledger, Time: closedAt})
	}
	return marks
}

func (r *Reader) id() eventid.ID {
	operation := r.Uint64()
	index := r.Uint32()
	return eventid.ID{Operation: operation, Index: index}
}
