package dates

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// calendar finds the ledgers around a time. Ledgers close at an uneven pace, so an estimate only says
// where to look: a date becomes a ledger by way of a close time seen on its far side.
type calendar struct {
	roster *health.Roster
	asker  *health.Asker
	// known are close times from earlier runs and from probes. No probe is worth making among the held ledgers.
	known []event.Mark
	held  span.Set
	// farthest is the latest close time that has ended a bracket. A node's next window may come with no time.
	farthest event.Mark

	probes  []probe
	pending *health.Inquiry
	// These are set once a hint has named the first ledger of the other sources, and the one after their last.
	hintedStart, hintedEnd bool
}

// probe is an answered question: the first close time from a ledger on.
type probe struct {
	member   *health.Member
	searched span.Span
	found    bool
	// time is what was being looked for.
	time int64
}

// bracket is the nearest known close times at or before a time, and after it. Either may be zero.
type bracket struct{ below, above event.Mark }

// between returns the ledgers that may have closed on either side of the time, and the first that is known to be after it.
func (b bracket) between() span.Span { return span.Span{From: b.below.Ledger + 1, To: b.above.Ledger} }

func (b bracket) closed() bool { return b.below.Ledger != 0 && b.above.Ledger != 0 }

// times yields every close time that is known, in no order.
func (c *calendar) times(yield func(event.Mark) bool) {
	for _, mark := range c.known {
		if !yield(mark) {
			return
		}
	}
	if c.farthest.Ledger == 0 || yield(c.farthest) {
		c.roster.Times(yield)
	}
}

func (c *calendar) bracket(time int64) (b bracket) {
	for mark := range c.times {
		if mark.Time <= time && mark.Ledger > b.below.Ledger {
			b.below = mark
		} else if mark.Time > time && (b.above.Ledger == 0 || mark.Ledger < b.above.Ledger) {
			b.above = mark
		}
	}
	return b
}

// search narrows the bracket around a time as far as the sources allow. Until it is done, it asks them.
func (c *calendar) search(time int64) (b bracket, done bool) {
	if b = c.bracket(time); b.above.Ledger > c.farthest.Ledger {
		c.farthest = b.above
	}
	next := b.below.Ledger + 1
	// Where ledgers cost little or nothing, a few too many are cheaper than a probe.
	cheapest := c.holderOf(next, func(*health.Member) bool { return true })
	if b.closed() && (c.held.Covers(b.between()) || cheapest != nil && cheapest.Traits().TimeGrain == 0) {
		return b, true
	}
	m := c.proberFor(b)
	if m == nil {
		return b, true
	}
	if m.Facts().Latest.Ledger == 0 {
		return b, c.hintStart(m)
	}
	ledger := nextProbe(time, b, m.Facts().Latest.Ledger, m.Traits().TimeGrain, c.probesOf(m, time))
	if ledger != 0 {
		c.ask(m, ledger, time)
	}
	return b, ledger == 0
}

// proberFor returns the best source to probe inside a bracket, or nil.
func (c *calendar) proberFor(b bracket) *health.Member {
	holder := c.holderOf(b.below.Ledger+1, func(m *health.Member) bool { return m.Traits().TimeGrain > 0 })
	if b.below.Ledger == 0 || holder != nil && !holder.Endpoint.Down() {
		return holder
	}
	// A window may have slid past the bracket's start, and still hold the time.
	slid := func(m *health.Member) bool {
		oldest := m.Facts().Oldest.Ledger
		return m.Traits().Live && oldest > b.below.Ledger && (oldest < b.above.Ledger || b.above.Ledger == 0)
	}
	return cmp.Or(c.roster.Best(func(m *health.Member) bool { return slid(m) && !m.Endpoint.Down() }), holder, c.roster.Best(slid))
}

func (c *calendar) holderOf(ledger uint32, fits func(*health.Member) bool) *health.Member {
	return c.roster.Best(func(m *health.Member) bool {
		hold, _ := m.Holds(ledger, source.Horizon{})
		return fits(m) && hold <= source.JustDropped
	})
}

// probesOf lists the probes of a member and of its like.
func (c *calendar) probesOf(m *health.Member, time int64) (probes []probe) {
	for _, p := range c.probes {
		if p.member.Traits().Cost == m.Traits().Cost && p.time == time {
			probes = append(probes, p)
		}
	}
	return probes
}

// hintStart tells a source that could not find its own end where the others begin, since it most likely meets them.
func (c *calendar) hintStart(m *health.Member) (done bool) {
	return c.hint(m, c.roster.Extent().From, &c.hintedStart)
}

// hintEnd has such a source look just after the others, if it should say where the chain ends.
func (c *calendar) hintEnd() (done bool) {
	m := c.roster.UnlocatedTip()
	return m == nil || c.hint(m, c.roster.Extent().To+1, &c.hintedEnd)
}

func (c *calendar) hint(m *health.Member, ledger uint32, given *bool) (done bool) {
	if !*given && ledger != 0 {
		*given = true
		c.asker.Ask(m, source.Question{Topic: source.Window, Ledger: ledger})
	}
	return c.asker.Open(func(q *health.Inquiry) bool { return q.Member == m }) == nil
}

// ask probes a member, unless a probe is under way. One at another member that has gone down is withdrawn.
func (c *calendar) ask(m *health.Member, ledger uint32, time int64) {
	if q := c.pending; q != nil && (q.Member == m || q.Member.Usable() && !q.Member.Endpoint.Down()) {
		return
	}
	c.withdraw()
	c.pending = c.asker.Ask(m, source.Question{Topic: source.CloseTime, Ledger: ledger})
	c.pending.Answer = func(answer source.Outcome) {
		c.pending, c.known = nil, append(c.known, answer.Times...)
		c.probes = append(c.probes, probe{m, span.Span{From: ledger, To: answer.Searched}, len(answer.Times) > 0, time})
	}
}

func (c *calendar) withdraw() {
	if c.pending != nil {
		c.asker.Withdraw(c.pending)
		c.pending = nil
	}
}

// learn probes a member once for a purpose, which is a number that no time can be. It reports whether that has been done.
func (c *calendar) learn(m *health.Member, ledger uint32, purpose int64) (done bool) {
	if done = len(c.probesOf(m, purpose)) > 0; !done {
		c.ask(m, ledger, purpose)
	}
	return done
}
