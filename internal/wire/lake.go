package wire

import "github.com/stealthscan/stealthscan/internal/eventid"

// LakeOperation is what the core asks of the host's lake reader.
type LakeOperation uint8

const (
	// OpenLake takes Contracts, and gives Passphrase and LedgersPerObject.
	OpenLake LakeOperation = iota
	// FindNewest takes a Ledger that is thought to exist, or zero, and gives Newest, which is zero if no object was found.
	FindNewest
	// ReadTimes gives the Times of the first object from Ledger up to Newest.
	ReadTimes
	// ReadObject gives the Times, Events and Undecoded of the object that holds Ledger.
	ReadObject
)

// LakeCall is the payload of a request to a lake.
type LakeCall struct {
	Operation      LakeOperation
	Ledger, Newest uint32
	Contracts      [][32]byte
}

// Encode returns the call's bytes.
func (c *LakeCall) Encode() []byte {
	out := order.AppendUint32(order.AppendUint32([]byte{byte(c.Operation)}, c.Ledger), c.Newest)
	for i := range c.Contracts {
		out = append(out, c.Contracts[i][:]...)
	}
	return out
}

// DecodeLakeCall is the inverse of Encode.
func DecodeLakeCall(data []byte) (LakeCall, bool) {
	r := reader{rest: data}
	call := LakeCall{Operation: LakeOperation(r.fixed(1)[0]), Ledger: r.uint32(), Newest: r.uint32()}
	for r.more() {
		call.Contracts = append(call.Contracts, [32]byte(r.fixed(32)))
	}
	return call, !r.failed
}

// LakeResult is the body of a lake's response. Each operation sets its own fields.
type LakeResult struct {
	Passphrase               string
	LedgersPerObject, Newest uint32
	// Undecoded is a ledger of the object that could only be searched, or zero.
	Undecoded uint32
	Times     []Mark
	Events    []LakeEvent
}

// LakeEvent is an announcer's event in a lake object.
type LakeEvent struct {
	ID       eventid.ID
	TxHash   [32]byte
	ClosedAt int64
	// Contract is an index into the contracts that the lake was opened with.
	Contract uint8
	// Unverified marks a find of the byte search. Its ID holds at most the ledger, and its Body may run past its end.
	Unverified bool
	// Body is XDR, from the count of topics through the value.
	Body []byte
}

// Encode returns the result's bytes.
func (l *LakeResult) Encode() []byte {
	out := appendBytes(nil, l.Passphrase)
	for _, number := range [...]uint32{l.LedgersPerObject, l.Newest, l.Undecoded} {
		out = order.AppendUint32(out, number)
	}
	out = appendMarks(out, l.Times)
	for i := range l.Events {
		e := &l.Events[i]
		out = order.AppendUint32(order.AppendUint64(out, e.ID.Operation), e.ID.Index)
		out = append(order.AppendUint64(append(out, e.TxHash[:]...), uint64(e.ClosedAt)), e.Contract, 0)
		if e.Unverified {
			out[len(out)-1] = 1
		}
		out = appendBytes(out, e.Body)
	}
	return out
}

// DecodeLakeResult is the inverse of Encode. The events' bodies share data's memory.
func DecodeLakeResult(data []byte) (LakeResult, bool) {
	r := reader{rest: data}
	l := LakeResult{Passphrase: string(r.bytes()), LedgersPerObject: r.uint32(), Newest: r.uint32(), Undecoded: r.uint32(), Times: r.marks()}
	for r.more() {
		l.Events = append(l.Events, LakeEvent{
			ID: eventid.ID{Operation: r.uint64(), Index: r.uint32()}, TxHash: [32]byte(r.fixed(32)), ClosedAt: int64(r.uint64()),
			Contract: r.fixed(1)[0], Unverified: r.fixed(1)[0] != 0, Body: r.bytes(),
		})
	}
	return l, !r.failed
}
