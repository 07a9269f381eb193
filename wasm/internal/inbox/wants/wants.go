// Package wants works out which ledgers an inbox lacks, from its recipients' starts and coverage, the tip and the gaps.
//
// A recipient whose start is settled joins the book's group, which wants every later ledger for all its members at once.
// Only its history before that is its own affair. Once it has that too, it is finished, and a new ledger costs nothing for it.
package wants

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
)

// recent is how many of the newest ledgers go before all else: about a minute's.
const recent = 12

// Chain is what the sources say of the chain just now. sources.Status explains most of its fields.
type Chain struct {
	Tip, Reached, Oldest uint32
	Revision             int
	// HasNode means that a source will come to have the ledgers past its tip, and HasOnlyNodes that every source will drop its oldest.
	HasNode, HasOnlyNodes bool
	IsOffline             bool
	// Wall is the Unix time in milliseconds.
	Wall int64
}

// tipIsProved reports whether a page has borne out the tip, which is otherwise only a claim.
func (c *Chain) tipIsProved() bool { return c.Reached != 0 && c.Reached+chain.Skew >= c.Tip }

// Tracker keeps each recipient's Reach, Gaps and membership of the group, and the Standing of them all.
type Tracker struct {
	// Standing is as of the last Update.
	Standing Standing
	// DoubtedStart is a contract's start that was set aside because it lies far past the tip, or zero.
	DoubtedStart uint32

	book   *book.Book
	roll   roll
	starts starts
	gaps   gaps
	view   Chain
	// tip is the ledger up to which coverage is wanted, or zero. It last moved at tipAt, a Unix time in milliseconds.
	tip   uint32
	tipAt int64
	// hasKnownTip is set once a source that can say where the chain ends has done so. Until then, the tip may be that of some packs.
	hasKnownTip bool
	// goal is the tip when a recipient was last added, or more than the recent ledgers were last lacked.
	goal uint32

	// ofUnfinished is the standing of the unfinished recipients. If needsTip is set, it holds only for the present tip.
	ofUnfinished Standing
	needsTip     bool
	stale        staleness
	// wantsChanged is set from an Update until the next Step has told of it.
	wantsChanged bool
	changed      []*book.Account
}

// staleness is how much of the standing must be worked out again. The larger value includes the smaller.
type staleness uint8

const (
	fresh staleness = iota
	groupIsStale
	unfinishedAreStale
)

// New returns a tracker with no recipient, for a book that has been read.
func New(b *book.Book, finder Dates) *Tracker {
	return &Tracker{book: b, starts: starts{dates: finder, contracts: &b.Contracts}}
}

// Add takes in a recipient that is new, or has been given a start. The inbox is syncing until that is covered.
func (t *Tracker) Add(r *Recipient) {
	if r.dateState() == estimated {
		r.guess.state = rechecking
	}
	t.goal = 0
	t.Reconsider(r)
}

// Reconsider says that a recipient's coverage, its start or its role may have changed.
func (t *Tracker) Reconsider(r *Recipient) {
	if r.Passive {
		t.book.Group.Leave(r.Account)
	}
	t.roll.reopen(r)
	t.stale = unfinishedAreStale
}

// Drop forgets a recipient.
func (t *Tracker) Drop(r *Recipient) {
	t.book.Group.Leave(r.Account)
	t.roll.drop(r)
	t.stale = unfinishedAreStale
}

// RetryDates has the dates that no source reached tried again.
func (t *Tracker) RetryDates() {
	t.starts.askContracts()
	for _, r := range t.roll.unfinished {
		if r.dateState() == estimated {
			r.guess.state = rechecking
		}
	}
	t.stale = unfinishedAreStale
}

// TakeChanged returns the accounts whose coverage, gaps or reach have changed in a way that is worth showing.
func (t *Tracker) TakeChanged() []*book.Account {
	changed := t.changed
	t.changed = nil
	return changed
}

