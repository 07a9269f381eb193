package plan

import (
	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

var allLedgers = span.Span{From: 1, To: eventid.MaxLedger}

// holdings says which ledgers each member has: what it claims, less the files that it has failed to give.
type holdings struct {
	roster   health.Roster
	examiner *health.Examiner
	// unreadable are the files that are no longer asked for, until the gaps are tried again.
	unreadable []*harm
}

// harm is a file that a member claims, and that was absent or damaged.
type harm struct {
	member  *health.Member
	ledgers span.Span
	why     fault.Error
}

func newHarm(m *health.Member, ledgers span.Span, why fault.Error) *harm {
	why.MissingFrom = ledgers.From
	why.MissingTo = ledgers.To
	why.Message = "cannot read " + ledgers.String() + " from " + why.Message
	return &harm{member: m, ledgers: ledgers, why: why}
}

func (h *holdings) unreadableAt(ledger uint32) *harm {
	for _, bad := range h.unreadable {
		if bad.ledgers.Has(ledger) {
			return bad
		}
	}
	return nil
}

// hold says how surely a member has a ledger for all of some contracts, and the span around that of which the same is true.
// A member that is not readable is taken at its last word.
func (h *holdings) hold(m *health.Member, ledger uint32, contracts source.Contracts, horizon source.Horizon) (source.Hold, span.Span) {
	if !m.Facts().Described || m.Facts().Lacks&contracts != 0 {
		return source.Lacked, allLedgers
	}
	hold, around := m.Holds(ledger, horizon)
	for _, bad := range h.unreadable {
		if bad.member == m {
			hold, around = exclude(hold, around, ledger, bad.ledgers)
		}
	}
	if m.Traits().Live && !m.Readable() {
		return exclude(hold, around, ledger, h.surelyDropped(m))
	}
	return hold, around
}

// exclude corrects what hold returns for some ledgers that the member lacks after all.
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

// surelyDropped returns what a node that cannot be asked will have dropped:
// all before its last window, and whatever has left another window that is about as long.
func (h *holdings) surelyDropped(m *health.Member) span.Span {
	dropped := span.Span{From: 1, To: m.Facts().Oldest.Ledger - 1}
	for _, other := range h.roster {
		if other.Traits().Live && other.Readable() && windowLength(m) <= windowLength(other)+chain.TenMinutes {
			dropped.To = max(dropped.To, other.Facts().Oldest.Ledger-1)
		}
	}
	return dropped
}

func windowLength(m *health.Member) uint32 { return m.Facts().Latest.Ledger - m.Facts().Oldest.Ledger }

// claims reports whether a member says that it has a ledger, or will have it in a moment.
func (h *holdings) claims(m *health.Member, ledger uint32, contracts source.Contracts) bool {
	hold, _ := h.hold(m, ledger, contracts, h.examiner.Horizon())
	return hold <= source.Slipping || hold == source.Unclosed
}

// mightHave reports whether a member that is down or behind could turn out to have a ledger which it does not claim.
func (h *holdings) mightHave(m *health.Member, ledger uint32, contracts source.Contracts) bool {
	facts := m.Facts()
	return !m.Current() && facts.Lacks&contracts == 0 && (!facts.Described || ledger > facts.Latest.Ledger)
}

// unheldAround returns the ledgers around one that no member surely holds.
func (h *holdings) unheldAround(ledger uint32, contracts source.Contracts) span.Span {
	horizon := source.Horizon{Tip: h.examiner.Horizon().Tip}
	unheld := allLedgers
	for _, m := range h.roster {
		for _, order := range [...]span.Order{span.OldestFirst, span.NewestFirst} {
			rest := order.Rest(unheld, span.Span{From: ledger, To: ledger})
			for !rest.Empty() {
				hold, around := h.hold(m, order.First(rest), contracts, horizon)
				if hold <= source.Slipping {
					unheld = order.Take(unheld, unheld.Len()-rest.Len())
					break
				}
				rest = order.Rest(rest, around)
			}
		}
	}
	return unheld
}

// held returns those of some ledgers that a readable member surely holds.
func (h *holdings) held(ledgers span.Span) span.Set {
	horizon := source.Horizon{Tip: h.examiner.Horizon().Tip}
	var held span.Set
	for _, m := range h.roster {
		var own span.Set
		for rest := ledgers; m.Readable() && !rest.Empty(); {
			hold, around := h.hold(m, rest.From, 0, horizon)
			around = around.Within(rest)
			if hold <= source.Slipping {
				own = own.With(around)
			}
			rest.From = around.To + 1
		}
		held = held.Plus(own)
	}
	return held
}
