package plan

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Gap is wanted ledgers that no source offers. The planner goes on wanting them, and the sink decides whether to give up.
type Gap struct {
	Ledgers   span.Span
	Contracts source.Contracts
	Cause     GapCause
	// RetainedFrom is the oldest ledger of a node that has dropped these, and is zero if no node's window begins after them.
	RetainedFrom uint32
	// Outage is that of the sources which might have the ledgers. It is set only if they are Unreachable.
	Outage health.Outage
}

// GapCause is why no source offers some ledgers.
type GapCause uint8

const (
	// Unconfirmed means that a source has yet to say whether it has them. One reply is not enough to show a gap.
	Unconfirmed GapCause = iota
	// Unreachable means that only a source which is down might have them.
	Unreachable
	// Unreadable means that their file is absent or damaged.
	Unreadable
	// Unclosed means that they are newer than any source's latest ledger.
	Unclosed
	// Unclaimed means that every source has said that it lacks them.
	Unclaimed
)

// gaps judges the ledgers that no member claims. It has the members asked again before it calls those a gap, and now and then after that.
type gaps struct {
	*holdings
	asker *health.Asker
	clock *clock.Clock

	// noticed are the ledgers that have been seen to be lacking, and confirmed those that still were when the members were asked again.
	noticed, confirmed span.Set
	// askedAfter counts the asker's requests up to the latest asking.
	askedAfter int
	// patience is the time between a first asking and a last. lastAskingAt is when that is due, or zero if none is.
	patience, lastAskingAt int64
	// retryAt is when the gaps are next tried, and pause the time before that.
	retryAt, pause int64
}

// around returns the gap that has a ledger, as far as it lies within some wanted ones.
func (g *gaps) around(ledger uint32, wanted span.Span, contracts source.Contracts) Gap {
	unheld := g.unheldAround(ledger, contracts)
	gap := Gap{Ledgers: unheld.Within(wanted), Contracts: contracts}
	if g.retainerAfter(unheld.To) != nil {
		gap.RetainedFrom = unheld.To + 1
	}
	bad := g.unreadableAt(ledger)
	if bad != nil {
		gap.Ledgers = gap.Ledgers.Within(bad.ledgers)
		gap.RetainedFrom = 0
	}
	mightHave := func(m *health.Member) bool { return g.mightHave(m, ledger, contracts) }
	outage := g.roster.OutageOf(mightHave)

	switch {
	case g.roster.Find((*health.Member).Awaited) != nil, bad == nil && !g.confirm(gap.Ledgers):
		gap.Cause = Unconfirmed
	case bad != nil && (outage.Cause == nil || outage.Rejected): // a file that is damaged is the better explanation
		gap.Cause = Unreadable
	case outage.Cause != nil:
		gap.Cause = Unreachable
		gap.Outage = outage
	case ledger > g.roster.Extent().To:
		gap.Cause = Unclosed
	default:
		gap.Cause = Unclaimed
	}
	return gap
}

// retainerAfter returns a node whose window begins just after a ledger, or nil.
func (g *gaps) retainerAfter(ledger uint32) *health.Member {
	return g.roster.Find(func(m *health.Member) bool {
		return m.Traits().Live && m.Facts().Described && m.Facts().Oldest.Ledger == ledger+1
	})
}

// confirm reports whether the members have described themselves since some ledgers were first seen to be lacking. If not, it asks them to.
// A gap at the edge of a window grows with every ledger, so it is enough that a part of it is confirmed.
func (g *gaps) confirm(ledgers span.Span) bool {
	if overlaps(g.confirmed, ledgers) {
		return true
	}
	if !overlaps(g.noticed, ledgers) {
		// They wait for an asking that is under way. A slow node's window can leave new gaps faster than it answers.
		isUnderWay := g.noticed.Len() > g.confirmed.Len() && g.asker.Sent > g.askedAfter
		if isUnderWay && !g.finishAsking() {
			return false
		}
		g.noticed = g.noticed.With(ledgers)
		g.askedAfter = g.asker.Sent
		if g.patience > 0 {
			g.lastAskingAt = g.clock.Now() + g.patience
			g.clock.Await(g.lastAskingAt)
		}
	}
	return g.finishAsking()
}

