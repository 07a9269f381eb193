// Package watch keeps an eye on a scan as time passes: on its progress, on the sources that it does without, and on the chain's tip.
package watch

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
)

// Watchdog notices a scan that makes no progress.
type Watchdog struct {
	Caller  *health.Caller
	Asker   *health.Asker
	Planner *plan.Planner
	Timeout int64

	advances, answers int
	// advancedAt is when a reply last brought the scan on. progressAt also counts bytes that are on their way to doing so.
	advancedAt, progressAt int64
	outageWarnings         int64
	skipped                []*health.Member
}

// InOutage reports whether it has warned of one that is not over.
func (w *Watchdog) InOutage() bool { return w.outageWarnings > 0 }

// Check warns of an outage, and returns an error once that has lasted for the timeout. A scan has begun once its range is settled.
func (w *Watchdog) Check(begun bool) *fault.Error {
	const firstWarning, betweenWarnings = 3000, 30000
	client, now, status := w.Caller.Client, w.Caller.Clock.Now(), w.Planner.Status()
	if begun {
		w.warnOfSkipped()
	}
	// While pages are stuck, a source that still answers questions is no progress.
	if status.Advances > w.advances || w.Asker.Answers > w.answers && (!begun || !status.Trying) {
		w.advance(now)
	}
	w.advances, w.answers = status.Advances, w.Asker.Answers
	needed := func(q *health.Inquiry) bool {
		return q.Trouble != nil && (!begun || status.Undecided != 0 || q.Member.Usable())
	}
	if begun && !status.Trying && w.Asker.Open(needed) == nil || client.Draining() {
		w.advancedAt, w.progressAt = now, now
	}
	w.progressAt = max(w.progressAt, client.FlowAt())
	stalled := now - w.progressAt
	if stalled < min(firstWarning, w.Timeout) {
		w.warnIfSlow(now)
		return nil
	}
	cause := w.cause(needed, status)
	if cause != nil && stalled >= firstWarning+betweenWarnings*w.outageWarnings {
		w.outageWarnings++
		w.Caller.Warn(&fault.Warning{Code: fault.NoProgress, Source: cause.Source, Said: cause.Said,
			Message: "no progress for " + text.Duration(stalled) + ", still trying: " + cause.Message})
	}
	// A reply that began in time and is still arriving may finish.
	if stalled < w.Timeout || client.ArrivingSince(w.progressAt+w.Timeout) {
		return nil
	}
	if cause == nil {
		cause = &fault.Error{Message: "no reply came"}
	}
	return &fault.Error{Code: fault.Stalled, Remedy: fault.AllowLonger, Source: cause.Source, Said: cause.Said,
		Message: "no progress for " + text.Duration(w.Timeout) + ": " + cause.Message + ". Check the source and try again, or add another"}
}

func (w *Watchdog) advance(now int64) {
	if w.InOutage() {
		w.Caller.Warn(&fault.Warning{Code: fault.AnsweringAgain, Message: "the source is answering again"})
	}
	w.advancedAt, w.progressAt, w.outageWarnings = now, now, 0
}

func (w *Watchdog) cause(needed func(*health.Inquiry) bool, status plan.Status) *fault.Error {
	if trouble := w.Planner.Trouble(); trouble != nil && status.Undecided == 0 {
		return trouble
	}
	// A source that has answered is waiting for the others, and not they for it.
	for _, fits := range [...]func(*health.Inquiry) bool{func(q *health.Inquiry) bool { return needed(q) && q.Member.Usable() }, needed} {
		if q := w.Asker.Open(fits); q != nil {
			return q.Trouble
		}
	}
	if status.Undecided != 0 {
		return &fault.Error{Message: "only a source that has not answered could have ledger " + text.Int(status.Undecided)}
	}
	return nil
}

// warnIfSlow breaks the silence of a reply that takes minutes.
func (w *Watchdog) warnIfSlow(now int64) {
	const patience = 60000
	if now-w.advancedAt >= patience {
		w.advancedAt = now
		w.Caller.Warn(&fault.Warning{Code: fault.SlowReply, Message: "a reply has taken over a minute, at " +
			text.Int(w.Caller.Client.BytesIn(1000)) + " bytes a second. Still reading it"})
	}
}

// warnOfSkipped says once of each source that the scan goes on without it.
func (w *Watchdog) warnOfSkipped() {
	r := w.Caller.Roster
	for _, m := range r.Members {
		if m.Usable() || slices.Contains(w.skipped, m) || r.Find((*health.Member).Usable) == nil {
			continue
		}
		why := m.Refusal
		if q := w.Asker.Open(func(q *health.Inquiry) bool { return q.Member == m && q.Trouble != nil }); q != nil {
			why = q.Trouble
		} else if why == nil {
			why = &fault.Error{Message: m.Label + ", which has not answered yet"}
		}
		w.skipped = append(w.skipped, m)
		w.Caller.Warn(Skipped(m, why))
	}
}

// Skipped is the warning that work goes on without a source.
func Skipped(m *health.Member, why *fault.Error) *fault.Warning {
	return &fault.Warning{Code: fault.SourceSkipped, Source: m.Label, Said: why.Said, Message: "going on without " + why.Message}
}
