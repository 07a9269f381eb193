package plan

import (
	"slices"
	"strings"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/pack"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// topic is what a query asks of a source.
type topic uint8

const (
	window    topic = iota // which ledgers it has
	network                // which network it is on
	closeTime              // RPC: when the first event from a ledger on happened
	ledgerAt               // a lake: the last ledger before a time
)

// query is a question about a source, as opposed to a request for its announcements.
type query struct {
	source   *source
	topic    topic
	argument int64
	effort
	inFlight bool
}

const maxAnswerBytes = 4 << 20

func (p *Planner) describeSources() {
	needNetwork := p.config.NeedNetwork || p.config.Passphrase != "" || p.config.Resume != nil || len(p.sources) > 1
	for _, s := range p.sources {
		if s.Kind != Lake {
			p.ask(s, window, 0)
		}
		if s.Kind == Lake || s.Kind == RPC && needNetwork {
			p.ask(s, network, 0)
		} else {
			s.verified = s.Kind == RPC
		}
	}
}

// ask queues a query, unless the source has one on that topic already.
func (p *Planner) ask(s *source, about topic, argument int64) {
	if !p.asking(s, about) {
		p.queries = append(p.queries, &query{source: s, topic: about, argument: argument})
	}
}

func (p *Planner) asking(s *source, about topic) bool {
	return slices.ContainsFunc(p.queries, func(q *query) bool { return q.source == s && q.topic == about })
}

func (p *Planner) forgetQueries(s *source) {
	p.queries = slices.DeleteFunc(p.queries, func(q *query) bool { return q.source == s })
}

func (p *Planner) startQueries() {
	for _, q := range p.queries {
		if s := q.source; !q.inFlight && p.clock.due(max(q.retryAt, s.pausedUntil)) && s.inFlight < s.slots() {
			p.startQuery(q)
		}
	}
}

func (p *Planner) startQuery(q *query) {
	s := q.source
	r := &request{source: s, query: q, maxBytes: maxAnswerBytes}
	if s.Kind == Packs {
		r.maxBytes = pack.MaxManifestSize
		p.start(r, GetFresh, []byte(pack.ManifestName))
		return
	}
	r.reader = p.newReader(event.Filter{}, nil)
	switch {
	case s.Kind == Lake && q.topic == network:
		p.start(r, LakeCall, lakeCall("open", 0, 0))
	case s.Kind == Lake && q.topic == window:
		p.start(r, LakeCall, lakeCall("newest", max(s.latest.Ledger, uint32(q.argument)), 0))
	case s.Kind == Lake:
		p.start(r, LakeCall, lakeCall("locate", s.latest.Ledger, q.argument))
	case q.topic == network:
		p.start(r, Post, rpcCall(1, "getNetwork", ""))
	case q.topic == window && !s.stale:
		p.start(r, Post, rpcCall(1, "getHealth", ""))
	case q.topic == window:
		// Whether it has this ledger or not, the node answers with its window.
		r.getEvents = getEvents{start: max(s.latest.Ledger, 1), limit: 1}
		p.start(r, Post, r.getEvents.body(p.config.Contracts))
	default:
		// The oldest ledger may go at any moment, so each miss aims further in.
		r.getEvents = getEvents{start: max(uint32(q.argument), s.oldest.Ledger+uint32(q.misses)), limit: 1}
		p.start(r, Post, r.getEvents.body(nil))
	}
}

// staleNode deals with a node whose getHealth fails while getEvents may still answer.
func (p *Planner) staleNode(s *source, message, cause string) trouble {
	if !strings.Contains(message, "latency") && s.failures < 2 {
		return trouble{retry, cause}
	}
	s.stale = true
	p.driver.Warn(s.Label + " reports that it is unhealthy, so it may lack the newest ledgers: " + cause)
	return trouble{again, cause}
}

// answer takes the reply to a query.
func (p *Planner) answer(r *request) trouble {
	s, q := r.source, r.query
	if s.Kind == Packs {
		return p.takeManifest(r)
	}
	reply := &r.reader.Reply
	switch {
	case q.topic == network:
		if reply.Passphrase == "" || s.Kind == Lake && reply.Value == 0 {
			return contradiction("it names no network")
		}
		if p.noteNetwork(s, reply.Passphrase) {
			p.answered(r)
			if s.Kind == Lake {
				p.openedLake(s, reply.Value)
			}
		}
	case q.topic == ledgerAt:
		p.answered(r)
		if p.located(q.argument, reply.Value); reply.Oldest.Ledger != 0 {
			s.oldest = reply.Oldest
		}
	case s.Kind == Lake:
		if reply.Value == 0 && len(p.sources) == 1 {
			return trouble{absent, "probing found none of its objects near the start. Give a ledger that it holds as the start"}
		}
		s.latest.Ledger = max(s.latest.Ledger, min(reply.Value, event.MaxLedger))
		p.described(r)
	case q.topic == window:
		if reply.Oldest.Ledger == 0 || reply.Oldest.Ledger > reply.Latest.Ledger || reply.Latest.Ledger > event.MaxLedger {
			return contradiction("it gives no window of ledgers")
		}
		if p.noteWindow(s, reply.Oldest, reply.Latest); p.flying[r.id] != nil {
			p.described(r)
		}
	default:
		if how := r.check(reply); how != "" {
			return contradiction(how)
		}
		p.answered(r)
		p.probed(r.start, reply.FirstMark)
	}
	return trouble{}
}

func (p *Planner) answered(r *request) {
	p.succeed(r)
	p.queries = slices.DeleteFunc(p.queries, func(q *query) bool { return q == r.query })
	// While ranges are stuck, a source that still answers queries is no progress.
	if !p.begun || p.CaughtUp() {
		p.progressed()
	}
}

func (p *Planner) described(r *request) {
	r.source.described = true
	p.answered(r)
}

// openedLake looks for a lake's end, unless the range has an end of its own.
func (p *Planner) openedLake(s *source, ledgersPerObject uint32) {
	c := &p.config
	s.ledgersPerObject = min(ledgersPerObject, event.MaxLedger)
	if s.tuned {
		const leastObjects = 16
		s.maxDepth = max(s.maxDepth/int(s.ledgersPerObject), leastObjects)
		s.depth = min(s.depth, s.maxDepth)
	}
	if c.To != 0 && c.FromTime == 0 && !c.Follow {
		s.described = true
		return
	}
	known := c.From
	if c.Resume != nil {
		known = c.Resume.Complete
	}
	p.ask(s, window, int64(known))
}

// noteNetwork reports whether a source is on the network that the scan is for.
func (p *Planner) noteNetwork(s *source, passphrase string) bool {
	is := s.Label + " is on the network " + text.Quote(passphrase)
	switch {
	case p.config.Passphrase != "" && passphrase != p.config.Passphrase:
		p.abort(fault.New(fault.WrongNetwork, is+", not on "+text.Quote(p.config.Passphrase)+". Use a source for that network"))
	case p.passphrase != "" && passphrase != p.passphrase:
		p.abort(fault.New(fault.WrongNetwork, is+", but another source is on "+text.Quote(p.passphrase)+". Use sources of one network"))
	case p.config.Resume != nil && !p.config.Resume.OnNetwork(passphrase):
		p.abort(fault.New(fault.InvalidCheckpoint, "the checkpoint was made for another network: "+is+". "+CheckpointRemedy))
	default:
		p.passphrase, s.verified = passphrase, true
		return true
	}
	return false
}

// CheckpointRemedy ends every refusal of a checkpoint.
const CheckpointRemedy = "Scan as before, or start afresh with a new checkpoint or state file"