// Step takes in the chain, and moves the starts on. It reports whether the wanted ledgers may have changed.
func (t *Tracker) Step(view Chain) (changed bool) {
	if view.Revision != t.view.Revision {
		t.RetryDates()
	}
	t.view = view
	// An update raises questions about starts, and their answers call for another.
	for {
		moved := max(t.starts.step(&t.view), t.doubtContracts())
		if moved == allMoved {
			t.roll.reopenAll()
			// What counts as covered depends on where each contract begins.
			for _, r := range t.roll.unfinished {
				t.changed = append(t.changed, r.Account)
			}
		}
		if moved != unmoved {
			t.stale = unfinishedAreStale
		}
		t.takeTip()
		if t.stale == fresh {
			break
		}
		t.Update()
	}
	changed = t.wantsChanged
	t.wantsChanged = false
	return changed
}

// doubtContracts sets aside a contract's start that has yet to come. It is likely mistyped, and would hide every payment.
func (t *Tracker) doubtContracts() (moved movement) {
	for i := range t.book.Contracts.Listed {
		c := &t.book.Contracts.Listed[i]
		if t.view.Tip != 0 && t.starts.dates.TipKnown() && c.Time == 0 && c.First > t.view.Tip+chain.TenMinutes {
			t.DoubtedStart = c.First
			c.First = 0
			moved = allMoved
		}
	}
	return moved
}

func (t *Tracker) takeTip() {
	if !t.hasKnownTip && t.starts.dates.TipKnown() {
		t.hasKnownTip = true
		t.stale = max(t.stale, groupIsStale)
	}
	if t.view.Tip == t.tip || !t.hasKnownTip && !t.starts.opened {
		return
	}
	t.stale = max(t.stale, groupIsStale)
	if t.needsTip {
		t.stale = unfinishedAreStale
	}
	t.tip = t.view.Tip
	t.tipAt = t.view.Wall
}

// TakeGaps reports whether the gaps have changed. An inbox gives up no ledger, but it does not wait for one before it says that it is incomplete.
func (t *Tracker) TakeGaps(found []plan.Gap) (changed bool) {
	var now book.Spans
	slidTo := t.starts.slidTo
	for _, gap := range found {
		if gap.Cause != plan.Unconfirmed {
			now = now.Plus(book.Spread(uint32(gap.Contracts), gap.Ledgers))
		}
		if gap.Cause == plan.Unclaimed {
			slidTo = max(slidTo, gap.RetainedFrom)
		}
	}
	t.starts.slidTo = slidTo
	if now.Includes(t.gaps.now) && t.gaps.now.Includes(now) {
		return false
	}
	t.gaps = gaps{now: now, orRetrying: t.gaps.orRetrying.Plus(now)}
	t.stale = unfinishedAreStale
	return true
}

// Tip returns the ledger up to which coverage is wanted, or zero.
func (t *Tracker) Tip() uint32 { return t.tip }

func (t *Tracker) recentFrom() uint32 {
	if t.tip == 0 {
		return 0
	}
	return max(t.tip, recent) - recent + 1
}

// Wanted returns the ledgers to fetch, by their priority.
func (t *Tracker) Wanted() (byPriority [plan.Urgent + 1]book.Spans) {
	wanted := t.Standing.wanted
	if t.AwaitsProvedTip() {
		unproved := span.Span{From: max(t.view.Reached+1, t.recentFrom()), To: t.tip}
		wanted = wanted.Plus(book.Spread(t.book.Contracts.All(), unproved))
	}
	byPriority[plan.Urgent] = wanted.Between(t.recentFrom(), t.tip)
	history := wanted.Minus(byPriority[plan.Urgent])
	// History waits for the cheaper sources to answer.
	if !t.starts.opened || !t.starts.knowsContracts() {
		return byPriority
	}
	// History is read newest first, and a node would drop its oldest ledgers meanwhile. Rounding keeps the requests for them few.
	if t.view.HasOnlyNodes && t.view.Oldest != 0 {
		edgeEnd := (t.view.Oldest/chain.TenMinutes + 3) * chain.TenMinutes
		byPriority[plan.Expiring] = history.Between(t.view.Oldest, edgeEnd)
	}
	byPriority[plan.Bulk] = history.Minus(byPriority[plan.Expiring])
	return byPriority
}

