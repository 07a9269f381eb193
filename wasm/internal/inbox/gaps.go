package inbox

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// The pause between two tries at the gaps, in milliseconds.
const firstGapPause, longestGapPause = 5000, 300_000

// gaps remembers the ledgers that no source had, and has the sources asked again now and then.
type gaps struct {
	session *session.Session
	planner *plan.Planner

	// lost were not to be had when last tried. Those that are resting are not to be tried just now.
	lost, resting span.Set
	cause         *fault.Error
	retryAt       int64
	pause         int64
	// retrying is set from when a try is called for until the sources have answered. asked is set once they have been asked.
	retrying, asked bool
	// usable counts the sources that were, at the last step. One more calls for a try.
	usable int
}

func (g *gaps) note(ledgers span.Span, why *fault.Error) {
	// Files may have grown since they were described, which after a long sleep is long ago.
	if files := g.session.Roster.Best(func(m *health.Member) bool { return !m.Traits().Live }); files != nil && !g.lost.Covers(ledgers) {
		g.hurry()
	}
	g.lost, g.resting, g.cause = g.lost.With(ledgers), g.resting.With(ledgers), why
}

// hurry calls for a try now.
func (g *gaps) hurry() { g.retrying = true }

// step reports whether the gaps are to be wanted again. They matter while some recipient falls short.
func (g *gaps) step(matter bool) (retried bool) {
	clock, members := g.session.Clock, g.session.Roster.Members
	usable := 0
	for _, m := range members {
		if m.Usable() {
			usable++
		}
	}
	joined := usable > g.usable
	g.usable = usable
	if !matter {
		g.retryAt, g.pause, g.retrying, g.asked = clock.Now()+firstGapPause, firstGapPause, false, false
		// What lay before every start may be wanted by a later recipient, who deserves a try of their own.
		retried, g.resting = len(g.resting) > 0, nil
		g.lost = nil
		return retried
	}
	g.retrying = g.retrying || joined || clock.Await(g.retryAt)
	if g.retrying && !g.asked {
		g.asked = true
		for _, m := range members {
			g.refresh(m)
		}
	}
	describing := func(q *health.Inquiry) bool { return !q.Member.Traits().Live && q.Failures == 0 }
	if !g.retrying || g.session.Asker.Open(describing) != nil {
		return false
	}
	g.planner.Forgive()
	g.pause = min(max(2*g.pause, firstGapPause), longestGapPause)
	g.resting, g.retryAt, g.retrying, g.asked = nil, clock.Now()+g.pause, false, false
	return true
}

// refresh has a source describe itself again. A live one does so all the time.
func (g *gaps) refresh(m *health.Member) {
	switch {
	case m.Refusal != nil:
		m.Refusal = nil
		g.session.Asker.AskAll(m, m.Introduction())
	case m.Usable() && !m.Traits().Live:
		g.session.Asker.Ask(m, source.Question{Topic: source.Window})
	}
}

// explain returns the error for a gap.
func (g *gaps) explain(gap span.Span) *fault.Error {
	err := &fault.Error{Code: fault.MissingLedgers, Remedy: fault.AddHistory, MissingFrom: gap.From, MissingTo: gap.To,
		Message: "no source has " + gap.String() + ", so a payment there may be missing"}
	if cause := g.cause; cause != nil && cause.Code != fault.NotRetained && cause.Source != "" {
		err.Source, err.Said, err.Message = cause.Source, cause.Said, err.Message+": "+cause.Message
	}
	return err
}
