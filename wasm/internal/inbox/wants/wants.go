// Package wants works out which ledgers an inbox lacks, from its recipients' starts and coverage, the tip and the gaps.
package wants

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
)

// recent is how many of the newest ledgers go before all else: about a minute's.
const recent = 12

// Chain is what the sources say of the chain just now. sources.Status explains most of its fields.
type Chain struct {
	Tip, Reached uint32
	LastTime     event.Mark
	Revision     int
	// HasNode means that a source will come to have the ledgers past its tip.
	HasNode bool
	// Wall is the Unix time in milliseconds.
	Wall int64
}

// tipIsProved reports whether a page has borne out the tip, which is otherwise only a claim.
func (c *Chain) tipIsProved() bool { return c.Reached != 0 && c.Reached+chain.Skew >= c.Tip }

// Tracker keeps each recipient's Reach and Gaps, and the Standing of them all.
type Tracker struct {
	// Standing is as of the last Survey.
	Standing Standing

	recipients []*Recipient
	starts     starts
	view       Chain
	// tip is the ledger up to which coverage is wanted, or zero. It last moved at tipAt, a Unix time in milliseconds.
	tip   uint32
	tipAt int64
	// hasKnownTip is set once a source that can say where the chain ends has done so. Until then, the tip may be that of some packs.
	hasKnownTip bool
	// gaps are the ledgers that no source has just now. lost also has those that are being tried again.
	gaps, lost span.Set
	// goal is the tip when a recipient was last added, or more than the recent ledgers were last lacked.
	goal uint32

	// stale means that something which Standing rests on has changed.
	stale   bool
	changed []*book.Account
}

// Standing is where the recipients stand, taken together.
type Standing struct {
	// Gap is the first that any recipient has.
	Gap span.Span
	// Top is the newest ledger covered, and LastStart the latest of the recipients' starts.
	Top, LastStart uint32
	// Progress is the covered share of all that is wanted.
	Progress float64

	wanted span.Set
	// pending is the oldest ledger that is lacked and is no gap, and untried the oldest that is not known to be one just now. Zero is none.
	pending, untried uint32
	// unsettled means that a start has yet to be turned into a ledger.
	unsettled bool
}

// New returns a tracker with no recipient.
func New(finder Dates) *Tracker { return &Tracker{starts: starts{dates: finder}} }

// Add takes in a new recipient. It is dropped once its account is removed.
func (t *Tracker) Add(r *Recipient) { t.recipients = append(t.recipients, r) }

// Restart says that recipients have been given starts, so that the inbox is syncing until those are covered.
func (t *Tracker) Restart() {
	t.goal = 0
	t.Recheck()
}

// Review says that some recipient's coverage or start may have changed.
func (t *Tracker) Review() { t.stale = true }

// Recheck has the dates that no source reached tried again.
func (t *Tracker) Recheck() {
	for _, r := range t.recipients {
		if r.dateState() == estimated {
			r.guess.state = rechecking
		}
	}
	t.stale = true
}

// TakeChanged returns the accounts whose gaps or reach have changed in a way that is worth showing.
func (t *Tracker) TakeChanged() []*book.Account {
	changed := t.changed
	t.changed = nil
	return changed
}

// Step takes in the chain, and moves the starts on. It reports whether the wanted ledgers may have changed.
func (t *Tracker) Step(view Chain) (changed bool) {
	if view.Revision != t.view.Revision {
		t.Recheck()
	}
	t.view = view
	// A survey raises questions about starts, and their answers call for another.
	for {
		if moved := t.starts.step(&t.view); moved {
			t.stale = true
		}
		t.takeTip()
		if !t.stale {
			return changed
		}
		t.Survey()
		changed = true
	}
}

func (t *Tracker) takeTip() {
	if !t.hasKnownTip && t.starts.dates.TipKnown() {
		t.hasKnownTip = true
		t.stale = true
	}
	if t.view.Tip != t.tip && (t.hasKnownTip || t.starts.opened) {
		t.tip = t.view.Tip
		t.tipAt = t.view.Wall
		t.stale = true
	}
}

// TakeGaps reports whether the gaps have changed. An inbox gives up no ledger, but it does not wait for one before it says that it is incomplete.
func (t *Tracker) TakeGaps(found []plan.Gap) (changed bool) {
	var gaps span.Set
	for _, gap := range found {
		if gap.Cause != plan.Unconfirmed {
			gaps = gaps.With(gap.Ledgers)
			t.starts.slidTo = max(t.starts.slidTo, gap.RetainedFrom)
		}
	}
	if slices.Equal(gaps, t.gaps) {
		return false
	}
	t.gaps = gaps
	t.lost = t.lost.Plus(gaps)
	t.stale = true
	return true
}

// Tip returns the ledger up to which coverage is wanted, or zero.
func (t *Tracker) Tip() uint32 { return t.tip }

func (t *Tracker) recentLedgers() span.Span {
	if t.tip == 0 {
		return span.Span{}
	}
	return span.Span{From: max(t.tip, recent) - recent + 1, To: t.tip}
}

// Wanted returns the ledgers to fetch. The urgent ones go before all else.
func (t *Tracker) Wanted() (urgent, history span.Set) {
	wanted := t.Standing.wanted
	if t.AwaitsProvedTip() {
		unproved := span.Span{From: t.view.Reached + 1, To: t.tip}
		wanted = wanted.With(unproved.Within(t.recentLedgers()))
	}
	urgent = wanted.Within(span.Set{}.With(t.recentLedgers()))
	// History waits for the cheaper sources to answer.
	if !t.starts.opened {
		return urgent, nil
	}
	return urgent, wanted.Minus(urgent)
}