// AwaitsProvedTip reports whether a recipient starts 'now', and that has yet to be placed.
func (t *Tracker) AwaitsProvedTip() bool { return len(t.starts.asks.present) > 0 }

// Update works out the standing, with each recipient's reach and gaps, if anything has changed.
func (t *Tracker) Update() {
	if t.stale == fresh {
		return
	}
	if t.stale == unfinishedAreStale {
		t.weighUnfinished()
	}
	sum := t.ofUnfinished
	sum.add(&t.roll.ofFinished)
	ofGroup := t.weighGroup(max(t.tip, sum.Top))
	sum.add(&ofGroup)
	// A node will come to have the ledgers past its tip, so they are no gap.
	if t.view.HasNode || t.tip == 0 {
		sum.wanted = sum.wanted.Between(1, t.tip)
	}
	t.gaps.orRetrying = t.gaps.orRetrying.Within(sum.wanted)
	t.Standing = sum
	t.stale = fresh
	t.wantsChanged = true
	t.moveGoal()
}

func (t *Tracker) weighUnfinished() {
	t.roll.tidy()
	t.starts.asks = asks{}
	t.ofUnfinished = Standing{}
	t.needsTip = false
	var previous shortfall
	t.roll.unfinished = slices.DeleteFunc(t.roll.unfinished, func(r *Recipient) bool {
		own, isFinished := t.weighOwn(r, &previous)
		if isFinished {
			t.roll.finish(r, &own)
		} else {
			t.ofUnfinished.add(&own)
		}
		return isFinished
	})
	t.roll.tidy()
}

// weighOwn returns a recipient's standing, less what it shares with the group. known is the previous recipient's shortfall, and becomes this one's.
func (t *Tracker) weighOwn(r *Recipient, known *shortfall) (own Standing, isFinished bool) {
	before := r.Coverage
	followedFrom := r.FollowsFrom
	isSettled := t.moveStart(r)

	if !known.holdsFor(r) {
		*known = t.shortfallOf(r)
	}
	r.Gaps = known.gaps
	t.needsTip = t.needsTip || known.endsAtTip
	own = known.standing
	own.hasUnsettled = !isSettled
	// Ledger 2 is the first that can hold a transaction.
	if isSettled && !r.Start.IsDeclared && r.Reach > max(t.book.Contracts.First(), 2) {
		own.UndeclaredStart = r.Reach
	}

	hasJoined := r.FollowsFrom != followedFrom
	if hasJoined || r.Reach != before.Reach || r.Edge != before.Edge || !slices.Equal(r.Gaps, before.Gaps) {
		r.Unsaved = r.Unsaved || !r.Passive
		t.changed = append(t.changed, r.Account)
	}
	return own, isSettled && !known.endsAtTip && own.lacked == 0 && r.dateState() == placed
}

func (t *Tracker) shortfallOf(r *Recipient) shortfall {
	s := shortfall{of: new(*r.Account), passive: r.Passive}
	top := t.book.Contracts.Whole(r.Covered, r.Reach).Extent().To
	last := max(t.tip, top)
	s.endsAtTip = r.FollowsFrom == 0 || r.FollowsFrom-1 > last
	if !s.endsAtTip {
		last = r.FollowsFrom - 1
	}
	track := r.Track
	s.standing = t.gaps.weigh(&track, t.lacks(r, span.Span{From: 1, To: last}), r.Passive)
	s.gaps = track.Gaps
	s.standing.Top = top
	s.standing.LastStart = r.Reach
	if r.Reach != 0 && r.Reach <= last+1 {
		s.standing.begun = 1
		s.standing.reachSum = float64(r.Reach)
	}
	return s
}

// moveStart brings a recipient's reach up to date, and reports whether its start is settled. If it is, the recipient joins the group.
func (t *Tracker) moveStart(r *Recipient) (isSettled bool) {
	t.starts.ask(r)
	r.Reach = t.starts.reachOf(r, t.recentFrom())
	if !t.starts.isSettled(r) {
		return false
	}
	if len(r.Spared) > 0 && r.Reach != 0 {
		t.restoreSpared(r)
	}
	if t.isAheadOfGroup(r) {
		t.book.Group.Leave(r.Account)
		t.roll.hasStrays = true
	}
	hasBegun := t.tip != 0 && r.Reach != 0 && r.Reach <= t.tip+1
	if hasBegun && !r.Passive && r.FollowsFrom == 0 {
		t.book.Group.Join(r.Account, t.tip)
		t.roll.noteMember(r)
	}
	return true
}

