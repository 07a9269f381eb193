package inbox

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/session/settings"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/watch"
)

// recent is how many of the newest ledgers go before all else: about a minute's.
const recent = 12

// syncer keeps the planner wanting just what the recipients lack.
type syncer struct {
	session    *session.Session
	recipients *recipients
	publisher  *publisher
	planner    *plan.Planner
	finder     *dates.Finder
	tip        tip
	starts     starts
	gaps       gaps
	recorder   recorder

	// asked are the ledgers that the planner has, or whose pages are being matched.
	asked span.Set
	// standing is as of the last survey. It is stale once anything that it rests on has changed.
	standing standing
	stale    bool
	// goal is the tip when a recipient was last added, or more than the recent ledgers were last lacked.
	goal  uint32
	shown event.Mark
}

// standing is where the recipients stand, taken together.
type standing struct {
	wanted span.Set
	// pending is the oldest ledger that is lacked and is no gap, and untried the oldest that is not known to be one just now. Zero is none.
	pending, untried uint32
	// gap is the first that any recipient has.
	gap span.Span
	// unplaced means that a start has yet to be turned into a ledger.
	unplaced bool
	// top is the newest ledger covered, and lastStart the latest of the recipients' starts.
	top, lastStart uint32
	progress       float64
}

func newSyncer(n *session.Session, given *settings.Settings, rs *recipients, out *publisher) *syncer {
	s := &syncer{session: n, recipients: rs, publisher: out, finder: dates.NewFinder(n.Roster, n.Asker, n.Clock, given.Timeout)}
	n.Roster.Impatient, n.Matching.Choose = true, rs.lacking
	s.planner = plan.New(plan.Config{Caller: n.Caller, Asker: n.Asker, Parts: n.Matching, Sink: s, Order: span.NewestFirst})
	s.tip = tip{session: n, finder: s.finder, follower: watch.Follower{Caller: n.Caller, Asker: n.Asker}}
	s.starts = starts{roster: n.Roster, finder: s.finder}
	s.gaps = gaps{session: n, planner: s.planner}
	s.recorder = recorder{parts: n.Matching, recipients: rs, publisher: out, finder: s.finder, renderer: event.Renderer{Contracts: given.Contracts}}
	return s
}

// review says that what is wanted may have changed.
func (s *syncer) review() { s.stale = true }

// welcome takes in recipients that were just added.
func (s *syncer) welcome(added []*recipient) {
	s.starts.enqueue(added)
	s.goal, s.stale = 0, true
}

func (s *syncer) Proved(page *source.Page) { s.recorder.pages = append(s.recorder.pages, page) }

// Slid does not happen, since the planner is given no KeepFrom.
func (s *syncer) Slid(ledgers span.Span, why *fault.Error) { s.Lost(ledgers, why) }

func (s *syncer) Lost(ledgers span.Span, why *fault.Error) {
	s.asked, s.stale = s.asked.Without(ledgers), true
	s.gaps.note(ledgers, why)
	s.starts.noteLost(ledgers, why)
}

func (s *syncer) step() *fault.Error {
	moved, err := s.tip.step()
	if err != nil || s.tip.ledger == 0 {
		s.session.Asker.Step()
		return err
	}
	if moved {
		s.planner.GrowsFrom, s.planner.UrgentFrom = cmp.Or(s.planner.GrowsFrom, s.tip.ledger+1), s.tip.urgentFrom()
	}
	if retried := s.gaps.step(s.fallsShort()); retried {
		s.starts.enqueueGuessed(s.recipients)
		s.stale = true
	}
	placed := s.starts.step(s.tip.ledger, s.session.Clock.Wall())
	s.stale = s.stale || moved || placed
	s.session.Asker.Step()
	for more := true; more; {
		for _, ledgers := range s.recorder.record() {
			s.asked, s.stale = s.asked.Without(ledgers), true
		}
		if surveyed := s.survey(); surveyed {
			s.ask()
		}
		more = s.planner.Step(plan.Backlog{Pages: len(s.recorder.pages), Bytes: s.session.Matching.HeldBytes()})
	}
	return nil
}

// ask brings the planner in line with what is wanted.
func (s *syncer) ask() {
	for _, unwanted := range s.asked.Minus(s.standing.wanted) {
		s.asked = s.asked.Minus(s.planner.Abandon(unwanted))
	}
	for _, ledgers := range s.standing.wanted.Minus(s.asked) {
		s.planner.Want(ledgers)
		s.asked = s.asked.With(ledgers)
	}
}

