package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// chooser says which source is best for a ledger, or why none has it.
type chooser struct {
	roster     *health.Roster
	unreadable []*unreadable
	urgentFrom uint32
}

func (c *chooser) isUrgent(ledger uint32) bool { return c.urgentFrom != 0 && ledger >= c.urgentFrom }

// unreadable is ledgers that a source claims, and has failed to give.
type unreadable struct {
	member  *health.Member
	ledgers span.Span
	err     fault.Error
}

func newUnreadable(m *health.Member, ledgers span.Span, err fault.Error) *unreadable {
	err.MissingFrom, err.MissingTo, err.Message = ledgers.From, ledgers.To, "cannot read "+ledgers.String()+" from "+err.Message
	return &unreadable{m, ledgers, err}
}

// hold is a member's own claim to a ledger, less what is known against it.
func (c *chooser) hold(m *health.Member, ledger uint32, horizon source.Horizon) (source.Hold, span.Span) {
	if !m.Usable() {
		return source.Lacked, span.Span{From: 1, To: eventid.MaxLedger}
	}
	hold, around := m.Holds(ledger, horizon)
	for _, bad := range c.unreadable {
		if bad.member == m {
			hold, around = exclude(hold, around, ledger, bad.ledgers)
		}
	}
	if m.Traits().Live && m.Endpoint.Down() {
		return exclude(hold, around, ledger, c.surelyDropped(m))
	}
	return hold, around
}

func exclude(hold source.Hold, around span.Span, ledger uint32, lacked span.Span) (source.Hold, span.Span) {
	before, after := around.Around(lacked)
	switch {
	case lacked.Empty():
		return hold, around
	case lacked.Has(ledger):
		return source.Lacked, lacked
	case before.Has(ledger):
		return hold, before
	}
	return hold, after
}

// surelyDropped returns what a live member that is down will have dropped: all before its
// window, and whatever has left another window that is about as long.
func (c *chooser) surelyDropped(m *health.Member) span.Span {
	length := func(m *health.Member) uint32 { return m.Facts().Latest.Ledger - m.Facts().Oldest.Ledger }
	dropped := span.Span{From: 1}
	for _, other := range c.roster.Members {
		if other.Traits().Live && other.Usable() && length(m) <= length(other)+chain.FarBehind {
			dropped.To = max(dropped.To, other.Facts().Oldest.Ledger-1)
		}
	}
	return dropped
}

// merit compares the members that have a ledger, field by field. Lower is better.
type merit [5]int64

func meritOf(m *health.Member, hold source.Hold, effort *health.Effort, urgent bool) merit {
	// One failure is no reason to turn to a dearer source. Several are. A source that
	// is down gets another chance when its bench is over, with a task that has lost no time yet.
	var standing, lagging int64
	benched, cost := m.Endpoint.Benched(), int64(m.Traits().Cost)
	turn := int64(effort.StrikesAt(m) / health.Strikes)
	if urgent && m.Traits().Live { // a few ledgers come sooner than the file that holds them
		cost = -1
	}
	switch {
	case hold == source.JustDropped:
		standing = 3
	case hold == source.Unclosed: // it may have caught up while the others were failing
		standing, turn = 2, turn+1
	case m.Endpoint.Down() && (benched > 0 || effort.Failures > 0) || effort.StrikesAt(m) >= health.Strikes:
		standing = 2
	case hold == source.Slipping:
		standing = 1
	case hold == source.Lagging:
		lagging = 1
	}
	if standing == 2 { // take turns
		return merit{standing, turn, benched, cost}
	}
	return merit{standing, cost, min(benched, 1), lagging, benched}
}

// choose returns the best member for a ledger, or nil, and whether another has it too.
func (c *chooser) choose(ledger uint32, effort *health.Effort) (best *health.Member, standby bool) {
	best, standby, _ = c.chooseAround(ledger, effort, c.roster.Horizon())
	return best, standby
}

// chooseAround also returns the span around the ledger for which the choice is sure to be the same.
func (c *chooser) chooseAround(ledger uint32, effort *health.Effort, horizon source.Horizon) (best *health.Member, standby bool, same span.Span) {
	var bestMerit merit
	holders := 0
	same = span.Span{From: 1, To: eventid.MaxLedger}
	for _, m := range c.roster.Members {
		hold, around := c.hold(m, ledger, horizon)
		if same = same.Within(around); hold == source.Lacked || hold == source.JustDropped && effort.Misses >= health.MaxMisses {
			continue
		}
		if hold <= source.Slipping {
			holders++
		}
		if merit := meritOf(m, hold, effort, c.isUrgent(ledger)); best == nil || slices.Compare(merit[:], bestMerit[:]) < 0 {
			best, bestMerit = m, merit
		}
	}
	return best, holders > 1, same
}

