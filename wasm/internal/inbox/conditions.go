package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/watch"
)

// conditions knows the warnings that hold now, and whether the inbox is offline.
type conditions struct {
	session *session.Session
	planner *plan.Planner
	// holdsUpStart reports whether some start cannot be placed until a lasting source answers.
	holdsUpStart func(*health.Member) bool

	// noted are the warnings that the parts gave as they went, one of each code and source.
	noted      []*fault.Warning
	tip        uint32
	announcers watch.Announcers
}

func (c *conditions) note(w *fault.Warning) {
	if !slices.ContainsFunc(c.noted, func(known *fault.Warning) bool { return known.Code == w.Code && known.Source == w.Source }) {
		c.noted = append(c.noted, w)
	}
}

func (c *conditions) step(tip uint32) {
	// A node is healthy again once its latest ledger is this fresh, in seconds.
	const fresh = 30
	if tip != 0 {
		c.announcers.Recheck(c.session.Roster, c.session.Asker, c.session.Clock)
	}
	if tip == c.tip {
		return
	}
	c.tip = tip
	c.noted = slices.DeleteFunc(c.noted, func(w *fault.Warning) bool {
		recovered := func(m *health.Member) bool {
			return m.Label == w.Source && m.Facts().Latest.Time+fresh >= c.session.Clock.Wall()/1000
		}
		return w.Code == fault.ChainSilent || w.Code == fault.SourceUnhealthy && c.session.Roster.Find(recovered) != nil
	})
}

// troubleOf returns why a member's questions keep failing, or nil.
func (c *conditions) troubleOf(m *health.Member) *fault.Error {
	if q := c.session.Asker.Open(func(q *health.Inquiry) bool { return q.Member == m && q.Struggling() }); q != nil {
		return q.Trouble
	}
	return m.Refusal
}

// outage returns what keeps the inbox from going on, while it keeps trying, or nil.
func (c *conditions) outage() *fault.Error {
	r := c.session.Roster
	working := func(m *health.Member) bool { return c.troubleOf(m) == nil }
	for _, m := range r.Members {
		needed := r.Freshest(m) || !m.Traits().Live && c.holdsUpStart(m)
		standsIn := func(like *health.Member) bool { return like.Traits().Cost == m.Traits().Cost && working(like) }
		if needed && m.Refusal == nil && r.Find(standsIn) == nil {
			return c.troubleOf(m)
		}
	}
	return c.planner.Stuck()
}

// holding returns the warnings. Those about fetching hold only while that goes on.
func (c *conditions) holding(fetching bool) []*fault.Warning {
	warnings := slices.Concat(c.noted, c.announcers.Warnings())
	if !fetching {
		return warnings
	}
	if unknown := watch.UnknownEnd(c.session.Roster); unknown != nil {
		warnings = append(warnings, unknown)
	}
	outage := c.outage()
	if outage != nil {
		warnings = append(warnings, &fault.Warning{Code: fault.NoProgress, Source: outage.Source, Said: outage.Said, Message: "still trying: " + outage.Message})
	}
	for _, m := range c.session.Roster.Members {
		if why := c.troubleOf(m); why != nil && (outage == nil || outage.Source != m.Label) {
			warnings = append(warnings, watch.Skipped(m, why))
		}
	}
	return warnings
}
