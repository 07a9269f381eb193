package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/pack"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// Method says how the host is to send a request. See docs/architecture.md.
type Method uint32

const (
	Post Method = iota
	Get
	GetFresh
	LakeCall
)

// request is a request in flight, for either a range or a query.
type request struct {
	id      uint32
	source  *source
	ledgers *ledgerRange
	query   *query
	effort  *effort
	page    *Page

	// The body goes through reader as it arrives, or else is gathered.
	reader   *event.Reader
	body     []byte
	bytes    int
	maxBytes int

	status              uint32
	startedAt, activeAt int64
	arriving            bool // it is bringing what was asked for
	ended               bool // the host is done with it

	getEvents            // RPC
	entry     pack.Entry // packs
}

func (p *Planner) start(r *request, method Method, payload []byte) {
	p.lastRequest++
	r.id, r.startedAt, r.activeAt = p.lastRequest, p.clock.now, p.clock.now
	if r.ledgers != nil {
		r.effort, r.page = &r.ledgers.effort, &Page{After: r.ledgers.after}
	} else {
		r.effort, r.query.inFlight = &r.query.effort, true
	}
	p.flying[r.id] = r
	r.source.inFlight++
	p.Stats.Requests++
	p.Stats.InFlight++
	p.Stats.PeakInFlight = max(p.Stats.PeakInFlight, p.Stats.InFlight)
	p.driver.Fetch(r.id, r.source.index, method, payload)
}

// finish frees a request's slot and buffers. Its reply stays readable until the next start.
func (p *Planner) finish(r *request) {
	if !r.ended {
		p.driver.Cancel(r.id)
	}
	delete(p.flying, r.id)
	r.source.inFlight--
	p.Stats.InFlight--
	if r.query != nil {
		r.query.inFlight = false
	}
	if r.reader != nil {
		p.readers = append(p.readers, r.reader)
	}
	if r.body != nil && r.source.Kind == Packs {
		p.buffers = append(p.buffers, r.body[:0])
	}
}

// drop ends a request that has come to nothing.
func (p *Planner) drop(r *request) {
	p.finish(r)
	if r.page != nil && r.page.Batch != nil {
		p.driver.Dropped(r.page)
	}
}

// requestsWhere lists requests in flight in the order they started, which keeps a run repeatable.
func (p *Planner) requestsWhere(fits func(*request) bool) []*request {
	var ids []uint32
	for id, r := range p.flying {
		if fits(r) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	found := make([]*request, len(ids))
	for i, id := range ids {
		found[i] = p.flying[id]
	}
	return found
}

func (p *Planner) newReader(filter event.Filter, batch *event.Batch) (reader *event.Reader) {
	if n := len(p.readers); n > 0 {
		reader, p.readers = p.readers[n-1], p.readers[:n-1]
	} else {
		reader = new(event.Reader)
	}
	if batch == nil {
		reader.Reset(filter, nil, nil)
	} else {
		reader.Reset(filter, batch, &p.templates)
	}
	return reader
}

// newBuffer reuses a buffer if it can. It rounds sizes up so that the next pack will fit too.
func (p *Planner) newBuffer(size int) (buffer []byte) {
	if n := len(p.buffers); n > 0 {
		buffer, p.buffers = p.buffers[n-1], p.buffers[:n-1]
	}
	if cap(buffer) < size {
		buffer = make([]byte, 0, size+size/8)
	}
	return buffer
}

func (p *Planner) filter(r *ledgerRange) event.Filter {
	return event.Filter{Contracts: p.config.Contracts, After: r.after, Through: r.last}
}

// ResponseHead takes a response's status and Retry-After header.
func (p *Planner) ResponseHead(id, status uint32, retryAfter []byte) {
	r := p.flying[id]
	if r == nil {
		return
	}
	r.status = status
	p.heard(r)
	if status == statusOK {
		// A search of the lake takes many reads, and reports each.
		r.arriving = r.source.Kind == Lake
		return
	}
	p.pause(r.source, retryAfter)
	// A lake explains itself at the end. A gateway may wrap a JSON-RPC error in a status of its own.
	if r.source.Kind != Lake && (r.source.Kind != RPC || status != statusBadRequest && status != statusUnprocessable) {
		p.fail(r, statusTrouble(r, ""))
	}
}

// ResponseBody takes the next chunk of a response.
func (p *Planner) ResponseBody(id uint32, chunk []byte) {
	r := p.flying[id]
	if r == nil {
		return
	}
	r.bytes += len(chunk)
	p.Stats.Bytes += int64(len(chunk))
	if r.bytes > r.maxBytes {
		p.outgrew(r)
		return
	}
	if r.reader == nil {
		r.body = append(r.body, chunk...)
		r.arriving = true
		p.heard(r)
		return
	}
	events := r.reader.Reply.Events
	r.reader.Write(chunk)
	switch {
	case r.reader.Problem != "":
		p.fail(r, readerTrouble(r))
	case r.page == nil || r.reader.Reply.Events == events:
	case r.reader.Reply.Events > r.limit:
		p.fail(r, contradiction("it holds more events than were asked for"))
	case r.page.Batch.MetadataBytes() > maxMetadataBytes:
		p.outgrew(r)
	default:
		r.arriving = true
		p.heard(r)
		p.driver.Arrived(r.page)
	}
}

// ResponseEnd ends a response. A failure is the host's account of why it could not be had.
func (p *Planner) ResponseEnd(id uint32, failure string) {
	r := p.flying[id]
	if r == nil {
		return
	}
	r.ended = true
	if r.reader != nil && failure == "" {
		r.reader.Close()
	}
	var t trouble
	switch {
	case failure != "" && r.source.Kind == Lake && r.status > statusOK:
		t = statusTrouble(r, failure)
	case failure != "":
		t = trouble{retry, "the request failed: " + text.Printable(failure)}
	case r.reader != nil && r.reader.Problem != "":
		t = readerTrouble(r)
	case r.reader != nil && r.reader.Reply.IsError:
		t = p.rpcTrouble(r)
	case r.status != statusOK:
		t = statusTrouble(r, "")
	case r.query != nil:
		t = p.answer(r)
	case r.source.Kind == RPC:
		t = p.takePage(r)
	case r.source.Kind == Packs:
		t = p.takePack(r)
	default:
		t = p.takeObject(r)
	}
	if t.remedy != none && p.flying[id] != nil {
		p.fail(r, t)
	}
}

// succeed ends a request whose reply was good.
func (p *Planner) succeed(r *request) {
	p.finish(r)
	r.source.failures, r.source.benchedUntil = 0, 0
	if r.ledgers != nil {
		r.source.succeeded(r.startedAt, p.clock.now)
	}
}
