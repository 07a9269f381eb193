package event

import (
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/shape"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// fields are the members of one event in a getEvents page.
type fields struct {
	kind, id, contract, txHash, closedAt, value []byte
	topics                                      [3][]byte
	ledger                                      uint32
	hasTopics, hasValue                         bool

	// For a template: the ledger's text, and that of the first few values that nothing reads.
	ledgerText []byte
	others     [8][]byte
	otherCount int
}

func (f *fields) skip(j *json.Reader) {
	j.Peek()
	start := j.Pos
	if j.Skip(); f.otherCount < len(f.others) {
		f.others[f.otherCount] = j.Data[start:j.Pos]
		f.otherCount++
	}
}

func (f *fields) read(j *json.Reader) {
	j.Expect('{')
	for first := true; j.More('}', first); first = false {
		switch string(j.Key()) {
		case "type":
			f.kind = j.Bytes()
		case "ledger":
			j.Peek()
			start := j.Pos
			f.ledger = j.Uint32()
			f.ledgerText = j.Data[start:j.Pos]
		case "ledgerClosedAt":
			f.closedAt = j.Bytes()
		case "contractId":
			f.contract = j.Bytes()
		case "id":
			f.id = j.Bytes()
		case "txHash":
			f.txHash = j.Bytes()
		case "topic":
			f.topics, f.hasTopics = [3][]byte{}, true
			for i := range j.Elements() {
				if i < len(f.topics) {
					f.topics[i] = j.Bytes()
				} else {
					f.skip(j)
				}
			}
		case "value":
			f.value, f.hasValue = j.Bytes(), true
		default:
			f.skip(j)
		}
	}
}

// readEvent reads one event of a page. What the chain put in it can at worst
// make it malformed. What the server put around it must be right.
func (r *Reader) readEvent() {
	var f fields
	if f.read(&r.json); r.json.Status != json.OK {
		return
	}
	id, ok := eventid.Parse(f.id)
	if !ok || id.Ledger() == 0 || id.EndsLedger() || f.ledger != 0 && f.ledger != id.Ledger() {
		r.fail("an event has a bad id")
		return
	}
	if r.Reply.Events == 0 {
		r.Reply.First, r.Reply.FirstMark = id, markAt(id, f.closedAt)
	}
	if !r.Reply.Last.Before(id) {
		r.fail("the page's events are out of order")
		return
	}
	if r.note(id); len(r.filter.Contracts) == 0 {
		return
	}
	contract := r.contractIndex(f.contract)
	switch {
	case contract < 0 || len(f.kind) > 0 && string(f.kind) != "contract":
		r.fail("the page holds an event that was not asked for")
	case !f.hasTopics || !f.hasValue:
		r.fail("an event lacks its topics or its value")
	case r.filter.Wants(id):
		r.addEvent(&f, Place{Operation: id.Operation, Index: id.Index, Contract: uint8(contract)})
	}
}

// note records where the next event is.
func (r *Reader) note(id eventid.ID) {
	reply := &r.Reply
	if id.Ledger() != reply.Last.Ledger() {
		if reply.LastLedgerEvents = 0; r.batch != nil {
			reply.LastLedgerAt = Cut{len(r.batch.Records), r.batch.Counts}
		}
	}
	reply.BeforeLast, reply.Last = reply.Last, id
	reply.Events++
	reply.LastLedgerEvents++
	reply.SawAfter = reply.SawAfter || id == r.filter.After
}

func (r *Reader) contractIndex(id []byte) int {
	for i, contract := range r.filter.Contracts {
		if string(id) == contract {
			return i
		}
	}
	return -1
}

func (r *Reader) addEvent(f *fields, place Place) {
	var a announcement
	parts, ok := r.decode(f, &a)
	if !ok {
		r.batch.reject()
		return
	}
	// An event near the end of a chunk may have fitted a template, but for the slack that takes.
	if j := &r.json; r.templates != nil && len(j.Data) >= j.Pos+shape.Slack {
		r.templates.learn(j.Data[:j.Pos], f, &a, parts, place.Contract)
	}
	d := r.batch.add(&a, place)
	if d == nil {
		return
	}
	if len(f.txHash) == len(d.txHash) {
		copy(d.txHash[:], f.txHash)
	}
	if len(f.closedAt) == len(d.closedAt) {
		copy(d.closedAt[:], f.closedAt)
	} else if unix, ok := text.ParseTime(f.closedAt); ok {
		text.AppendTime(d.closedAt[:0], unix)
	}
}

// decode turns an event's base64 into an announcement that points into r.scratch.
// It returns the decoded third topic and value.
func (r *Reader) decode(f *fields, a *announcement) (parts [2][]byte, ok bool) {
	raw := r.scratch[:0]
	var ends [4]int
	for i, digits := range [...][]byte{f.topics[0], f.topics[1], f.topics[2], f.value} {
		if raw, ok = text.AppendBase64Decoded(raw, digits); !ok {
			return parts, false
		}
		ends[i] = len(raw)
	}
	r.scratch = raw
	topics := xdr{rest: raw[:ends[2]]}
	a.readTopics(&topics)
	topics.require(ends[0] == len(announceSymbol) && ends[1]-ends[0] == 8 && len(topics.rest) == 0)
	return [2][]byte{raw[ends[1]:ends[2]], raw[ends[2]:]}, !topics.failed && a.readValue(raw[ends[2]:], true)
}
