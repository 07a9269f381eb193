package rpc

import (
	"math"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// place is where a draft ends, inside its ledger.
type place struct {
	// last is the draft's last event, and beforeLast the one before it in the same reply and ledger, or zero.
	last, beforeLast eventid.ID
	// seen counts the ledger's events up to last, or is zero if that is unknown.
	seen  int
	bytes int
	// sightedBy is the server whose reply last showed nothing after last, or nil. Another may be racing with a trim of its own.
	sightedBy *server
}

// page is one getEvents request for announcements, and the reader of its reply.
type page struct {
	reply
	getEvents
	piece     span.Span
	contracts source.Contracts
	try       source.Try
	part      *event.Part

	// draft and from are nil unless it goes on inside a ledger.
	draft *source.Draft
	from  *place
	// overlaps is set when the reply must repeat the draft's last event.
	// That shows that the server really went on from there.
	overlaps bool
	// sighted is the server's, as it was before this request began.
	sighted span.Set
}

// askPage goes on from a full page by ledger, since a cursor cannot be
// given an end. It uses a cursor only inside a ledger that nearly fills a page.
func askPage(s *server, piece span.Span, contracts source.Contracts, draft *source.Draft, try source.Try) source.Call {
	limit := max(s.sizer.limit()>>min(try.Narrowings, 30), 1)
	p := &page{piece: piece, contracts: contracts, try: try, sighted: s.sightings.of(contracts), getEvents: getEvents{start: piece.From, end: piece.To + 1, limit: limit}}
	filter := event.FilterFor(s.env.Contracts, piece)
	if draft != nil {
		if from, ours := draft.Place.(*place); ours {
			p.draft, p.from, p.overlaps, filter.After = draft, from, true, from.last
			p.aimInsideLedger(&s.sizer)
		}
	}
	p.part = &event.Part{Ledgers: piece, Batch: s.env.Pool.Get(s.env.Keep)}
	p.reply = reply{Reader: s.newReader(filter, p.part.Batch), server: s, maxBytes: maxPageBytes}
	return source.Call{Method: wire.Post, Payload: p.body(contracts.IDs(s.env.Contracts)), Reader: p, Memory: pageMemory, Close: p.close}
}

func (p *page) aimInsideLedger(sizer *sizer) {
	switch seen, size := p.from.seen, min(p.limit, sizer.pageSize()); {
	case seen > 0 && seen < size && seen <= max(size/4, 1):
	case seen > 0 && seen < sizer.pageSize() && p.try.Failures%2 == 1: // some servers mishandle cursors
		p.limit = sizer.limit()
	case p.from.beforeLast == eventid.ID{} || p.limit == 1:
		p.cursor, p.end, p.overlaps = p.from.last, 0, false
	default:
		p.cursor, p.end = p.from.beforeLast, 0
	}
}

func (p *page) Write(chunk []byte) (news, more bool) {
	before := p.Reply.Events
	_, more = p.reply.Write(chunk)
	if !more || p.Reply.Events > p.limit || p.outgrown() {
		return false, false
	}
	if news = p.Reply.Events > before; news {
		p.server.sizer.glimpse(p.Reply.Events, p.bytes, p.ledgersRead())
		p.server.env.Parts.Changed(p.part)
	}
	return news, true
}

func (p *page) ledgersRead() uint32 { return max(p.Reply.Last.Ledger(), p.start) - p.start + 1 }

func (p *page) outgrown() bool {
	return p.bytes > p.maxBytes || p.part.Batch.MetadataBytes() > maxMetadataBytes
}

// Size goes by the reply's own events once it has a few, and until then by others.
func (p *page) Size() int {
	const telling = 4
	if events := p.Reply.Events; events >= telling {
		return sample{events, p.bytes, p.ledgersRead()}.bytesFor(p.piece.Len(), p.limit)
	}
	return p.server.sizer.glimpsed.bytesFor(p.piece.Len(), p.limit)
}

func (p *page) close(end fetch.Ending) source.Outcome {
	failed := source.Outcome{Trouble: p.trouble(end)}
	switch {
	case failed.Trouble.Cure != source.None:
	case p.Reply.IsError:
		failed = refusalIn(&p.Reply).ofRange(p.server, &p.getEvents)
	default:
		return p.prove(end)
	}
	if cure := failed.Trouble.Cure; (cure == source.Narrow || cure == source.Shrink) && p.cursor == (eventid.ID{}) {
		failed.Learned = p.server.sizer.reach.fail(p.piece, p.try.Narrowings, end)
	}
	p.server.env.Parts.Discard(p.part)
	return failed
}

// trouble checks the whole reply against its request, unless it is a JSON-RPC error.
func (p *page) trouble(end fetch.Ending) source.Trouble {
	// By then a request is for one ledger, and a few events.
	const narrowest = 8
	s, reply := p.server, &p.Reply
	switch t := p.finish(end); {
	case p.outgrown() && p.limit > 1:
		s.sizer.outgrow(p.limit, reply.Events, p.bytes, p.part.Batch.MetadataBytes())
		return source.Trouble{Cure: source.Again}
	case end.Status == source.StatusTooLarge && p.try.Narrowings < narrowest:
		return source.Trouble{Cure: source.Shrink, Cause: "HTTP 413"}
	case t.Cure != source.None || reply.IsError:
		return t
	case reply.Events > p.limit:
		return source.Contradiction("it holds more events than were asked for")
	}
	if how := p.check(reply); how != "" {
		return source.Contradiction(how)
	}
	if s.takeWindow(reply.Oldest, reply.Latest); reply.Oldest.Ledger > p.start {
		return outsideWindow(p.start, &s.facts)
	}
	if p.overlaps && !reply.SawAfter && p.from.last.Before(p.reach(reply)) {
		return source.Contradiction("it skips an event that an earlier page held")
	}
	return p.stuck()
}

var stuckCursor = source.Trouble{Cure: source.Retry, Cause: "the cursor did not advance"}

// stuck finds a page that holds nothing new. If it was filled by what it had to repeat, the next request repeats less.
func (p *page) stuck() source.Trouble {
	after := eventid.EndOf(p.start - 1)
	if p.from != nil {
		after = p.from.last
	}
	switch {
	case after.Before(p.reach(&p.Reply)):
		return source.Trouble{}
	case p.Reply.Events == 0 || !p.overlaps:
		return stuckCursor
	case p.cursor == eventid.ID{}:
		p.from.seen = math.MaxInt32
	default:
		p.from.beforeLast = eventid.ID{}
	}
	return source.Trouble{Cure: source.Again}
}

// doubtful returns the first ledgers of the reply if a trim may have emptied them. A node trims whole
// ledgers from the oldest on, so an event vouches for its own ledger and all later ones. An earlier reply that
// found them empty vouches too: this one read its window after that one read its events, and still holds them.
func (p *page) doubtful(complete uint32) span.Span {
	doubted := span.Span{From: p.start, To: min(complete, p.server.facts.Oldest.Ledger+edge-1)}
	if p.Reply.Events > 0 {
		doubted.To = min(doubted.To, p.Reply.First.Ledger()-1)
	}
	sighted := p.sighted
	if p.from != nil && p.from.sightedBy == p.server {
		sighted = sighted.With(span.Span{From: p.start, To: p.start})
	}
	if doubted.Empty() || sighted.Covers(doubted) {
		return span.Span{}
	}
	return doubted
}

// prove turns a good reply into the whole ledgers that it covers, and a draft of the one that it ends in.
func (p *page) prove(end fetch.Ending) source.Outcome {
	s, reply, reached := p.server, &p.Reply, p.reach(&p.Reply)
	cutShort := !reply.Cursor.EndsLedger() && reply.Events < p.limit
	if !p.sighted.Covers(p.piece) { // ledgers that were picked for being empty say nothing of others
		s.sizer.learn(sample{reply.Events, p.bytes, reached.Ledger() - p.start + 1}, p.piece, cutShort, p.part.Batch.MetadataBytes(), end)
	}

	proved := span.Span{From: p.start, To: min(reached.Complete(), p.piece.To)}
	if doubted := p.doubtful(proved.To); !doubted.Empty() {
		if p.draft != nil { // the rest of its ledger comes first, and that ledger is not empty
			s.sightings.add(p.contracts, span.Span{From: p.start + 1, To: doubted.To})
			p.from.sightedBy = s
			s.env.Parts.Discard(p.part)
			return source.Outcome{}
		}
		s.sightings.add(p.contracts, doubted)
		proved.From = doubted.To + 1
	}
	// An event's time may show a reset where the node's window does not.
	outcome := source.Outcome{TookDraft: p.draft != nil, Times: []event.Mark{reply.FirstMark}}
	parts, drafted := []*event.Part{p.part}, p.part.Batch.Size()
	if p.draft != nil {
		parts, drafted = append(p.draft.Parts, p.part), drafted+p.from.bytes
	}
	if last := reached.Ledger(); !reached.EndsLedger() && last <= p.piece.To {
		if proved.Empty() && drafted > maxLedgerBytes {
			s.env.Parts.Discard(p.part)
			return source.Outcome{Trouble: tooLarge("ledger " + text.Int(last) + " holds over " + text.Int(maxLedgerBytes>>20) + " MiB of announcements")}
		}
		outcome.Draft = p.draftOf(last, parts, drafted, proved.Empty())
	}
	p.part.Whole = true
	s.env.Parts.Changed(p.part)
	switch {
	case !proved.Empty():
		outcome.Page = &source.Page{Ledgers: proved, Parts: parts}
	case outcome.Draft == nil:
		s.env.Parts.Discard(p.part)
	}
	return outcome
}

// draftOf returns the draft of the reply's last ledger. That takes all the parts if they hold no other.
func (p *page) draftOf(ledger uint32, parts []*event.Part, bytes int, takesAll bool) *source.Draft {
	reply := &p.Reply
	end := &place{last: reply.Last, bytes: bytes}
	if p.cursor == (eventid.ID{}) || ledger > p.start {
		end.seen = reply.LastLedgerEvents
	}
	if reply.LastLedgerEvents > 1 {
		end.beforeLast = reply.BeforeLast
	}
	if !takesAll {
		tail := &event.Part{Ledgers: span.Span{From: ledger, To: ledger}, Batch: p.part.Batch.Split(reply.LastLedgerAt), Whole: true}
		parts, end.bytes = []*event.Part{tail}, tail.Batch.Size()
		p.server.env.Parts.Changed(tail)
	}
	return &source.Draft{Ledger: ledger, Parts: parts, Place: end}
}
