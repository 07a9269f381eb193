// Package health knows the state of each source, and is the only judge of what a reply says of it.
//
// A Roster lists the sources as Members. A Caller runs calls, and turns each reply into a change of
// its member's State. An Asker keeps the questions to the members, which include their introductions.
package health

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Roster is some sources, in the order that the user gave them.
type Roster []*Member

// NewMember returns a source that has yet to be introduced. The host knows it by this index.
func NewMember(s source.Source, label string, index int, client *fetch.Client, policy RestPolicy) *Member {
	return &Member{
		Source:    s,
		Label:     label,
		Endpoint:  client.NewEndpoint(index, s.Traits().Slots),
		index:     index,
		condition: condition{state: Resting, policy: policy},
	}
}

// Any fits every member.
func Any(*Member) bool { return true }

// IsLive fits the members that keep a window of the newest ledgers.
func IsLive(m *Member) bool { return m.Traits().Live }

// Find returns the first member that fits, or nil.
func (r Roster) Find(fits func(*Member) bool) *Member {
	if at := slices.IndexFunc(r, fits); at >= 0 {
		return r[at]
	}
	return nil
}

// Best returns the cheapest readable member that fits, or nil. Among equals, one that is Usable comes first.
func (r Roster) Best(fits func(*Member) bool) *Member {
	var best *Member
	for _, m := range r {
		if m.Readable() && fits(m) && (best == nil || isBetter(m, best)) {
			best = m
		}
	}
	return best
}

func isBetter(m, than *Member) bool {
	if cost, other := m.Traits().Cost, than.Traits().Cost; cost != other {
		return cost < other
	}
	return m.State() == Usable && than.State() != Usable
}

// Live returns the best member that keeps a window of the newest ledgers, or nil.
func (r Roster) Live() *Member { return r.Best(IsLive) }

// Freshest reports whether no other member is of a fresher kind. Only such a one can say where the chain ends.
func (r Roster) Freshest(m *Member) bool {
	return r.Find(func(other *Member) bool { return other.Traits().Freshness > m.Traits().Freshness }) == nil
}

// KnowsTip reports whether a member can say where the chain ends just now.
func (r Roster) KnowsTip(m *Member) bool { return m.Current() && r.Freshest(m) }

// UnlocatedTip returns a member that should say where the chain ends and is Unlocated, or nil.
func (r Roster) UnlocatedTip() *Member {
	return r.Find(func(m *Member) bool { return m.Unlocated() && r.Freshest(m) })
}

// OutageOf returns the outage of something that any one of the members that fit could give.
// There is none while one of them is Usable or has yet to fail, or if none fits.
func (r Roster) OutageOf(fits func(*Member) bool) Outage {
	// While another source works, the options are not all wrong, and a refusal gets a moment to pass.
	allAreDown := r.Find(func(m *Member) bool { return !m.Down() }) == nil
	var all Outage
	for _, m := range r {
		if !fits(m) {
			continue
		}
		own := m.Outage()
		own.Rejected = own.Rejected && (allAreDown || m.condition.insists())
		switch {
		case own.Cause == nil:
			return Outage{}
		case all.Cause == nil:
			all = own
			continue
		case all.Rejected && !own.Rejected: // the wait is for the member that may yet serve
			all.Cause = own.Cause
			all.Rejected = false
		}
		all.Since = max(all.Since, own.Since)
		all.ResumesAt = min(all.ResumesAt, own.ResumesAt)
	}
	return all
}

// Extent returns the oldest and latest ledgers that the readable members say they have. Either may be zero.
func (r Roster) Extent() span.Span {
	var extent span.Span
	for _, m := range r {
		if !m.Readable() {
			continue
		}
		facts := m.Facts()
		if oldest := facts.Oldest.Ledger; oldest != 0 && (extent.From == 0 || oldest < extent.From) {
			extent.From = oldest
		}
		extent.To = max(extent.To, facts.Latest.Ledger)
	}
	return extent
}

// Times yields the close times that the readable members have given, in no order. It leaves out a node's tip, which is only a claim.
func (r Roster) Times(yield func(event.Mark) bool) {
	for _, m := range r {
		if !m.Readable() {
			continue
		}
		facts := m.Facts()
		if facts.Oldest.Time != 0 && !yield(facts.Oldest) {
			return
		}
		for _, mark := range facts.Times {
			if !yield(mark) {
				return
			}
		}
	}
}