// share returns the first ledgers of a piece, up to where another member would be chosen.
func (c *chooser) share(m *health.Member, piece span.Span, order span.Order, effort *health.Effort) span.Span {
	horizon := c.roster.Horizon()
	for rest := piece; !rest.Empty(); {
		best, _, same := c.chooseAround(order.First(rest), effort, horizon)
		if best != m {
			return order.Take(piece, piece.Len()-rest.Len())
		}
		rest = order.Rest(rest, same)
	}
	return piece
}

// firstUnclaimed returns the first of some ledgers that no member says it has, or zero.
func (c *chooser) firstUnclaimed(ledgers span.Span) uint32 {
	horizon := source.Horizon{Tip: c.roster.Horizon().Tip}
	for rest := ledgers; !rest.Empty(); {
		best, _, same := c.chooseAround(rest.From, &health.Effort{}, horizon)
		if latest := c.roster.Extent().To; best == nil {
			return max(ledgers.From, min(rest.From, latest+1))
		}
		rest.From = same.To + 1
	}
	return 0
}

// gapAround returns the ledgers around one that no member holds.
func (c *chooser) gapAround(ledger uint32) span.Span {
	horizon := source.Horizon{Tip: c.roster.Horizon().Tip}
	gap := span.Span{From: 1, To: eventid.MaxLedger}
	for _, m := range c.roster.Members {
		for _, order := range [...]span.Order{span.OldestFirst, span.NewestFirst} {
			for rest := order.Rest(gap, span.Span{From: ledger, To: ledger}); !rest.Empty(); {
				hold, around := c.hold(m, order.First(rest), horizon)
				if hold <= source.Slipping {
					gap = order.Take(gap, gap.Len()-rest.Len())
					break
				}
				rest = order.Rest(rest, around)
			}
		}
	}
	return gap
}

// explain says why a ledger cannot be had, and which of the wanted ones around it cannot either.
func (c *chooser) explain(ledger uint32, wanted span.Span) *fault.Error {
	gap, extent := c.gapAround(ledger), c.roster.Extent()
	missing := gap.Within(wanted)
	for _, bad := range c.unreadable {
		if bad.ledgers.Has(ledger) {
			err, lost := bad.err, missing.Within(bad.ledgers)
			err.MissingFrom, err.MissingTo = lost.From, lost.To
			return &err
		}
	}
	err := &fault.Error{Code: fault.MissingLedgers, MissingFrom: missing.From, MissingTo: missing.To, EarliestLedger: extent.From}
	retaining := c.roster.Best(func(m *health.Member) bool { return m.Traits().Live && m.Facts().Oldest.Ledger == gap.To+1 })
	switch {
	case retaining != nil:
		err.Code, err.Remedy, err.Source, err.OldestLedger = fault.NotRetained, fault.AddHistory, retaining.Label, gap.To+1
		err.Message = retaining.Label + " no longer retains " + missing.String() + ": its oldest is " + text.Int(err.OldestLedger)
	case ledger > extent.To:
		return c.roster.NotYet(missing)
	case ledger < extent.From:
		err.Remedy, err.Message = fault.AddHistory, "no source has "+missing.String()
	default:
		err.Message = "no source has " + missing.String() + ". Add one that does, or scan another range"
		return err
	}
	if extent.From != err.OldestLedger {
		err.Message += ". The first ledger that any source has is " + text.Int(extent.From)
	}
	return err
}

// blame is the roster's Blame for a ledger. A file that is damaged is the better explanation, even if another source has refused.
func (c *chooser) blame(ledger uint32, lack *fault.Error) *fault.Error {
	err := c.roster.Blame(lack, func(m *health.Member) bool {
		hold, _ := m.Holds(ledger, c.roster.Horizon())
		return hold != source.Lacked
	})
	if err != nil && slices.ContainsFunc(c.unreadable, func(bad *unreadable) bool { return bad.ledgers.Has(ledger) }) {
		return lack
	}
	return err
}