// survey works out the standing if it is stale, with each recipient's reach and gaps, and reports whether it was.
func (s *syncer) survey() bool {
	if !s.stale {
		return false
	}
	var now standing
	var covered, all float64
	for r := range s.recipients.all {
		reach, placed := s.starts.reachOf(r, s.tip.urgentFrom())
		before := r.Coverage
		r.Reach, now.unplaced, now.top = reach, now.unplaced || !placed, max(now.top, r.Covered.Extent().To)
		now.lastStart = max(now.lastStart, reach)
		whole := span.Span{From: reach, To: max(s.tip.ledger, r.Covered.Extent().To)}
		lacks := r.lacks(whole)
		s.weigh(r, lacks, &now)
		if reach != 0 {
			covered, all = covered+float64(whole.Len()-lacks.Len()), all+float64(whole.Len())
		}
		if changed := !slices.Equal(r.Gaps, before.Gaps); changed || r.Reach != before.Reach && len(r.Covered) == 0 {
			r.unsaved = r.unsaved || !r.passive
			s.publisher.publishRecipient(r)
		}
	}
	// A node will come to have the ledgers past its tip, so they are no gap.
	if s.session.Roster.Live() != nil {
		now.wanted = now.wanted.Within(span.Set{{From: 1, To: s.tip.ledger}})
	}
	// History waits for the cheaper sources to answer.
	if !s.starts.opened {
		now.wanted = now.wanted.Without(span.Span{From: 1, To: s.tip.urgentFrom() - 1})
	}
	switch {
	case now.unplaced && all <= recent*float64(s.recipients.count): // while a start is unknown, so is the size of the job
	case all > 0:
		now.progress = covered / all
	case s.tip.ledger != 0:
		now.progress = 1
	}
	s.standing, s.stale = now, false
	// Another writer may have covered ledgers far past the tip that this one knows.
	if newest := max(s.tip.ledger, now.top); s.tip.ledger != 0 && (s.goal == 0 || now.pending != 0 && now.pending+recent <= newest) {
		s.goal = newest
	}
	return true
}

// weigh adds what a recipient lacks to the standing. Only the writer that fetches for it knows whether a recorded gap still is one.
func (s *syncer) weigh(r *recipient, lacks span.Set, now *standing) {
	if r.Gaps = lacks.Within(r.Gaps); len(lacks) == 0 {
		return
	}
	pending, untried := lacks.Minus(r.Gaps), lacks.Minus(r.Gaps)
	if !r.passive {
		pending, untried = lacks.Minus(s.gaps.lost), lacks.Minus(s.gaps.resting)
		r.Gaps, now.wanted = r.Gaps.Plus(lacks.Within(s.gaps.lost)), now.wanted.Plus(untried)
	}
	now.pending, now.untried = book.Lowest(now.pending, pending.Extent().From), book.Lowest(now.untried, untried.Extent().From)
	if len(r.Gaps) > 0 && now.gap.Empty() {
		now.gap = r.Gaps[0]
	}
}

// awaitsForStart reports whether a start may be waiting for a lasting source: to say where it begins, or to be probed.
func (s *syncer) awaitsForStart(m *health.Member) bool {
	if m.Undecided() {
		return s.starts.wantsEarliest && !s.starts.sure
	}
	return s.standing.unplaced && m.Traits().TimeGrain > 0
}

// state does not go back to syncing for each new ledger, nor stay there if the next always closes before its page comes.
func (s *syncer) state() state {
	now := &s.standing
	switch {
	case !s.starts.opened || now.unplaced || now.pending != 0 && now.pending <= s.goal:
		return syncing
	case s.fallsShort():
		return incomplete
	}
	return synced
}

func (s *syncer) fallsShort() bool { return !s.standing.gap.Empty() || s.starts.refusal != nil }

// shortfall returns why some recipient is not covered whole, once all that can be done has been.
func (s *syncer) shortfall() *fault.Error {
	if gap := s.standing.gap; !gap.Empty() {
		return s.gaps.explain(gap)
	}
	return s.starts.refusal
}

// awaitTip asks for the tip and tries the gaps again. It returns the test of whether all is covered to that tip.
func (s *syncer) awaitTip() func() (bool, *fault.Error) {
	fresh, target := s.tip.refresh(), uint32(0)
	s.gaps.hurry()
	return func() (bool, *fault.Error) {
		if target == 0 && fresh() && s.starts.opened {
			target = s.tip.ledger
		}
		now := &s.standing
		if target == 0 || now.unplaced || s.gaps.retrying || now.untried != 0 && now.untried <= target {
			return false, nil
		}
		return true, s.shortfall()
	}
}

// coveredTip returns the newest ledger that any recipient has covered, and its time.
func (s *syncer) coveredTip() event.Mark {
	if top := s.standing.top; top != s.shown.Ledger || s.shown.Time == 0 {
		s.shown = event.Mark{Ledger: top, Time: s.finder.TimeOf(top)}
	}
	return s.shown
}
