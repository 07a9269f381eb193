// Package wire holds the numbers and byte layouts that the core and the Go host
// share. They are private to one release.
package wire

import "encoding/binary"

// The methods of the fetch import.
const (
	Post uint32 = iota
	Get
	GetFresh
	CallLake
)

// The kinds of delivery.
const (
	Match uint32 = iota
	Announcement
	Checkpoint
	Progress
	Warning
	Done
	Failed
	IndexPage
	Write
	Update
	Handover
)

// Failure is why a host could not finish a request: the first byte of response_end.
type Failure uint8

const (
	None      Failure = iota
	Broken            // the connection failed, or anything else that may pass
	Opaque            // a browser gave no reason, as for a 429 with no CORS header
	Untrusted         // the server's certificate was refused
	Absent            // there is no such file or object
	Denied            // the file or object may not be read
	Damaged           // the object cannot be used
)

// Mark is a ledger and the Unix time at which it closed. A zero time is unknown.
type Mark struct {
	Ledger uint32
	Time   int64
}

var order = binary.LittleEndian

func appendBytes[T string | []byte](out []byte, data T) []byte {
	return append(order.AppendUint32(out, uint32(len(data))), data...)
}

func appendMarks(out []byte, marks []Mark) []byte {
	out = order.AppendUint32(out, uint32(len(marks)))
	for _, mark := range marks {
		out = order.AppendUint64(order.AppendUint32(out, mark.Ledger), uint64(mark.Time))
	}
	return out
}

// reader consumes bytes. Once it has failed, it stays failed and returns zeros.
type reader struct {
	rest   []byte
	failed bool
}

var zeros [32]byte

// fixed takes a field of at most 32 bytes.
func (r *reader) fixed(size int) []byte {
	if field := r.take(uint32(size)); !r.failed {
		return field
	}
	return zeros[:size]
}

func (r *reader) take(size uint32) (field []byte) {
	if r.failed = r.failed || uint64(size) > uint64(len(r.rest)); !r.failed {
		field, r.rest = r.rest[:size], r.rest[size:]
	}
	return field
}

func (r *reader) uint32() uint32 { return order.Uint32(r.fixed(4)) }
func (r *reader) uint64() uint64 { return order.Uint64(r.fixed(8)) }
func (r *reader) bytes() []byte  { return r.take(r.uint32()) }
func (r *reader) more() bool     { return len(r.rest) > 0 && !r.failed }

func (r *reader) marks() (marks []Mark) {
	for count := r.uint32(); count > 0 && !r.failed; count-- {
		marks = append(marks, Mark{r.uint32(), int64(r.uint64())})
	}
	return marks
}
