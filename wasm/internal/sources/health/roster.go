// Package health holds a scan's sources: which can be used, what they have said, and the calls to them.
package health

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Member is a source, with its name and its requests.
type Member struct {
	source.Source
	Label    string
	Endpoint *fetch.Endpoint
	// Refusal is why it will not serve this scan, once that is certain.
	Refusal *fault.Error
	// DescribedBy numbers the last request that it answered with its window, among the Asker's.
	DescribedBy int

	index int
	// verified is set once its network has been checked, or cannot be.
	verified bool
	network  string
	latest   uint32
}

// Usable reports whether it can be read.
func (m *Member) Usable() bool { return m.verified && m.Refusal == nil && m.Facts().Described }

// Undecided reports whether it may yet become usable.
func (m *Member) Undecided() bool { return !m.Usable() && m.Refusal == nil }

// Unlocated reports whether it is a source that must be probed for its ledgers, and none has been found.
func (m *Member) Unlocated() bool {
	return m.Usable() && m.Traits().TimeGrain > 0 && m.Facts().Latest.Ledger == 0
}

// Roster is the sources of one scan, in the order that the user gave them.
type Roster struct {
	Members []*Member
	Chain   *chain.Chain
	// Fatal is set once a source has shown that the scan cannot go on.
	Fatal *fault.Error
	// Impatient does not wait for a source that is down to say what it has. It is for a sink that tries again later.
	Impatient bool
	// FirstEndpoint is the index by which the host knows the first member.
	FirstEndpoint int

	tip uint32
}

// Add adds a source.
func (r *Roster) Add(s source.Source, label string, client *fetch.Client) {
	index := len(r.Members)
	r.Members = append(r.Members, &Member{Source: s, Label: label, index: index, Endpoint: client.NewEndpoint(r.FirstEndpoint+index, s.Traits().Slots)})
}

// Find returns the first member that fits, or nil.
func (r *Roster) Find(fits func(*Member) bool) *Member {
	if at := slices.IndexFunc(r.Members, fits); at >= 0 {
		return r.Members[at]
	}
	return nil
}

// Best returns the cheapest usable member that fits, or nil. Those that are down come last, and take turns.
func (r *Roster) Best(fits func(*Member) bool) (best *Member) {
	outage := func(m *Member) int {
		if m.Endpoint.Down() {
			return m.Endpoint.Failures()
		}
		return 0
	}
	for _, m := range r.Members {
		if !m.Usable() || !fits(m) {
			continue
		}
		if best == nil || cmp.Or(outage(m)-outage(best), m.Traits().Cost-best.Traits().Cost) < 0 {
			best = m
		}
	}
	return best
}

// Live returns the best source that keeps a window of the newest ledgers, or nil.
func (r *Roster) Live() *Member { return r.Best(func(m *Member) bool { return m.Traits().Live }) }

// Require reports whether one of the members that fit is usable, or none fits. If none ever will be, it returns why.
func (r *Roster) Require(fits func(*Member) bool) (met bool, err *fault.Error) {
	first := r.Find(fits)
	switch {
	case first == nil || r.Best(fits) != nil:
		return true, nil
	case r.Find(func(m *Member) bool { return fits(m) && m.Undecided() }) != nil:
		return false, nil
	}
	return false, first.Refusal
}

// Freshest reports whether no other member is of a fresher kind. Only such a one can say where the chain ends.
func (r *Roster) Freshest(m *Member) bool {
	return r.Find(func(other *Member) bool { return other.Traits().Freshness > m.Traits().Freshness }) == nil
}

// UnlocatedTip returns a member that should say where the chain ends and is Unlocated, or nil.
func (r *Roster) UnlocatedTip() *Member {
	return r.Find(func(m *Member) bool { return m.Unlocated() && r.Freshest(m) })
}

// Blame returns the error for something that the usable members lack. That is nil while another may yet
// turn out to have it, and is the refusal of one that might have had it.
func (r *Roster) Blame(lack *fault.Error, mightHave func(*Member) bool) *fault.Error {
	if r.Find(func(m *Member) bool { return m.Undecided() && (!r.Impatient || !m.Endpoint.Down()) }) != nil {
		return nil
	}
	if refused := r.Find(func(m *Member) bool { return m.Refusal != nil && (!m.Facts().Described || mightHave(m)) }); refused != nil {
		return refused.Refusal
	}
	return lack
}

// NotYet is the error for ledgers after the latest.
func (r *Roster) NotYet(missing span.Span) *fault.Error {
	err := &fault.Error{Code: fault.MissingLedgers, MissingFrom: missing.From, MissingTo: missing.To, Message: "no source has " + missing.String() +
		" yet: the latest is " + text.Int(r.Extent().To) + ". Scan up to that one, or follow the chain"}
	if text.LooksLikeDate(missing.From) || text.LooksLikeDate(missing.To) {
		err.Remedy = fault.WriteDate
	}
	return err
}

// Extent returns the oldest and latest ledgers that the usable members are known to have. Either may be zero.
func (r *Roster) Extent() (extent span.Span) {
	for _, m := range r.Members {
		if facts := m.Facts(); m.Usable() {
			if oldest := facts.Oldest.Ledger; oldest != 0 && (extent.From == 0 || oldest < extent.From) {
				extent.From = oldest
			}
			extent.To = max(extent.To, facts.Latest.Ledger)
		}
	}
	return extent
}

// Horizon returns what the live members have shown of the chain.
func (r *Roster) Horizon() source.Horizon {
	horizon := source.Horizon{Tip: r.tip}
	if live := r.Live(); live != nil {
		horizon.Retained = live.Facts().Oldest.Ledger
	}
	return horizon
}

// Times yields the close times in the usable members' facts, in no order.
func (r *Roster) Times(yield func(event.Mark) bool) {
	for _, m := range r.Members {
		facts := m.Facts()
		for _, marks := range [...][]event.Mark{{facts.Oldest, facts.Latest}, facts.Times} {
			for _, mark := range marks {
				if mark.Time != 0 && m.Usable() && !yield(mark) {
					return
				}
			}
		}
	}
}

// review checks what a member now says against the chain. A source on the wrong
// network has other close times too, so those wait until its network is known.
func (r *Roster) review(m *Member, times []event.Mark) *fault.Error {
	facts := m.Facts()
	if m.verified = facts.NetworkSettled; !m.verified {
		return nil
	}
	if facts.Network != m.network {
		if err := r.Chain.AdmitNetwork(m.Label, facts.Network); err != nil {
			return err
		}
		m.network = facts.Network
	}
	if m.Traits().Live {
		if err := chain.CheckTip(m.Label, m.latest, facts.Latest.Ledger); err != nil {
			return err
		}
		m.latest, r.tip = facts.Latest.Ledger, max(r.tip, facts.Latest.Ledger)
	}
	if err := r.Chain.AdmitTimes(facts.Oldest, facts.Latest); err != nil {
		return err
	}
	return r.Chain.AdmitTimes(times...)
}
