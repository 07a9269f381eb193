package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/session/settings"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// recent is how many of the newest ledgers go before all else: about a minute's.
const recent = 12

// syncer keeps the sources asked for just what the recipients lack.
type syncer struct {
	session    *session.Session
	contracts  source.Contracts
	book       *book.Book
	recipients *recipients
	publisher  *publisher
	starts     starts
	recorder   recorder

	// tip is the ledger up to which coverage is wanted, or zero. It last moved at tipAt, a Unix time in milliseconds.
	tip   uint32
	tipAt int64
	// hasKnownTip is set once a source that can say where the chain ends has done so. Until then, the tip may be that of some packs.
	hasKnownTip bool
	// revision is that of the sources' status when the guessed dates were last tried.
	revision int
	// gaps are the ledgers that no source has just now. lost also has those that are being tried again.
	gaps, lost span.Set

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

func newSyncer(s *session.Session, given *settings.Settings, b *book.Book, rs *recipients, out *publisher) *syncer {
	finder := s.Sources.Dates
	return &syncer{
		session: s, contracts: given.AllContracts(), book: b, recipients: rs, publisher: out, starts: starts{finder: finder},
		recorder: recorder{book: b, parts: s.Matching, recipients: rs, publisher: out, finder: finder, renderer: event.Renderer{Contracts: given.Contracts}},
	}
}

// review says that what is wanted may have changed.
func (s *syncer) review() { s.stale = true }

// welcome takes in recipients that were just added.
func (s *syncer) welcome(added []*recipient) {
	s.starts.enqueue(added)
	s.goal = 0
	s.stale = true
}

func (s *syncer) step() {
	owner := s.session.Sources
	for busy := true; busy; {
		now := owner.Status()
		s.takeStatus(&now)
		if recorded := s.recorder.record(); recorded {
			s.stale = true
		}
		if surveyed := s.survey(); surveyed {
			s.submit()
		}
		backlog := plan.Backlog{Pages: len(s.recorder.pages), Bytes: s.session.Matching.HeldBytes()}
		status := owner.Step(sources.Demand{Backlog: backlog, Tip: true, Announcers: s.tip != 0})
		pages := owner.TakePages()
		s.recorder.pages = append(s.recorder.pages, pages...)
		gapsChanged := s.takeGaps(status.Gaps)
		busy = gapsChanged || len(pages) > 0
	}
}

// takeStatus takes in the chain's network and tip, and moves the starts on.
func (s *syncer) takeStatus(status *sources.Status) {
	wall := s.session.Clock.Wall()
	if s.book.Network == "" && status.Network != "" {
		s.book.Network = checkpoint.Fingerprint(status.Network)
	}
	s.book.Mark = status.NewestTime(s.book.Mark, s.standing.top)
	if status.Revision != s.revision {
		s.revision = status.Revision
		s.starts.enqueueGuessed(s.recipients)
	}
	if moved := s.starts.step(status, wall); moved {
		s.stale = true
	}
	if !s.hasKnownTip && s.starts.finder.TipKnown() {
		s.hasKnownTip = true
		s.stale = true
	}
	if status.Tip != s.tip && (s.hasKnownTip || s.starts.opened) {
		s.tip = status.Tip
		s.tipAt = wall
		s.stale = true
	}
}

// takeGaps reports whether the gaps have changed. An inbox gives up no ledger, but it does not wait for one before it says that it is incomplete.
func (s *syncer) takeGaps(found []plan.Gap) (changed bool) {
	var gaps span.Set
	for _, gap := range found {
		if gap.Cause != plan.Unconfirmed {
			gaps = gaps.With(gap.Ledgers)
			s.starts.slidTo = max(s.starts.slidTo, gap.RetainedFrom)
		}
	}
	if slices.Equal(gaps, s.gaps) {
		return false
	}
	s.gaps = gaps
	s.lost = s.lost.Plus(gaps)
	s.stale = true
	return true
}

// recentLedgers returns those that go before all else.
func (s *syncer) recentLedgers() span.Span {
	if s.tip == 0 {
		return span.Span{}
	}
	return span.Span{From: max(s.tip, recent) - recent + 1, To: s.tip}
}

func (s *syncer) submit() {
	wanted := s.standing.wanted
	if s.starts.awaitsProvedTip() {
		unproved := span.Span{From: s.session.Sources.Status().Reached + 1, To: s.tip}
		wanted = wanted.With(unproved.Within(s.recentLedgers()))
	}
	wanted = wanted.Minus(s.recorder.ledgers())
	urgent := wanted.Within(span.Set{}.With(s.recentLedgers()))
	history := wanted.Minus(urgent)
	// History waits for the cheaper sources to answer.
	if !s.starts.opened {
		history = nil
	}
	s.session.Sources.Submit(
		plan.Want{Ledgers: urgent, Contracts: s.contracts, Priority: plan.Urgent},
		plan.Want{Ledgers: history, Contracts: s.contracts, Priority: plan.Bulk},
	)
}

// survey works out the standing if it is stale, with each recipient's reach and gaps, and reports whether it was.
func (s *syncer) survey() bool {
	if !s.stale {
		return false
	}
	var now standing
	var covered, all float64
	s.starts.needsEarliest = false
	for r := range s.recipients.all {
		reach, placed := s.starts.reachOf(r, s.recentLedgers().From)
		before := r.Coverage
		r.Reach = reach
		r.EarliestKnown = r.EarliestKnown || r.Start.Earliest && s.starts.knowsLastingHistory()
		now.unplaced = now.unplaced || !placed
		now.top = max(now.top, r.Covered.Extent().To)
		now.lastStart = max(now.lastStart, reach)
		whole := span.Span{From: reach, To: max(s.tip, r.Covered.Extent().To)}
		lacks := r.lacks(whole)
		s.weigh(r, lacks, &now)
		if reach != 0 {
			covered += float64(whole.Len() - lacks.Len())
			all += float64(whole.Len())
		}
		hasNewReach := r.Reach != before.Reach && len(r.Covered) == 0
		if !slices.Equal(r.Gaps, before.Gaps) || hasNewReach || r.EarliestKnown != before.EarliestKnown {
			r.unsaved = r.unsaved || !r.passive
			s.publisher.publishRecipient(r)
		}
	}
	// A node will come to have the ledgers past its tip, so they are no gap.
	if s.session.Sources.HasNode() || s.tip == 0 {
		now.wanted = now.wanted.Within(span.Set{}.With(span.Span{From: 1, To: s.tip}))
	}
	switch {
	case now.unplaced && all <= recent*float64(s.recipients.count): // while a start is unknown, so is the size of the job
	case all > 0:
		now.progress = covered / all
	case s.tip != 0:
		now.progress = 1
	}
	s.lost = s.lost.Within(now.wanted)
	s.standing = now
	s.stale = false
	s.moveGoal()
	return true
}

// moveGoal goes by the coverage too, since another writer may have covered ledgers far past the tip that this one knows.
func (s *syncer) moveGoal() {
	newest := max(s.tip, s.standing.top)
	hasFallenBehind := s.standing.pending != 0 && s.standing.pending+recent <= newest
	if s.hasKnownTip && (s.goal == 0 || hasFallenBehind || s.goal > newest) {
		s.goal = newest
	}
}

// weigh adds what a recipient lacks to the standing. Only the writer that fetches for it knows whether a recorded gap still is one.
func (s *syncer) weigh(r *recipient, lacks span.Set, now *standing) {
	r.Gaps = lacks.Within(r.Gaps)
	if len(lacks) == 0 {
		return
	}
	pending := lacks.Minus(r.Gaps)
	untried := pending
	if !r.passive {
		pending = lacks.Minus(s.lost)
		untried = lacks.Minus(s.gaps)
		r.Gaps = r.Gaps.Plus(lacks.Within(s.lost))
		now.wanted = now.wanted.Plus(lacks)
	}
	now.pending = book.Lowest(now.pending, pending.Extent().From)
	now.untried = book.Lowest(now.untried, untried.Extent().From)
	if len(r.Gaps) > 0 && now.gap.Empty() {
		now.gap = r.Gaps[0]
	}
}

// state does not go back to syncing for each new ledger, nor stay there if the next always closes before its page comes.
func (s *syncer) state() state {
	now := &s.standing
	switch {
	case !s.starts.opened || s.goal == 0 || now.unplaced || now.pending != 0 && now.pending <= s.goal:
		return syncing
	case !now.gap.Empty() || s.starts.shortfall() != nil:
		return incomplete
	}
	return synced
}

// shortfall returns why some recipient is not covered whole, once all that can be done has been.
func (s *syncer) shortfall() *fault.Error {
	gap := s.standing.gap
	if gap.Empty() {
		return s.starts.shortfall()
	}
	err := &fault.Error{Code: fault.MissingLedgers, Remedy: fault.AddHistory, MissingFrom: gap.From, MissingTo: gap.To,
		Message: "no source has " + gap.String() + ", so a payment there may be missing"}
	for _, found := range s.session.Sources.Status().Gaps {
		if found.Cause == plan.Unreachable || found.Cause == plan.Unreadable {
			cause := s.session.Sources.Explain(found)
			err.Source = cause.Source
			err.Said = cause.Said
			err.Message += ": " + cause.Message
			break
		}
	}
	return err
}

// awaitTip asks for the tip and tries the gaps again. It returns the test of whether all is covered to that tip.
func (s *syncer) awaitTip() func() (bool, *fault.Error) {
	owner := s.session.Sources
	refresh := owner.Refresh()
	s.starts.enqueueGuessed(s.recipients)
	var target uint32
	return func() (bool, *fault.Error) {
		status := owner.Status()
		if status.Outage.Rejected {
			return true, status.Outage.Cause
		}
		if target == 0 && s.hasKnownTip && s.starts.opened && owner.IsRefreshed(refresh) {
			target = s.tip
		}
		target = min(target, s.tip)
		now := &s.standing
		if target == 0 || now.unplaced || status.Disputed || len(s.starts.dated) > 0 || now.untried != 0 && now.untried <= target {
			return false, nil
		}
		return true, s.shortfall()
	}
}

// mayHaveClosed reports whether a ledger is not far past the tip. It allows for the time since that moved, as of a sleep.
func (s *syncer) mayHaveClosed(ledger uint32, wall int64) bool {
	return !s.hasKnownTip || !s.session.Sources.HasNode() || ledger <= s.tip+chain.TenMinutes+mostClosedIn(wall-s.tipAt)
}

// coveredTip returns the newest ledger that any recipient has covered, and its time.
func (s *syncer) coveredTip() event.Mark {
	if top := s.standing.top; top != s.shown.Ledger || s.shown.Time == 0 {
		s.shown = event.Mark{Ledger: top, Time: s.starts.finder.TimeOf(top)}
	}
	return s.shown
}
