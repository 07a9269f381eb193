// Package plan gives wanted ledgers to the best source that has them, and reports the pages that
// the replies prove, as they come. It never sees a key or a match, so no request can depend on one.
//
// Every wanted ledger lies in exactly one task, waiting or in flight, until it is reported as proved, slid or lost.
package plan

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Sink takes what comes of the wanted ledgers. None of its methods may call the planner.
type Sink interface {
	Proved(*source.Page)
	// Slid says that ledgers before KeepFrom have left the sources. The error is for a sink that cannot do without them after all.
	Slid(span.Span, *fault.Error)
	// Lost says that no source can give some ledgers.
	Lost(span.Span, *fault.Error)
}

// Backlog is the proved pages that the sink has not finished with.
type Backlog struct {
	Pages, Bytes int
	// Awaits is a ledger that the sink needs before it can go on, whatever else it holds.
	Awaits uint32
}

// Config is a planner's surroundings.
type Config struct {
	Caller *health.Caller
	Asker  *health.Asker
	Parts  event.Parts
	Sink   Sink
	Order  span.Order
	// Sequential fetches only what the sink awaits.
	Sequential bool
}

// Planner plans the requests for announcements.
type Planner struct {
	// KeepFrom is the first ledger that may not be given up as a live source's window slides. No lasting source may hold an earlier one.
	KeepFrom uint32
	// GrowsFrom is the first ledger that may be too new for a source's files, or zero.
	GrowsFrom uint32
	// UrgentFrom is the first of the ledgers that nothing else may hold up, or zero. They
	// come from a live source if one has them, in a slot that is kept for them and for its polls.
	UrgentFrom uint32

	config  Config
	chooser chooser
	waiting queue
	flying  []*task
	wanted  span.Span // the extent of all that was ever wanted
	slide   slide
	harms   int
	status  Status
}

// Status is how the planner is getting on.
type Status struct {
	// Advances counts the replies that brought it on.
	Advances int
	// Trying means that it is waiting for a source, and not for the sink or the chain.
	Trying bool
	// Undecided is a ledger that only a source which has not answered could have, or zero.
	Undecided uint32
}

// New returns a planner that wants nothing yet.
func New(config Config) *Planner {
	return &Planner{config: config, chooser: chooser{roster: config.Caller.Roster}, waiting: queue{order: config.Order}}
}

// Status returns the status as of the last Step or Check.
func (p *Planner) Status() Status { return p.status }

// Trouble returns the latest failure of the most urgent task that has had one, or nil.
func (p *Planner) Trouble() *fault.Error {
	var worst *task
	for _, t := range slices.Concat(p.waiting.tasks, p.flying) {
		if t.Trouble != nil && (worst == nil || p.config.Order.Rank(t.ledgers) < p.config.Order.Rank(worst.ledgers)) {
			worst = t
		}
	}
	if worst == nil {
		return nil
	}
	return worst.Trouble
}

// Stuck returns the failure of a task that keeps failing, or nil.
func (p *Planner) Stuck() *fault.Error {
	for _, t := range slices.Concat(p.waiting.tasks, p.flying) {
		if t.Failures >= health.Strikes {
			return t.Trouble
		}
	}
	return nil
}

// Forgive has the files that were absent or damaged asked for again.
func (p *Planner) Forgive() { p.chooser.unreadable = nil }

// Check reports whether some source claims each of these ledgers, or returns why none ever
// will. A scan that cannot succeed should say so before it has run for hours.
func (p *Planner) Check(wanted span.Set) (claimed bool, err *fault.Error) {
	for _, ledgers := range wanted {
		if first := p.chooser.firstUnclaimed(ledgers); first != 0 {
			p.status.Undecided = first
			return false, p.chooser.blame(first, p.chooser.explain(first, ledgers))
		}
	}
	return true, nil
}

// Want adds ledgers, none of which may be wanted already.
func (p *Planner) Want(ledgers span.Span) {
	if !ledgers.Empty() {
		p.wanted = span.Span{From: min(ledgers.From, cmp.Or(p.wanted.From, ledgers.From)), To: max(ledgers.To, p.wanted.To)}
		p.waiting.add(ledgers)
	}
}

// Abandon stops wanting some ledgers, and returns them. It leaves out those of a call that is in flight for others too.
func (p *Planner) Abandon(ledgers span.Span) (abandoned span.Set) {
	for _, t := range slices.Clone(p.flying) {
		if t.ledgers.Within(ledgers) == t.ledgers {
			p.config.Caller.Client.Withdraw(t.request)
		}
	}
	for _, t := range p.waiting.remove(ledgers) {
		p.discard(t.draft)
		abandoned = abandoned.With(t.ledgers)
	}
	return abandoned
}