// finishAsking asks the members that have yet to answer. Once all have, it confirms the ledgers that were noticed, and reports so.
func (g *gaps) finishAsking() bool {
	allAnswered := true
	for _, m := range g.roster {
		// A lake whose end was never needed has no window to ask for.
		if m.Readable() && m.Facts().Windows > 0 && !m.DescribedAfter(g.askedAfter) {
			g.asker.AskWindow(m)
			allAnswered = false
		}
	}
	if !allAnswered || g.lastAskingAt != 0 {
		return false
	}
	g.confirmed = g.noticed
	return true
}

// askAgainIfDue begins the last asking, and reports whether it did.
func (g *gaps) askAgainIfDue() bool {
	if g.lastAskingAt == 0 || !g.clock.Await(g.lastAskingAt) {
		return false
	}
	g.lastAskingAt = 0
	g.askedAfter = g.asker.Sent
	return true
}

func overlaps(set span.Set, ledgers span.Span) bool { return set.Lacks(ledgers).Len() < ledgers.Len() }

// forget drops what is known of ledgers that are no longer wanted. Should they be wanted again, they get a try of their own.
func (g *gaps) forget(ledgers span.Set) {
	g.noticed = g.noticed.Minus(ledgers)
	g.confirmed = g.confirmed.Minus(ledgers)
}

// retry has every gap looked into afresh.
func (g *gaps) retry() {
	g.unreadable = nil
	g.noticed = nil
	g.confirmed = nil
}

// retryIfDue looks for the lacking ledgers again, at pauses that grow while any are lacking. It reports whether it did.
func (g *gaps) retryIfDue(anyLacking bool) bool {
	const firstPause, longestPause = 5000, 300_000
	// A file that is being tried again is no gap for that moment, so the pauses start over only after one has passed with none.
	if !anyLacking && g.clock.Now() >= g.retryAt {
		g.pause = firstPause
		g.retryAt = g.clock.Now() + firstPause
	}
	if !anyLacking || !g.clock.Await(g.retryAt) {
		return false
	}
	g.pause = min(2*g.pause, longestPause)
	g.retryAt = g.clock.Now() + g.pause
	g.unreadable = nil
	// Files may have been added. A node only ever loses old ledgers.
	for _, m := range g.roster {
		if m.Readable() && !m.Traits().Live {
			g.asker.AskWindow(m)
		}
	}
	return true
}

// explain returns the error for a gap.
func (g *gaps) explain(gap Gap) *fault.Error {
	missing := gap.Ledgers
	if bad := g.unreadableAt(missing.From); bad != nil && gap.Cause != Unreachable {
		err := bad.why
		err.MissingFrom = missing.From
		err.MissingTo = missing.To
		return &err
	}
	extent := g.roster.Extent()
	err := &fault.Error{Code: fault.MissingLedgers, MissingFrom: missing.From, MissingTo: missing.To, EarliestLedger: extent.From}
	retainer := g.retainerAfter(gap.RetainedFrom - 1)
	switch {
	case gap.Cause == Unreachable:
		return gap.Outage.Cause
	case retainer != nil:
		err.Code = fault.NotRetained
		err.Remedy = fault.AddHistory
		err.Source = retainer.Label
		err.OldestLedger = gap.RetainedFrom
		err.Message = retainer.Label + " no longer retains " + missing.String() + ": its oldest is " + text.Int(gap.RetainedFrom)
	case missing.From > extent.To:
		return NotYet(missing, extent.To)
	case missing.From < extent.From:
		err.Remedy = fault.AddHistory
		err.Message = "no source has " + missing.String()
	default:
		err.Message = "no source has " + missing.String() + ". Add one that does, or scan another range"
		return err
	}
	if extent.From != err.OldestLedger && extent.From != 0 {
		err.Message += ". The first ledger that any source has is " + text.Int(extent.From)
	}
	return err
}

// NotYet is the error for ledgers after the latest.
func NotYet(missing span.Span, latest uint32) *fault.Error {
	err := &fault.Error{Code: fault.MissingLedgers, MissingFrom: missing.From, MissingTo: missing.To}
	err.Message = "no source has " + missing.String() + " yet: the latest is " + text.Int(latest) + ". Scan up to that one, or follow the chain"
	if text.LooksLikeDate(missing.From) || text.LooksLikeDate(missing.To) {
		err.Remedy = fault.WriteDate
	}
	return err
}
