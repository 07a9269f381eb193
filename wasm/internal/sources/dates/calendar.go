package dates

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// calendar finds the ledgers around a time. Ledgers close at an uneven pace, so an estimate only says
// where to look: a date becomes a ledger by way of a close time seen on its far side.
type calendar struct {
	roster health.Roster
	asker  *health.Asker
	// known are close times from earlier runs and from probes. No probe is worth making among the held ledgers.
	known []event.Mark
	held  span.Set
	// farthest is the latest close time that has ended a bracket. A node's next window may come with no time.
	farthest event.Mark

	// probes have been answered. pending is the one that has not, and its inquiry is nil if there is none.
	probes  []probe
	pending pendingProbe
	// The windows that are asked for once: a node's, to bear out its tip, and a lake's, with a hint of where to look.
	secondOpinion, startHint, endHint *health.Inquiry
}

// probe is an answered question: the first close time from a ledger on.
type probe struct {
	member   *health.Member
	searched span.Span
	found    bool
	purpose  purpose
}

type pendingProbe struct {
	inquiry *health.Inquiry
	purpose purpose
}

// purpose is the Unix time that a probe looks for, or one of the negative numbers below.
type purpose int64

const (
	forOldest purpose = -1 - iota
	forEarliest
	forStart
	forEnd
)

// bracket is the nearest known close times at or before a time, and after it. Either may be zero.
type bracket struct{ below, above event.Mark }

// between returns the ledgers that may have closed on either side of the time, and the first that is known to be after it.
func (b bracket) between() span.Span { return span.Span{From: b.below.Ledger + 1, To: b.above.Ledger} }

func (b bracket) closed() bool { return b.below.Ledger != 0 && b.above.Ledger != 0 }

// narrow takes in a close time that is below or above what is looked for.
func (b *bracket) narrow(mark event.Mark, isBelow bool) {
	switch {
	case mark.Time == 0:
	case isBelow && mark.Ledger > b.below.Ledger:
		b.below = mark
	case !isBelow && (b.above.Ledger == 0 || mark.Ledger < b.above.Ledger):
		b.above = mark
	}
}

// times yields the close times of ledgers that a source has shown, in no order.
func (c *calendar) times(yield func(event.Mark) bool) {
	for _, mark := range c.known {
		if !yield(mark) {
			return
		}
	}
	c.roster.Times(yield)
}

// bracket returns the nearest known close times around a time.
//
// A tip that only one reply has named may be too high. It can end a bracket, which then takes in too many ledgers, but it cannot begin one.
func (c *calendar) bracket(time int64) bracket {
	c.takeAnswer()
	var b bracket
	for mark := range c.times {
		b.narrow(mark, mark.Time <= time)
	}
	// A tip that was false is forgotten once the node has named a lower one.
	if c.farthest.Time > time && c.farthest.Ledger <= c.roster.Extent().To+chain.Skew {
		b.narrow(c.farthest, false)
	}
	for _, m := range c.roster {
		if !m.Readable() {
			continue
		}
		b.narrow(m.Vouched(), m.Vouched().Time <= time)
		if tip := m.Facts().Latest; tip.Time > time {
			b.narrow(tip, false)
		}
	}
	return b
}

// search narrows the bracket around a time as far as the sources allow. Until it is done, it asks them.
func (c *calendar) search(time int64) (b bracket, done bool) {
	b = c.bracket(time)
	if b.above.Ledger > c.farthest.Ledger {
		c.farthest = b.above
	}
	if tip := c.unvouchedTip(); tip != nil && tip.Facts().Latest.Time <= time && !c.askOnce(&c.secondOpinion, tip, 0) {
		return b, false
	}
	if !c.probeInside(b, time) {
		return b, false
	}
	tip := c.unvouchedTip()
	return b, tip == nil || tip.Facts().Latest != b.above || c.askOnce(&c.secondOpinion, tip, 0)
}

// unvouchedTip returns the best node if only one of its replies has given the time of a tip, or nil. It is asked again before a bracket rests on that.
func (c *calendar) unvouchedTip() *health.Member {
	live := c.roster.Live()
	if live == nil || live.Vouched().Time != 0 || live.Facts().Latest.Time == 0 {
		return nil
	}
	return live
}

// probeInside asks for a close time inside the bracket around a time, and reports whether none is worth asking for.
func (c *calendar) probeInside(b bracket, time int64) (done bool) {
	// Where ledgers cost little or nothing, a few too many are cheaper than a probe.
	cheapest := c.holderOf(b.below.Ledger+1, health.Any)
	isCheap := c.held.Covers(b.between()) || cheapest != nil && !canBeProbed(cheapest)
	if b.closed() && isCheap {
		return true
	}
	m := c.proberFor(b)
	switch {
	case m == nil:
		return true
	case m.Facts().Latest.Ledger == 0:
		return c.hintStart(m)
	}
	ledger := nextProbe(time, b, m.Facts().Latest.Ledger, m.Traits().TimeGrain, c.probesOf(m, purpose(time)))
	if ledger == 0 {
		return true
	}
	c.ask(m, ledger, purpose(time))
	return false
}

