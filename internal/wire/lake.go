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

// LakeCall is the payload of a request to a lake. Each operation reads its own fields.
type LakeCall struct {
	Operation LakeOperation
	Ledger    uint32
	Newest    uint32
	Contracts [][32]byte
}

// Encode returns the call's bytes.
func (c *LakeCall) Encode() []byte {
	out := []byte{byte(c.Operation)}
	out = order.AppendUint32(out, c.Ledger)
	out = order.AppendUint32(out, c.Newest)
	for i := range c.Contracts {
		out = append(out, c.Contracts[i][:]...)
	}
	return out
}

// DecodeLakeCall is the inverse of Encode.
func DecodeLakeCall(data []byte) (LakeCall, bool) {
	r := NewReader(data)
	var call LakeCall
	call.Operation = LakeOperation(r.Byte())
	call.Ledger = r.Uint32()
	call.Newest = r.Uint32()
	for r.More() {
		call.Contracts = append(call.Contracts, [32]byte(r.Fixed(32)))
	}
	return call, r.OK()
}

// LakeResult is the body of a lake's response. Each operation sets its own fields.
type LakeResult struct {
	Passphrase       string
	LedgersPerObject uint32
	Newest           uint32
	// Undecoded is a ledger of the object that could only be searched, or zero.
	Undecoded uint32
	Times     []Mark
	// Digests are empty unless the host reads transfers.
	Digests []byte
	Events  []LakeEvent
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
	out := AppendBytes(nil, l.Passphrase)
	out = order.AppendUint32(out, l.LedgersPerObject)
	out = order.AppendUint32(out, l.Newest)
	out = order.AppendUint32(out, l.Undecoded)
	out = AppendMarks(out, l.Times)
	out = AppendBytes(out, l.Digests)
	for i := range l.Events {
		out = l.Events[i].append(out)
	}
	return out
}

func (e *LakeEvent) append(out []byte) []byte {
	var unverified byte
	if e.Unverified {
		unverified = 1
	}
	out = appendID(out, e.ID)
	out = append(out, e.TxHash[:]...)
	out = order.AppendUint64(out, uint64(e.ClosedAt))
	out = append(out, e.Contract, unverified)
	return AppendBytes(out, e.Body)
}

// DecodeLakeResult is the inverse of Encode. The events' bodies share data's memory.
func DecodeLakeResult(data []byte) (LakeResult, bool) {
	r := NewReader(data)
	var result LakeResult
	result.Passphrase = string(r.Bytes())
	result.LedgersPerObject = r.Uint32()
	result.Newest = r.Uint32()
	result.Undecoded = r.Uint32()
	result.Times = r.Marks()
	result.Digests = r.Bytes()
	for r.More() {
		var event LakeEvent
		event.ID = r.id()
		event.TxHash = [32]byte(r.Fixed(32))
		event.ClosedAt = int64(r.Uint64())
		event.Contract = r.Byte()
		event.Unverified = r.Byte() != 0
		event.Body = r.Bytes()
		result.Events = append(result.Events, event)
	}
	return result, r.OK()
}
