package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// chooser says which readable member is best for a ledger.
type chooser struct {
	*holdings
	clock *clock.Clock
}

// choice is the best member for a ledger.
type choice struct {
	// member is nil if no readable one is worth asking.
	member *health.Member
	// hasStandby means that another member surely has the ledger too.
	hasStandby bool
	// same is the span around the ledger for which the choice is sure to be the same.
	same span.Span
}

func (c *chooser) choose(t *task, ledger uint32, horizon source.Horizon) choice {
	best := choice{same: allLedgers}
	var bestMerit merit
	holders := 0
	for _, m := range c.roster {
		if !m.Readable() {
			continue
		}
		hold, around := c.hold(m, ledger, horizon)
		best.same = best.same.Within(around)
		if hold == source.Lacked || hold == source.JustDropped && t.Misses >= health.MaxMisses {
			continue
		}
		if hold <= source.Slipping {
			holders++
		}
		if merit := c.meritOf(m, hold, t); best.member == nil || slices.Compare(merit[:], bestMerit[:]) < 0 {
			best.member = m
			bestMerit = merit
		}
	}
	best.hasStandby = holders > 1
	return best
}

// share returns the first ledgers of a piece, up to where another member would be chosen.
func (c *chooser) share(t *task, m *health.Member, piece span.Span, order span.Order) span.Span {
	horizon := c.examiner.Horizon()
	for rest := piece; !rest.Empty(); {
		next := c.choose(t, order.First(rest), horizon)
		if next.member != m {
			return order.Take(piece, piece.Len()-rest.Len())
		}
		rest = order.Rest(rest, next.same)
	}
	return piece
}

// merit compares the members that have a ledger, field by field. Lower is better.
type merit [5]int64

// The first field of a merit is how likely the member is to give the ledger.
const (
	likely = iota
	mayDropIt
	doubtful
	hasDroppedIt
)

func (c *chooser) meritOf(m *health.Member, hold source.Hold, t *task) merit {
	benched := max(m.BenchedUntil()-c.clock.Now(), 0)
	cost := int64(m.Traits().Cost)
	if t.priority == Urgent && m.Traits().Live {
		cost = -1 // a few ledgers come sooner than the file that holds them
	}
	// One failure is no reason to turn to a dearer member, but several are. Doubtful members then take turns.
	turn := int64(t.StrikesAt(m) / health.Strikes)
	switch {
	case hold == source.JustDropped:
		return merit{hasDroppedIt, cost, min(benched, 1), 0, benched}
	case hold == source.Unclosed: // it may have caught up while the others were failing
		return merit{doubtful, turn + 1, benched, cost}
	case turn > 0:
		return merit{doubtful, turn, benched, cost}
	case hold == source.Slipping:
		return merit{mayDropIt, cost, min(benched, 1), 0, benched}
	case hold == source.Lagging:
		return merit{likely, cost, min(benched, 1), 1, benched}
	}
	return merit{likely, cost, min(benched, 1), 0, benched}
}