func canBeProbed(m *health.Member) bool { return m.Traits().TimeGrain > 0 }

// proberFor returns the best source to probe inside a bracket, or nil.
func (c *calendar) proberFor(b bracket) *health.Member {
	holder := c.holderOf(b.below.Ledger+1, canBeProbed)
	if holder != nil || b.below.Ledger == 0 {
		return holder
	}
	// A window may have slid past the bracket's start, and still hold the time.
	return c.roster.Best(func(m *health.Member) bool {
		oldest := m.Facts().Oldest.Ledger
		return m.Traits().Live && oldest > b.below.Ledger && (oldest < b.above.Ledger || b.above.Ledger == 0)
	})
}

func (c *calendar) holderOf(ledger uint32, fits func(*health.Member) bool) *health.Member {
	return c.roster.Best(func(m *health.Member) bool {
		hold, _ := m.Holds(ledger, source.Horizon{})
		return fits(m) && hold <= source.JustDropped
	})
}

// probesOf lists the probes for a purpose, of a member and of those that can stand in for it.
func (c *calendar) probesOf(m *health.Member, sought purpose) []probe {
	var probes []probe
	for _, p := range c.probes {
		if p.member.Traits().Cost == m.Traits().Cost && p.purpose == sought {
			probes = append(probes, p)
		}
	}
	return probes
}

// hintStart tells a source that could not find its own end where the others begin, since it most likely meets them.
func (c *calendar) hintStart(m *health.Member) (done bool) {
	oldest := c.roster.Extent().From
	return oldest == 0 || c.askOnce(&c.startHint, m, oldest)
}

// hintEnd has such a source look just after the others, if it should say where the chain ends.
func (c *calendar) hintEnd() (done bool) {
	m := c.roster.UnlocatedTip()
	return m == nil || c.askOnce(&c.endHint, m, c.roster.Extent().To+1)
}

// askOnce asks a member for its window, unless that has been done. It reports whether there is no answer to wait for.
func (c *calendar) askOnce(asked **health.Inquiry, m *health.Member, hint uint32) (done bool) {
	if *asked == nil {
		*asked = c.asker.Ask(m, source.Question{Topic: source.Window, Ledger: hint})
	}
	return (*asked).Member != m || !c.asker.IsOpen(*asked)
}

// ask probes a member, unless a probe is under way. One at another member that has begun to fail is withdrawn.
func (c *calendar) ask(m *health.Member, ledger uint32, sought purpose) {
	if q := c.pending.inquiry; q != nil && (q.Member == m || q.Member.State() == health.Usable) {
		return
	}
	c.withdraw()
	c.pending = pendingProbe{c.asker.Ask(m, source.Question{Topic: source.CloseTime, Ledger: ledger}), sought}
}

// takeAnswer takes in the pending probe's answer, if that has come.
func (c *calendar) takeAnswer() {
	q := c.pending.inquiry
	if q == nil || q.Answer == nil {
		return
	}
	searched := span.Span{From: q.Ledger, To: q.Answer.Searched}
	c.known = append(c.known, q.Answer.Times...)
	c.probes = append(c.probes, probe{member: q.Member, searched: searched, found: len(q.Answer.Times) > 0, purpose: c.pending.purpose})
	c.pending = pendingProbe{}
}

func (c *calendar) withdraw() {
	if c.pending.inquiry != nil {
		c.asker.Withdraw(c.pending.inquiry)
		c.pending = pendingProbe{}
	}
}

// learn probes a member once for a purpose, and reports whether that has been done.
func (c *calendar) learn(m *health.Member, ledger uint32, sought purpose) (done bool) {
	c.takeAnswer()
	if len(c.probesOf(m, sought)) > 0 {
		return true
	}
	c.ask(m, ledger, sought)
	return false
}

// timeOldest makes up for a node that gives no close times.
func (c *calendar) timeOldest() (done bool) {
	live := c.roster.Live()
	return live == nil || live.Facts().Oldest.Time != 0 || c.learn(live, live.Facts().Oldest.Ledger, forOldest)
}

// findOldest probes a source that does not list its oldest ledger, and reports whether there is no more to learn.
func (c *calendar) findOldest(m *health.Member) (done bool) {
	facts := m.Facts()
	switch {
	case !m.Readable() || facts.Oldest.Ledger != 0 || !canBeProbed(m):
		return true
	case facts.Latest.Ledger == 0:
		return c.hintStart(m)
	}
	return c.learn(m, 1, forEarliest)
}

// firstIn returns a ledger no later than the first that closed at or after a time, or zero if the bracket before that time cannot tell.
func firstIn(b bracket, time int64) uint32 {
	// The genesis ledger has no events, and no source has it.
	const firstWithEvents = 2
	switch {
	case b.below.Ledger != 0:
		return b.below.Ledger + 1
	case b.above.Time == time:
		return b.above.Ledger
	case b.above.Ledger == firstWithEvents:
		return 1
	}
	return 0
}
