package plan

import (
	"math"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/json"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// MaxContracts is what one request can filter by: five filters of five contracts.
const MaxContracts = 25

// resumption is what is known when a range starts in the middle of a ledger.
type resumption struct {
	// seen counts the ledger's events up to the range's start, or is zero if that is unknown.
	seen int
	// overlap is the event before the one at the range's start, or is zero.
	overlap event.ID
}

// getEvents is the parameters of a getEvents request.
type getEvents struct {
	start, end uint32 // end is exclusive, and zero with a cursor
	cursor     event.ID
	limit      int
	// overlaps is set when the reply must repeat the event at the range's start.
	// That shows that the server really went on from there.
	overlaps bool
}

// askPage requests a range. It goes on from a full page by ledger, since a cursor
// cannot be given an end, and uses a cursor only inside a ledger that nearly fills a page.
func (p *Planner) askPage(s *source, r *ledgerRange) {
	limit := max(s.limit()>>min(r.narrowings, 30), 1)
	size := min(limit, s.pageSize())
	ask := getEvents{start: r.first(), end: r.last + 1, limit: limit, overlaps: !r.after.EndsLedger()}
	switch {
	case !ask.overlaps, r.seen > 0 && r.seen < size && r.seen <= max(size/4, 1):
	case r.seen > 0 && r.seen < s.pageSize() && r.failures%2 == 1: // some servers mishandle cursors
		ask.limit = s.limit()
	default:
		ask.cursor, ask.end = r.overlap, 0
		if r.overlap == (event.ID{}) || limit == 1 {
			ask.cursor, ask.overlaps = r.after, false
		}
	}
	batch := p.pool.Get(p.config.Keep)
	request := &request{source: s, ledgers: r, getEvents: ask, reader: p.newReader(p.filter(r), batch), maxBytes: maxPageBytes}
	p.start(request, Post, ask.body(p.config.Contracts))
	request.page.Batch = batch
}

// body returns the request's JSON. Its id is its first ledger, so that a reply to another request shows.
func (g *getEvents) body(contracts []string) []byte {
	var pagination, params json.Object
	if g.cursor != (event.ID{}) {
		pagination.Bytes("cursor", g.cursor.Append(nil))
	} else {
		params.Int("startLedger", int64(g.start))
		params.IntIfSet("endLedger", int64(g.end))
	}
	pagination.Int("limit", int64(g.limit))
	var filters []string
	for ; len(contracts) > 0; contracts = contracts[min(5, len(contracts)):] {
		filters = append(filters, `{"type":"contract","contractIds":["`+strings.Join(contracts[:min(5, len(contracts))], `","`)+
			`"],"topics":[["`+event.AnnounceTopic+`","**"]]}`)
	}
	params.Raw("filters", "["+strings.Join(filters, ",")+"]")
	params.Raw("pagination", string(pagination.Close()))
	return rpcCall(g.start, "getEvents", string(params.Close()))
}

func rpcCall(id uint32, method, params string) []byte {
	var call json.Object
	call.String("jsonrpc", "2.0")
	call.Int("id", int64(id))
	call.String("method", method)
	if params != "" {
		call.Raw("params", params)
	}
	return call.Close()
}

// check returns how a reply contradicts the request, if it does.
func (g *getEvents) check(reply *event.Reply) string {
	end := g.end
	if end == 0 {
		end = g.start + maxSpan
	}
	switch {
	case reply.ID != int64(g.start):
		return "it has another id"
	case !reply.HasEvents || !reply.HasCursor || reply.Latest.Ledger == 0:
		return "it lacks its events, its cursor or its latest ledger"
	case reply.Latest.Ledger > event.MaxLedger || reply.Oldest.Ledger > reply.Latest.Ledger:
		return "its window of ledgers is impossible"
	case reply.Events > g.limit:
		return "it holds more events than were asked for"
	case reply.Events > 0 && (reply.First.Ledger() < g.start || !g.cursor.Before(reply.First)):
		return "it holds an event from before the start"
	case reply.Cursor.Before(reply.Last):
		return "its cursor lies behind its events"
	case reply.Cursor.Ledger() >= end || reply.Cursor.Ledger() > reply.Latest.Ledger:
		return "its cursor lies beyond the range or the node's latest ledger"
	}
	return ""
}

// reach returns the place up to which a reply is proof.
func (g *getEvents) reach(reply *event.Reply) event.ID {
	// A round number of events looks like the work of a proxy that cut the
	// list and kept the cursor. One more request settles it.
	const round = 50
	if reply.Cursor.EndsLedger() && (reply.Events == 0 || reply.Events < g.limit && reply.Events%round != 0) {
		return event.EndOf(reply.Cursor.Ledger())
	}
	return reply.Last
}

// takePage proves as much of a range as a getEvents reply allows.
func (p *Planner) takePage(r *request) trouble {
	reply, s, ledgers := &r.reader.Reply, r.source, r.ledgers
	if how := r.check(reply); how != "" {
		return contradiction(how)
	}
	if reply.Oldest.Ledger > r.start {
		return p.outsideWindow(r, reply.Oldest.Ledger, reply.Latest.Ledger)
	}
	if p.noteWindow(s, reply.Oldest, reply.Latest); p.flying[r.id] == nil {
		return trouble{}
	}
	reached := r.reach(reply)
	if !ledgers.after.Before(reached) {
		return r.stuck(reply)
	}
	if r.overlaps && !reply.SawAfter {
		return contradiction("it skips an event that an earlier page held")
	}
	if reply.Latest.Time == 0 {
		if p.noteMark(reply.FirstMark); p.flying[r.id] == nil {
			return trouble{}
		}
	}

	cutShort := !reply.Cursor.EndsLedger() && reply.Events < r.limit
	s.learn(reply.Events, cutShort, r.bytes, r.page.Batch.MetadataBytes())
	density := float64(reply.Events) / float64(reached.Ledger()-r.start+1)
	ledgers.resumption = r.resumptionAfter(reply)
	if reached.Ledger() > ledgers.last {
		reached = event.EndOf(ledgers.last)
	}
	p.succeed(r)
	ledgers.density = 0 // this page says more of what follows it than any earlier one
	p.prove(r.page, ledgers, reached)
	p.noteDensity(reached, density)
	return trouble{}
}

func (r *request) resumptionAfter(reply *event.Reply) (next resumption) {
	if r.cursor == (event.ID{}) || reply.Last.Ledger() > r.start {
		next.seen = reply.LastLedgerEvents
	}
	if reply.LastLedgerEvents > 1 {
		next.overlap = reply.BeforeLast
	}
	return next
}

// stuck deals with a page that ends at or before the range's start. If it was
// filled by what it had to repeat, the next request repeats less.
func (r *request) stuck(reply *event.Reply) trouble {
	switch {
	case reply.Events == 0 || !r.overlaps:
		return trouble{retry, "the cursor did not advance"}
	case r.cursor == event.ID{}:
		r.ledgers.seen = math.MaxInt32
	default:
		r.ledgers.overlap = event.ID{}
	}
	return trouble{again, "a page held nothing new"}
}

// outsideWindow deals with a node that says it does not have the start of a request.
func (p *Planner) outsideWindow(r *request, oldest, latest uint32) trouble {
	p.noteWindow(r.source, event.Mark{Ledger: oldest}, event.Mark{Ledger: latest})
	switch {
	case p.flying[r.id] == nil:
		return trouble{}
	case r.query != nil && r.query.topic == window:
		p.described(r)
		return trouble{}
	case r.start >= oldest:
		return trouble{retry, "ledger " + text.Int(r.start) + " is not there yet: the node's latest is " + text.Int(latest)}
	}
	// Another source, or another node behind this URL, may still have it.
	if r.effort.misses++; r.effort.misses <= maxMisses+len(p.sources) {
		return trouble{again, ""}
	}
	return trouble{retry, "ledger " + text.Int(r.start) + " is no longer retained"}
}