// AwaitsProvedTip reports whether a recipient starts 'now', and that has yet to be placed.
func (t *Tracker) AwaitsProvedTip() bool { return len(t.starts.asks.present) > 0 }

// Survey works out the standing, with each recipient's reach and gaps, if anything has changed.
func (t *Tracker) Survey() {
	if !t.stale {
		return
	}
	t.recipients = slices.DeleteFunc(t.recipients, func(r *Recipient) bool { return r.Removed })
	t.starts.asks = asks{}
	var sum survey
	for _, r := range t.recipients {
		t.surveyOne(r, &sum)
	}
	// A node will come to have the ledgers past its tip, so they are no gap.
	if t.view.HasNode || t.tip == 0 {
		sum.wanted = sum.wanted.Within(span.Set{}.With(span.Span{From: 1, To: t.tip}))
	}
	switch {
	case sum.unsettled && sum.all <= recent*float64(len(t.recipients)): // while a start is unknown, so is the size of the job
	case sum.all > 0:
		sum.Progress = sum.covered / sum.all
	case t.tip != 0:
		sum.Progress = 1
	}
	t.lost = t.lost.Within(sum.wanted)
	t.Standing = sum.Standing
	t.stale = false
	t.moveGoal()
}

// survey is a standing in the making. It counts each recipient's ledgers: those that are covered, and all.
type survey struct {
	Standing
	covered, all float64
}

func (t *Tracker) surveyOne(r *Recipient, sum *survey) {
	before := r.Coverage
	t.starts.ask(r)
	r.Reach = t.starts.reachOf(r, t.recentLedgers().From)
	if r.Start.Earliest && t.starts.knowsLastingHistory() {
		r.EarliestKnown = true
	}
	newest := r.Covered.Extent().To
	whole := span.Span{From: r.Reach, To: max(t.tip, newest)}
	lacks := r.Lacks(whole)
	t.weigh(r, lacks, &sum.Standing)

	sum.unsettled = sum.unsettled || !t.starts.isSettled(r)
	sum.Top = max(sum.Top, newest)
	sum.LastStart = max(sum.LastStart, r.Reach)
	if r.Reach != 0 {
		sum.covered += float64(whole.Len() - lacks.Len())
		sum.all += float64(whole.Len())
	}
	hasNewReach := r.Reach != before.Reach && len(r.Covered) == 0
	if !slices.Equal(r.Gaps, before.Gaps) || hasNewReach || r.EarliestKnown != before.EarliestKnown {
		r.Unsaved = r.Unsaved || !r.Passive
		t.changed = append(t.changed, r.Account)
	}
}

// weigh adds what a recipient lacks to a standing. Only the writer that fetches for it knows whether a recorded gap still is one.
func (t *Tracker) weigh(r *Recipient, lacks span.Set, sum *Standing) {
	r.Gaps = lacks.Within(r.Gaps)
	if len(lacks) == 0 {
		return
	}
	pending := lacks.Minus(r.Gaps)
	untried := pending
	if !r.Passive {
		pending = lacks.Minus(t.lost)
		untried = lacks.Minus(t.gaps)
		r.Gaps = r.Gaps.Plus(lacks.Within(t.lost))
		sum.wanted = sum.wanted.Plus(lacks)
	}
	sum.pending = book.Lowest(sum.pending, pending.Extent().From)
	sum.untried = book.Lowest(sum.untried, untried.Extent().From)
	if len(r.Gaps) > 0 && sum.Gap.Empty() {
		sum.Gap = r.Gaps[0]
	}
}

// moveGoal goes by the coverage too, since another writer may have covered ledgers far past the tip that this one knows.
func (t *Tracker) moveGoal() {
	newest := max(t.tip, t.Standing.Top)
	hasFallenBehind := t.Standing.pending != 0 && t.Standing.pending+recent <= newest
	if t.hasKnownTip && (t.goal == 0 || hasFallenBehind || t.goal > newest) {
		t.goal = newest
	}
}

// IsSyncing does not become true again for each new ledger, nor stay so if the next always closes before its page comes.
func (t *Tracker) IsSyncing() bool {
	lacksGoal := t.Standing.pending != 0 && t.Standing.pending <= t.goal
	return !t.starts.opened || t.goal == 0 || t.Standing.unsettled || lacksGoal
}

// HasTip reports whether the sources have had their time to answer, and one has said where the chain ends.
func (t *Tracker) HasTip() bool { return t.hasKnownTip && t.starts.opened }

// HasTriedAll reports whether every wanted ledger up to one is covered, or is a gap just now.
func (t *Tracker) HasTriedAll(last uint32) bool {
	hasUntried := t.Standing.untried != 0 && t.Standing.untried <= last
	return !t.Standing.unsettled && len(t.starts.asks.dated) == 0 && !hasUntried
}

// UnknownStart returns why the earliest ledger cannot be known, or nil.
func (t *Tracker) UnknownStart() *fault.Error { return t.starts.earliest.Err }

// MayHaveClosed reports whether a ledger is not far past a proved tip. It allows for the time since that moved, as of a sleep.
func (t *Tracker) MayHaveClosed(ledger uint32, wall int64) bool {
	if !t.hasKnownTip || !t.view.HasNode || !t.view.tipIsProved() {
		return true
	}
	return ledger <= t.tip+chain.TenMinutes+mostClosedIn(wall-t.tipAt)
}
