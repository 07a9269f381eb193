package event

import (
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/shape"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// fields are the members of one event in a getEvents page. A member that is absent stays zero.
type fields struct {
	kind, id, contract, txHash, closedAt, value []byte
	topics                                      [3][]byte
	ledger                                      uint32
	hasTopics, hasValue                         bool

	// A template needs to know where the remaining values lie, so that it can let them vary.
	ledgerText []byte
	// others[:otherCount] is the text of the first few values that nothing reads.
	others     [8][]byte
	otherCount int
}

// skip passes over a value that nothing reads, and notes its text.
func (f *fields) skip(j *json.Reader) {
	j.Peek() // skips the white space before the value
	start := j.Pos
	j.Skip()
	if f.otherCount < len(f.others) {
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
			f.topics = [3][]byte{}
			f.hasTopics = true
			for i := range j.Elements() {
				if i < len(f.topics) {
					f.topics[i] = j.Bytes()
				} else {
					f.skip(j)
				}
			}
		case "value":
			f.value = j.Bytes()
			f.hasValue = true
		default:
			f.skip(j)
		}
	}
}

// readEvent reads one event of a page. Anyone can put anything on the chain, so bad topics or
// a bad value only count as a malformed announcement. A fault in what the server adds fails the reply.
func (r *Reader) readEvent() {
	var f fields
	f.read(&r.json)
	if r.json.Status != json.OK {
		return
	}
	id, ok := eventid.Parse(f.id)
	namesEvent := ok && id.Ledger() != 0 && !id.EndsLedger()
	ledgerAgrees := f.ledger == 0 || f.ledger == id.Ledger()
	if !namesEvent || !ledgerAgrees {
		r.fail("an event has a bad id")
		return
	}
	if r.Reply.Events == 0 {
		r.Reply.First = id
		r.Reply.FirstMark = markAt(id, f.closedAt)
	}
	if !r.Reply.Last.Before(id) {
		r.fail("the page's events are out of order")
		return
	}
	r.note(id)
	if len(r.filter.Contracts) == 0 {
		return
	}
	contract := r.contractIndex(f.contract)
	otherKind := len(f.kind) > 0 && string(f.kind) != "contract"
	switch {
	case contract < 0 || otherKind:
		r.fail("the page holds an event that was not asked for")
	case !f.hasTopics || !f.hasValue:
		r.fail("an event lacks its topics or its value")
	case r.filter.Wants(id):
		r.addEvent(&f, Place{Operation: id.Operation, Index: id.Index, Contract: uint8(contract)})
	}
}

// note records the next event's id in the Reply. It must come before the event is added to the batch.
func (r *Reader) note(id eventid.ID) {
	reply := &r.Reply
	if id.Ledger() != reply.Last.Ledger() {
		reply.LastLedgerEvents = 0
		if r.batch != nil {
			reply.LastLedgerAt = Cut{len(r.batch.Records), r.batch.Counts}
		}
	}
	reply.BeforeLast = reply.Last
	reply.Last = id
	reply.Events++
	reply.LastLedgerEvents++
	reply.SawAfter = reply.SawAfter || id == r.filter.After
}

// contractIndex returns a contract's index in the filter, or -1.
func (r *Reader) contractIndex(id []byte) int {
	for i, contract := range r.filter.Contracts {
		if string(id) == contract {
			return i
		}
	}
	return -1
}

// addEvent decodes a wanted event, learns a template from it, and adds it to the batch.
func (r *Reader) addEvent(f *fields, place Place) {
	var a announcement
	parts, ok := r.decode(f, &a)
	if !ok {
		r.batch.reject()
		return
	}
	// A template needs slack after the event. So an event at the end of a chunk may have one already, and teaches none.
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

// eventXDR is the decoded parts of an event that vary. An announcement's slices point into them.
type eventXDR struct{ thirdTopic, value []byte }

// decode turns an event's base64 into an announcement. That and the result point into r.scratch.
func (r *Reader) decode(f *fields, a *announcement) (parts eventXDR, ok bool) {
	const schemeTopicSize = 8 // a type and a uint32
	raw := r.scratch[:0]
	var ends [4]int
	for i, digits := range [...][]byte{f.topics[0], f.topics[1], f.topics[2], f.value} {
		raw, ok = text.AppendBase64Decoded(raw, digits)
		if !ok {
			return eventXDR{}, false
		}
		ends[i] = len(raw)
	}
	r.scratch = raw
	symbolEnd := ends[0]
	schemeEnd := ends[1]
	topicsEnd := ends[2]
	parts = eventXDR{thirdTopic: raw[schemeEnd:topicsEnd], value: raw[topicsEnd:]}

	// The topics are read as one run of bytes, so each must also be seen to end where its base64 did.
	topics := xdr{rest: raw[:topicsEnd]}
	a.readTopics(&topics)
	topics.require(symbolEnd == len(announceSymbol) && schemeEnd-symbolEnd == schemeTopicSize && len(topics.rest) == 0)
	return parts, !topics.failed && a.readValue(parts.value, true)
}