// Step starts the calls that are due. It reports whether it told the sink anything, in which case there may be more to start.
func (p *Planner) Step(backlog Backlog) (reported bool) {
	p.status.Trying, p.status.Undecided = len(p.flying) > 0, 0
	// A task keeps its slot while it backs off, so that failures lower the load.
	var backingOff []*health.Member
	p.chooser.urgentFrom = p.UrgentFrom
	for at := 0; at < len(p.waiting.tasks); {
		t := p.waiting.tasks[at]
		first := p.config.Order.First(t.ledgers)
		m, standby := p.chooser.choose(first, &t.Effort)
		switch {
		case t.ledgers.From < p.slide.start:
			p.slideOver(at)
			return true
		case m == nil:
			if gaveUp := p.giveUp(at); gaveUp {
				return true
			}
			p.status.Undecided = cmp.Or(p.status.Undecided, first)
		case !t.ledgers.Has(backlog.Awaits) && !p.chooser.isUrgent(first) && !p.hasRoom(m, backlog):
			return false
		case !p.config.Caller.Clock.Await(t.RetryAt) || p.awaitsNews(t, m):
			backingOff = append(backingOff, m)
		case m.Endpoint.Ready(count(backingOff, m) + p.keptFrom(first, m)):
			piece := p.fit(t, m)
			if piece.Empty {
				p.discard(p.waiting.carve(at, piece.Ledgers).draft)
				p.config.Sink.Proved(&source.Page{Ledgers: piece.Ledgers, Skipped: piece.Ledgers.Len()})
				p.status.Advances++
				return true
			}
			if !p.config.Caller.Client.Admits(m.Endpoint, p.config.Order.Rank(piece.Ledgers)) {
				return false
			}
			p.start(p.waiting.carve(at, piece.Ledgers), m, standby)
			at--
		}
		p.status.Trying = true
		at++
	}
	return false
}

// keptFrom returns the slots of a member that a ledger may not use.
func (p *Planner) keptFrom(ledger uint32, m *health.Member) int {
	if p.UrgentFrom == 0 || ledger >= p.UrgentFrom || !p.config.Caller.Roster.Freshest(m) {
		return 0
	}
	return m.Endpoint.Spare()
}

func count(members []*health.Member, m *health.Member) (n int) {
	for _, other := range members {
		if other == m {
			n++
		}
	}
	return n
}

// awaitsNews reports whether a task failed in a way that made its source describe itself again, and that is still under way.
func (p *Planner) awaitsNews(t *task, m *health.Member) bool {
	return t.outdated && p.config.Asker.Open(func(q *health.Inquiry) bool { return q.Member == m && q.Failures == 0 }) != nil
}

// hasRoom reports whether one more page may be fetched ahead of the sink. Pages that wait
// and pages in flight share one budget, so that requests start one by one as the CPU frees it.
func (p *Planner) hasRoom(m *health.Member, backlog Backlog) bool {
	// pagesPerSlot bounds the pages that are in flight or wait for an earlier one. They are all that a crash can lose.
	const pagesPerSlot, backlogBytes = 3, 2 << 20
	room := backlogBytes + m.Traits().Memory - backlog.Bytes
	for _, t := range p.flying {
		if t.member == m {
			room -= t.memory
		}
	}
	return room > 0 && !p.config.Sequential && len(p.flying)+backlog.Pages < pagesPerSlot*m.Endpoint.Depth()
}

func (p *Planner) fit(t *task, m *health.Member) source.Piece {
	// On a slow link, a reply is cut to about this many milliseconds. That is what a reset undoes.
	const longestReply = 10000
	offer := source.Offer{Ledgers: t.ledgers, Order: p.config.Order, Total: p.wanted.Len(), Left: p.waiting.ledgers(), Bytes: p.config.Caller.Client.BytesIn(longestReply)}
	if p.chooser.isUrgent(offer.Order.First(t.ledgers)) {
		offer.Ledgers.From = max(offer.Ledgers.From, p.UrgentFrom)
	}
	// A window may slide faster than a request arrives. So that its edge holds up no newer ledger, each miss aims further in.
	inside := m.Facts().Oldest.Ledger + 1<<min(t.Misses, 16)
	if t.Misses > 0 && offer.Order == span.NewestFirst && m.Traits().Live && offer.Ledgers.Has(inside) {
		offer.Ledgers.From = inside
	}
	if t.narrowed {
		offer.Ledgers = offer.Order.Take(offer.Ledgers, max(t.ledgers.Len()/4, 1))
	}
	piece := m.Fit(offer)
	piece.Ledgers = p.chooser.share(m, piece.Ledgers, offer.Order, &t.Effort)
	return piece
}