// restoreSpared covers again what a recipient had before the start of its rescan. The rest is
// kept until it has been read, so that a later rescan can undo one that went further back than any source.
func (t *Tracker) restoreSpared(r *Recipient) {
	if gained := r.Cover(r.Spared.Between(1, r.Reach-1)); gained {
		t.changed = append(t.changed, r.Account)
	}
	r.Spared = r.Spared.Minus(r.Covered)
	if r.Spared.IsEmpty() {
		r.Spared = nil
	}
}

// isAheadOfGroup reports whether a member has more than a few ledgers that the group lacks, from a checkpoint or
// another writer. It must then follow from a later ledger, or those could become a gap for it.
func (t *Tracker) isAheadOfGroup(r *Recipient) bool {
	newest := r.Covered.Any().Extent().To
	if r.FollowsFrom == 0 || newest < r.FollowsFrom+recent {
		return false
	}
	return !t.groupLacks(span.Span{From: r.FollowsFrom, To: newest - recent}).Within(r.Covered).IsEmpty()
}

// lacks returns the ledgers of a span that are wanted for a recipient alone.
func (t *Tracker) lacks(r *Recipient, ledgers span.Span) book.Spans {
	if r.Reach == 0 {
		return nil
	}
	ledgers.From = max(ledgers.From, r.Reach)
	if r.FollowsFrom != 0 {
		ledgers.To = min(ledgers.To, r.FollowsFrom-1)
	}
	return t.book.Contracts.Lacks(r.Covered, ledgers)
}

// groupLacks returns the ledgers of a span that are wanted for the group.
func (t *Tracker) groupLacks(ledgers span.Span) book.Spans {
	if t.book.Group.Members == 0 {
		return nil
	}
	return t.book.Contracts.Lacks(t.book.Group.Covered, ledgers.Within(span.Span{From: t.roll.groupFrom, To: eventid.MaxLedger}))
}

// weighGroup returns the standing of the group, which must be covered up to a last ledger.
func (t *Tracker) weighGroup(last uint32) Standing {
	g := &t.book.Group
	var top uint32
	if followed := t.Followed(); len(followed) > 0 && followed.Extent().To >= t.roll.groupFrom {
		top = followed.Extent().To
	}
	gapsBefore := g.Gaps
	s := t.gaps.weigh(&g.Track, t.groupLacks(span.Span{From: 1, To: max(last, top)}), false)
	s.Top = top
	s.lacked = t.roll.countLacked(s.wanted.Any(), g.Members)
	g.Unsaved = g.Unsaved || !slices.Equal(g.Gaps, gapsBefore)
	return s
}

// Followed returns the ledgers that are covered for the group, or nothing if it has no member.
// They begin with the one before its first, so that the first only extends a span too.
func (t *Tracker) Followed() span.Set {
	if t.book.Group.Members == 0 {
		return nil
	}
	from := t.roll.groupFrom
	return t.book.Contracts.Whole(t.book.Group.Covered.Between(from, eventid.MaxLedger), from).With(span.Of(from - 1))
}

// Needs says whom some ledgers must be matched against: the whole group or not, and some recipients on their own.
func (t *Tracker) Needs(ledgers span.Span) (group bool, alone []*Recipient) {
	for _, r := range t.roll.unfinished {
		if r.stage == unfinished && !r.Passive && !t.lacks(r, ledgers).IsEmpty() {
			alone = append(alone, r)
		}
	}
	return !t.groupLacks(ledgers).IsEmpty(), alone
}

// Credit notes that some ledgers have been scanned for a recipient.
func (t *Tracker) Credit(r *Recipient, contracts uint32, ledgers span.Span) {
	if !r.Start.Earliest {
		ledgers.From = max(ledgers.From, r.Reach)
	}
	if gained := r.Cover(book.Spread(contracts, ledgers)); gained {
		t.changed = append(t.changed, r.Account)
		t.stale = unfinishedAreStale
	}
}

