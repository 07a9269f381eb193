package devnet

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"time"

	"github.com/stellar/go-stellar-sdk/xdr"
)

// Position is where an event sits in the chain. Real transactions count from 1, operations and events from 0.
type Position struct{ Ledger, Tx, Op, Index uint32 }

// ID is the id that RPC gives the event at this position.
func (p Position) ID() string { return string(p.appendID(nil)) }

func (p Position) operationID() uint64 {
	return uint64(p.Ledger)<<32 | uint64(p.Tx)<<12 | uint64(p.Op)
}

func (p Position) compare(other Position) int {
	return cmp.Or(cmp.Compare(p.operationID(), other.operationID()), cmp.Compare(p.Index, other.Index))
}

func (p Position) appendID(out []byte) []byte {
	return appendPadded(append(appendPadded(out, p.operationID(), 19), '-'), uint64(p.Index), 10)
}

func appendPadded(out []byte, number uint64, width int) []byte {
	var buffer [20]byte
	digits := strconv.AppendUint(buffer[:0], number, 10)
	return append(append(out, "0000000000000000000"[len(digits)+19-width:]...), digits...)
}

// TxHash is the hash of the transaction at this position, unless an event gives its own.
func (p Position) TxHash() [32]byte {
	var text [8]byte
	binary.BigEndian.PutUint32(text[:], p.Ledger)
	binary.BigEndian.PutUint32(text[4:], p.Tx)
	return sha256.Sum256(text[:])
}

// Event is a contract event. Its topics and value are served as they are, valid XDR or not.
type Event struct {
	Position
	// Contract is a C… id. Empty means the package's Contract.
	Contract string
	// Hash is the transaction's hash. Zero means Position.TxHash.
	Hash [32]byte
	// Topics and Value are ScVals, as XDR.
	Topics [][]byte
	Value  []byte
	// Unsuccessful makes inSuccessfulContractCall false.
	Unsuccessful bool
}

// record is an event ready to be served.
type record struct {
	Position
	shape *shape
	// json starts with a comma. Records added together are adjacent in memory, so a page takes few writes.
	json []byte
}

// shape is what most filters look at. Events share it, so a request judges each shape once.
type shape struct {
	contract string
	// topics holds the first shapeTopics topics, and then a void for each of the others.
	topics []xdr.ScVal
}

const shapeTopics = 2

// renderer turns events into records. It writes JSON by hand, since benchmarks need millions of events.
type renderer struct {
	arena    []byte
	scratch  []byte
	shapes   map[string]*shape
	ledger   uint32
	closedAt []byte
}

func (r *renderer) render(e *Event, closeTime func(uint32) time.Time) record {
	if r.closedAt == nil || r.ledger != e.Ledger {
		r.ledger, r.closedAt = e.Ledger, closeTime(e.Ledger).UTC().AppendFormat(r.closedAt[:0], time.RFC3339)
	}
	contract, hash := cmp.Or(e.Contract, Contract), e.Hash
	if hash == [32]byte{} {
		hash = e.TxHash()
	}
	out := strconv.AppendUint(append(r.scratch[:0], `,{"type":"contract","ledger":`...), uint64(e.Ledger), 10)
	out = append(append(out, `,"ledgerClosedAt":"`...), r.closedAt...)
	out = append(append(out, `","contractId":"`...), contract...)
	out = e.appendID(append(out, `","id":"`...))
	out = strconv.AppendUint(append(out, `","operationIndex":`...), uint64(e.Op), 10)
	out = strconv.AppendUint(append(out, `,"transactionIndex":`...), uint64(e.Tx), 10)
	out = hex.AppendEncode(append(out, `,"txHash":"`...), hash[:])
	out = strconv.AppendBool(append(out, `","inSuccessfulContractCall":`...), !e.Unsuccessful)
	separator := `,"topic":["`
	for _, topic := range e.Topics {
		out = base64.StdEncoding.AppendEncode(append(out, separator...), topic)
		separator = `","`
	}
	if len(e.Topics) > 0 {
		out = append(out, `"]`...)
	}
	out = append(base64.StdEncoding.AppendEncode(append(out, `,"value":"`...), e.Value), `"}`...)
	r.scratch = out
	stored := r.store(out)
	return record{e.Position, r.shapeOf(contract, e.Topics), stored}
}

// store copies text to the arena, whose blocks start small for tests and grow for benchmarks.
func (r *renderer) store(text []byte) []byte {
	if len(text) > cap(r.arena)-len(r.arena) {
		r.arena = make([]byte, 0, max(len(text), min(2*cap(r.arena), 8<<20), 16<<10))
	}
	r.arena = append(r.arena, text...)
	return r.arena[len(r.arena)-len(text):]
}

func (r *renderer) shapeOf(contract string, topics [][]byte) *shape {
	leading := topics[:min(len(topics), shapeTopics)]
	key := append(append(r.scratch[:0], contract...), byte(len(topics)))
	for _, topic := range leading {
		key = append(binary.AppendUvarint(key, uint64(len(topic))), topic...)
	}
	known := r.shapes[string(key)]
	if known == nil {
		padded := make([][]byte, len(topics))
		copy(padded, leading)
		known = &shape{contract, decodeTopics(padded)}
		if r.shapes == nil {
			r.shapes = map[string]*shape{}
		}
		r.shapes[string(key)] = known
	}
	return known
}

// decodeTopics reads a topic that is not valid XDR as a void.
func decodeTopics(topics [][]byte) []xdr.ScVal {
	values := make([]xdr.ScVal, len(topics))
	for i, topic := range topics {
		if xdr.SafeUnmarshal(topic, &values[i]) != nil {
			values[i] = xdr.ScVal{Type: xdr.ScValTypeScvVoid}
		}
	}
	return values
}

// event reads a record back, which spares the chain a second copy of every event.
func (r record) event() Event {
	var fields struct {
		TxHash                   string
		InSuccessfulContractCall bool
		Topic                    [][]byte
		Value                    []byte
	}
	must(0, json.Unmarshal(r.json[1:], &fields))
	return Event{
		Position: r.Position, Contract: r.shape.contract, Hash: [32]byte(must(hex.DecodeString(fields.TxHash))),
		Topics: fields.Topic, Value: fields.Value, Unsuccessful: !fields.InSuccessfulContractCall,
	}
}

// must is for errors that only a bug in this package or a test can cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