func (p *Planner) start(t *task, m *health.Member, standby bool) {
	if t.harm != nil && t.harm.member != m {
		p.warnOfHarm(t.harm, m)
		t.harm = nil
	}
	call := m.Read(t.ledgers, t.draft, t.Try)
	t.member, t.memory, t.narrowed, t.outdated = m, call.Memory, false, false
	t.request = &fetch.Request{Bulk: true, Rank: p.config.Order.Rank(t.ledgers), HasStandby: standby}
	t.Expected = p.GrowsFrom != 0 && t.ledgers.From >= p.GrowsFrom
	p.flying = append(p.flying, t)
	p.config.Caller.Start(m, call, t.request, &t.Effort, func(result health.Result) { p.take(t, result) })
}

func (p *Planner) take(t *task, result health.Result) {
	at := slices.Index(p.flying, t)
	p.flying = slices.Delete(p.flying, at, at+1)
	p.config.Asker.AskAll(t.member, result.Next)
	if !result.OK {
		cure := result.Trouble.Cure
		t.narrowed, t.outdated = cure == source.Narrow || cure == source.Shrink, len(result.Next) > 0
		if why := cmp.Or(result.Unreadable, t.Trouble); why != nil && t.ShowsHarm(result.Trouble) {
			t.harm = newUnreadable(t.member, t.ledgers, *why)
		}
		if result.Unreadable != nil {
			p.chooser.unreadable = append(p.chooser.unreadable, t.harm)
		}
		p.waiting.insert(t)
		return
	}
	if p.config.Caller.Roster.Fatal != nil { // it may be of another chain
		return
	}
	p.status.Advances++
	draft := result.Draft
	switch {
	case result.TookDraft:
	case result.Page != nil || draft != nil: // its ledger was read from the beginning
		p.discard(t.draft)
	default:
		draft = t.draft
	}
	rest := span.Set{t.ledgers}
	if result.Page != nil {
		rest = rest.Without(result.Page.Ledgers)
		p.config.Sink.Proved(result.Page)
	}
	p.waiting.putBack(rest, draft)
}

// warnOfHarm tells of the first few files that another source had to stand in for.
func (p *Planner) warnOfHarm(harm *unreadable, standIn *health.Member) {
	const named = 5
	if p.harms++; p.harms <= named {
		warning := fault.Warning(harm.err)
		warning.Code, warning.Message = fault.SourceSkipped, "trying "+standIn.Label+": "+warning.Message
		p.config.Caller.Warn(&warning)
	}
}

func (p *Planner) discard(draft *source.Draft) {
	if draft != nil {
		for _, part := range draft.Parts {
			p.config.Parts.Discard(part)
		}
	}
}

// slide is how far the start of the range has had to move with a live source's window.
type slide struct {
	// The ledgers before start are given up. That is lead ledgers into the window.
	start, lead uint32
	why         *fault.Error
}

// to moves the start into a window. One that slides faster than a reply arrives is caught by aiming further ahead each time.
func (s *slide) to(why *fault.Error, keepFrom uint32) {
	if s.start != 0 {
		s.lead = min(2*(s.lead+why.OldestLedger-s.start), 1<<16)
	}
	s.start, s.why = min(why.OldestLedger+s.lead, keepFrom), why
}

func (p *Planner) slideOver(at int) {
	slid := p.waiting.carve(at, p.waiting.tasks[at].ledgers.Within(span.Span{From: 1, To: p.slide.start - 1}))
	p.discard(slid.draft)
	p.waiting.exhaustMisses(p.slide.start)
	p.config.Sink.Slid(slid.ledgers, p.slide.why)
	p.status.Advances++
}

// giveUp reports the first ledgers of a waiting task, which no source has. It returns false to wait for a source that has yet to answer.
func (p *Planner) giveUp(at int) bool {
	t := p.waiting.tasks[at]
	first := p.config.Order.First(t.ledgers)
	lack := p.chooser.explain(first, p.wanted)
	lost := t.ledgers.Within(span.Span{From: lack.MissingFrom, To: lack.MissingTo})
	if lack.Code == fault.NotRetained && lack.OldestLedger <= p.KeepFrom {
		p.slide.to(lack, p.KeepFrom)
		return true
	}
	err := p.chooser.blame(first, lack)
	if err != nil {
		p.discard(p.waiting.carve(at, lost).draft)
		p.config.Sink.Lost(lost, err)
	}
	return err != nil
}
