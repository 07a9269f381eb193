package event

import (
	"bytes"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// MaxItemSize bounds one event, or any other member of a reply. The chain's
// largest event takes about 22 KB, and six times that if a proxy escapes every character.
const MaxItemSize = 1 << 20

// Reply is what a JSON-RPC reply said, apart from its announcements.
type Reply struct {
	ID int64

	// IsError means that the reply has an error, which ErrorCode and ErrorMessage describe.
	IsError      bool
	ErrorCode    int64
	ErrorMessage string

	// HasResult means that the reply has a result. All that follows comes from it, and is zero if the result lacks it.
	HasResult      bool
	Oldest, Latest Mark
	Passphrase     string
	Sequence       uint32  // from getLatestLedger
	Entries        []Entry // from getLedgerEntries. It is nil if the reply has no such list

	HasEvents bool
	HasCursor bool
	Cursor    eventid.ID
	// Events counts every event, wanted or not, and LastLedgerEvents those in Last's ledger.
	Events, LastLedgerEvents int
	// First, BeforeLast and Last are the ids of those events, wanted or not. Ids only rise within a reply.
	First, BeforeLast, Last eventid.ID
	// FirstMark is the ledger and close time of the first event.
	FirstMark Mark
	// SawAfter means that an event had the id Filter.After.
	SawAfter bool
	// LastLedgerAt is where Last's ledger begins in the batch.
	LastLedgerAt Cut
}

// Filter says which events a request asked for, and which of them are new.
type Filter struct {
	// Contracts are the C… ids. With none, the reader only notes where the events are.
	Contracts []string
	// The wanted events are those after the id After, up to the end of the ledger Through.
	After   eventid.ID
	Through uint32
}

// FilterFor wants every event of some ledgers.
func FilterFor(contracts []string, ledgers span.Span) Filter {
	return Filter{Contracts: contracts, After: eventid.EndOf(ledgers.From - 1), Through: ledgers.To}
}

// Wants reports whether an event is in the filter's range.
func (f *Filter) Wants(id eventid.ID) bool { return f.After.Before(id) && id.Ledger() <= f.Through }

// section is the part of a reply that a Reader has come to.
type section uint8

const (
	beforeReply section = iota
	inReply
	inResult
	inEvents
	afterReply
)

// enclosing gives the section that a closing bracket returns to.
var enclosing = [...]section{inEvents: inResult, inResult: inReply, inReply: afterReply}

// Reader reads a JSON-RPC reply from chunks of any size. It works an item at a
// time: a bracket, a member or an event. Only an item that spans chunks is copied.
type Reader struct {
	Reply Reply
	// Problem says why the body is no reply, once that is certain.
	Problem string
	// Oversized is set with Problem when an item passed a limit.
	Oversized bool

	filter    Filter
	batch     *Batch
	templates *Templates
	section   section
	first     bool // no item of this section has been read
	json      json.Reader
	scratch   []byte

	// partial is the start of an item whose end has not arrived.
	partial []byte
	// attempted is how long partial was when it was last read and found too short.
	attempted int
	// closed means that no more of the body will come.
	closed bool
}

// Reset prepares for a new reply, whose announcements go to batch. Templates
// may be nil, or shared by readers whose filters have the same contracts.
func (r *Reader) Reset(filter Filter, batch *Batch, templates *Templates) {
	*r = Reader{filter: filter, batch: batch, templates: templates, json: r.json, scratch: r.scratch, partial: r.partial[:0]}
}

// leastStep is the least that Write adds to a partial item at a time, if the chunk has as much. It is more than an ordinary event.
const leastStep = 1024

// Write reads the next chunk.
func (r *Reader) Write(chunk []byte) {
	// An item that began in an earlier chunk is finished first, by copying as little of this one as it takes.
	used := 0
	for len(r.partial) > 0 && r.Problem == "" {
		step := min(len(chunk)-used, max(len(r.partial), leastStep))
		r.partial = append(r.partial, chunk[used:used+step]...)
		used += step
		// Reading again only after doubling keeps a trickle from taking quadratic time.
		if len(r.partial) < 2*r.attempted {
			if used == len(chunk) {
				return
			}
			continue
		}
		left := r.readItems(r.partial)
		if len(left) <= used {
			// All that is left came from this chunk, so go on in the chunk itself.
			r.partial = r.partial[:0]
			used -= len(left)
			break
		}
		r.keep(left)
	}
	if r.Problem == "" {
		r.keep(r.readItems(chunk[used:]))
	}
}

// Close ends the body. After it, Problem is empty only if the body was one whole reply.
func (r *Reader) Close() {
	r.closed = true
	if r.Problem == "" {
		r.keep(r.readItems(r.partial))
	}
	switch {
	case r.section == beforeReply:
		r.fail("the reply is empty")
	case r.section != afterReply:
		r.fail("the reply was cut short")
	case !r.Reply.IsError && !r.Reply.HasResult:
		r.fail("the reply has neither a result nor an error")
	}
}

// fail sets Problem, unless there is an earlier one.
func (r *Reader) fail(problem string) {
	if r.Problem == "" {
		r.Problem = problem
	}
}

// keep holds on to the start of an item until more of it comes.
func (r *Reader) keep(left []byte) {
	if len(left) > MaxItemSize && r.Problem == "" {
		r.Problem = "the reply holds a value of over 1 MiB"
		r.Oversized = true
		return
	}
	r.partial = append(r.partial[:0], left...)
	r.attempted = len(left)
}

// readItems reads every whole item in data, and returns what is left.
func (r *Reader) readItems(data []byte) []byte {
	for r.Problem == "" {
		for len(data) > 0 && json.IsSpace(data[0]) {
			data = data[1:]
		}
		if r.section == inEvents && !r.first && r.templates != nil {
			if left := r.readLikeEarlier(data); len(left) < len(data) {
				data = left
				continue
			}
			// This much is most likely the start of an event, which will fit a template once it is whole.
			if len(data) < leastStep && !r.closed {
				return data
			}
		}
		if len(data) == 0 {
			break
		}
		r.json.Reset(data)
		r.readItem()
		switch r.json.Status {
		case json.OK:
			data = data[r.json.Pos:]
		case json.Short:
			return data
		case json.TooDeep:
			r.Problem = "the reply is nested over " + text.Int(json.MaxDepth) + " deep"
			r.Oversized = true
		case json.Invalid, json.Unfit:
			r.fail("the reply is not the JSON of Stellar RPC")
		}
	}
	return nil
}

// readItem reads one bracket, member or event. It may see only the start of an item, and will
// then see it again. So it changes the reader's section only once the whole item has been read.
func (r *Reader) readItem() {
	j := &r.json
	next := r.section
	closing := byte('}')
	if r.section == inEvents {
		closing = ']'
	}
	switch {
	case r.section == beforeReply:
		if r.skipByteOrderMark() {
			return
		}
		if j.Peek() == '<' {
			r.fail("the reply is HTML, not JSON")
		}
		j.Expect('{')
		next = inReply
	case r.section == afterReply:
		r.fail("the reply goes on after its end")
	case !j.More(closing, r.first):
		if j.Status == json.OK {
			r.section = enclosing[r.section]
			r.first = false
		}
		return
	case r.section == inReply:
		next = r.readReplyMember()
	case r.section == inResult:
		next = r.readResultMember()
	default:
		r.readEvent()
	}
	if j.Status == json.OK {
		r.first = next != r.section
		r.section = next
	}
}

// skipByteOrderMark reports whether the data starts with a byte order mark, or may once more has come.
func (r *Reader) skipByteOrderMark() bool {
	mark := []byte("\uFEFF")
	j := &r.json
	if bytes.HasPrefix(j.Data, mark) {
		j.Pos = len(mark)
	} else if bytes.HasPrefix(mark, j.Data) {
		j.Status = json.Short
	}
	return j.Pos > 0 || j.Status != json.OK
}

// readReplyMember reads a member of the outer object, and returns the section that follows. Of a result it reads only the opening brace.
func (r *Reader) readReplyMember() section {
	j := &r.json
	reply := &r.Reply
	switch string(j.Key()) {
	case "id":
		reply.ID = j.Int()
	case "result":
		if !j.Null() && j.Expect('{') {
			r.once(&reply.HasResult)
			return inResult
		}
	case "error":
		r.readError()
	default:
		j.Skip()
	}
	return inReply
}

func (r *Reader) readError() {
	j := &r.json
	reply := &r.Reply
	if j.Null() || j.Status != json.OK {
		return
	}
	reply.IsError = true
	if j.Peek() == '"' { // as gateways write it
		reply.ErrorMessage = j.Text()
		return
	}
	for name := range j.Members() {
		switch string(name) {
		case "code":
			reply.ErrorCode = j.Int()
		case "message":
			reply.ErrorMessage = j.Text()
		default:
			j.Skip()
		}
	}
}

// readResultMember reads a member of the result, and returns the section that follows. Of the events it reads only the opening bracket.
func (r *Reader) readResultMember() section {
	j := &r.json
	reply := &r.Reply
	switch string(j.Key()) {
	case "events":
		if j.Null() {
			r.once(&reply.HasEvents)
		} else if j.Expect('[') {
			r.once(&reply.HasEvents)
			return inEvents
		}
	case "cursor":
		reply.Cursor, reply.HasCursor = eventid.Parse(j.Bytes())
	case "oldestLedger":
		reply.Oldest.Ledger = j.Uint32()
	case "latestLedger":
		reply.Latest.Ledger = j.Uint32()
	case "oldestLedgerCloseTime":
		reply.Oldest.Time = j.Int()
	case "latestLedgerCloseTime":
		reply.Latest.Time = j.Int()
	case "passphrase":
		reply.Passphrase = j.Text()
	case "entries":
		reply.Entries = readEntries(j)
	case "sequence":
		reply.Sequence = j.Uint32()
	default:
		j.Skip()
	}
	return inResult
}

// MaxEntries is the most that one getLedgerEntries request may ask for, and so the most in its reply.
const MaxEntries = 200

// Entry is a LedgerKey and its LedgerEntryData, each as base64 XDR.
type Entry struct{ Key, Data string }

func readEntries(j *json.Reader) []Entry {
	entries := []Entry{}
	for range j.Elements() {
		var entry Entry
		for name := range j.Members() {
			switch string(name) {
			case "key":
				entry.Key = j.Text()
			case "xdr":
				entry.Data = j.Text()
			default:
				j.Skip()
			}
		}
		entries = append(entries, entry)
		j.Require(len(entries) <= MaxEntries)
	}
	return entries
}

// once refuses a second result or list of events, since it could not replace the first.
func (r *Reader) once(seen *bool) {
	if *seen {
		r.fail("the reply repeats a member")
	}
	*seen = true
}