// CreditGroup notes that some ledgers have been scanned for every member of the group.
func (t *Tracker) CreditGroup(contracts uint32, ledgers span.Span) {
	ledgers.From = max(ledgers.From, t.roll.groupFrom)
	t.book.Group.Cover(book.Spread(contracts, ledgers))
	t.stale = max(t.stale, groupIsStale)
}

// Resubmit says that a page is no longer in hand, so that what it has not covered is wanted again.
func (t *Tracker) Resubmit() { t.wantsChanged = true }

// moveGoal goes by the coverage too, since another writer may have covered ledgers far past the tip that this one knows.
func (t *Tracker) moveGoal() {
	newest := max(t.tip, t.Standing.Top)
	hasFallenBehind := t.Standing.oldestToSync != 0 && t.Standing.oldestToSync+recent <= newest
	if t.hasKnownTip && (t.goal == 0 || hasFallenBehind || t.goal > newest) {
		t.goal = newest
	}
}

// Progress returns the covered share of all that is wanted.
func (t *Tracker) Progress() float64 {
	s := &t.Standing
	size := s.size(max(t.tip, s.Top))
	switch {
	case s.hasUnsettled && size <= recent*max(s.begun, 1): // while a start is unknown, so is the size of the job
		return 0
	case size > 0:
		return max(1-s.lacked/size, 0)
	case t.tip == 0:
		return 0
	}
	return 1
}

func (t *Tracker) knowsStarts() bool {
	return t.starts.opened && !t.Standing.hasUnsettled && t.starts.knowsContracts()
}

// IsSyncing does not become true again for each new ledger, nor stay so if the next always closes before its page comes.
func (t *Tracker) IsSyncing() bool {
	lacksGoal := t.Standing.oldestToSync != 0 && t.Standing.oldestToSync <= t.goal
	return !t.knowsStarts() || t.goal == 0 || lacksGoal
}

// HasTriedSince reports whether no ledger from one on is still to be read, but for the very newest.
func (t *Tracker) HasTriedSince(first uint32) bool {
	untried := t.Standing.wanted.Minus(t.gaps.orRetrying)
	return t.knowsStarts() && t.goal != 0 && untried.Between(first, t.goal).IsEmpty()
}

// GroupFrom returns the first ledger that any member of the group follows from.
func (t *Tracker) GroupFrom() uint32 { return t.roll.groupFrom }

// HasTip reports whether the sources have had their time to answer, and one has said where the chain ends.
func (t *Tracker) HasTip() bool { return t.hasKnownTip && t.starts.opened }

// HasTriedAll reports whether every wanted ledger up to one is covered, or is a gap just now.
func (t *Tracker) HasTriedAll(last uint32) bool {
	hasUntried := t.Standing.oldestToAwait != 0 && t.Standing.oldestToAwait <= last
	isSearching := len(t.starts.asks.dated)+len(t.starts.datedContracts) > 0
	return t.knowsStarts() && !isSearching && !hasUntried
}

// StartError returns why a start cannot be known or cannot be meant, or nil.
func (t *Tracker) StartError() *fault.Error {
	if last := t.Standing.LastStart; t.hasKnownTip && t.view.HasNode && last > t.tip+chain.Day {
		return fault.New(fault.InvalidArgument, "a key's history starts at ledger "+text.Int(last)+", which is over a day after the latest, "+
			text.Int(t.tip)+", so nothing is scanned for it. Give it an earlier ledger, or a date such as 2026-03-31")
	}
	return t.starts.earliest.Err
}

// MayHaveClosed reports whether a ledger is not far past a proved tip. It allows for the time since that moved, as of a sleep.
func (t *Tracker) MayHaveClosed(ledger uint32, wall int64) bool {
	if !t.hasKnownTip || !t.view.HasNode || !t.view.tipIsProved() {
		return true
	}
	return ledger <= t.tip+chain.TenMinutes+mostClosedIn(wall-t.tipAt)
}
