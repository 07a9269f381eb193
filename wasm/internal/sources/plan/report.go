package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Report is how a planner is getting on.
type Report struct {
	// Trying means that it is waiting for a source, and not for the sink.
	Trying bool
	// Gaps are in the order in which their ledgers are needed.
	Gaps []Gap
	// Outage is that of the first task which keeps failing, or whose sources are down. Gaps do not count.
	Outage health.Outage
	// Trouble is why the first task that has had any trouble is not done, or nil.
	Trouble *fault.Error
}

// Report returns the report as of the latest Step. It reuses the memory of an earlier one's gaps.
func (p *Planner) Report(gaps []Gap) Report {
	report := Report{Gaps: gaps[:0], Trying: len(p.flying) > 0 || slices.Contains(p.heldUp[:], true)}
	for _, t := range p.flying {
		if !t.last.request.Arriving() {
			report.note(t.Outage(), t.Trouble)
		}
	}
	for _, t := range p.waiting.tasks {
		switch {
		case t.obstacle == nil:
			report.note(t.Outage(), t.Trouble)
		case t.obstacle.gap.Ledgers.Empty():
			report.Trying = true
			report.note(t.obstacle.outage, t.obstacle.outage.Cause)
		default:
			report.Trying = true
			report.Gaps = append(report.Gaps, t.obstacle.gap)
		}
	}
	return report
}

func (r *Report) note(outage health.Outage, trouble *fault.Error) {
	if r.Outage.Cause == nil {
		r.Outage = outage
	}
	if r.Trouble == nil {
		r.Trouble = trouble
	}
}

// Explain returns the error for a gap.
func (p *Planner) Explain(gap Gap) *fault.Error { return p.gaps.explain(gap) }

// FirstGap returns the first gap in some ledgers that have yet to be wanted, if they have one.
// It passes over what a node has only just dropped or not yet got, since another behind its URL may have that.
func (p *Planner) FirstGap(ledgers span.Set) (_ Gap, found bool) {
	horizon := source.Horizon{Tip: p.gaps.examiner.Horizon().Tip}
	for _, each := range ledgers {
		for rest := each; !rest.Empty(); {
			next := p.chooser.choose(&task{}, rest.From, horizon)
			isClaimed := func(m *health.Member) bool { return p.gaps.claims(m, rest.From, 0) && !m.Readable() }
			if next.member == nil && p.gaps.roster.Find(isClaimed) == nil {
				first := max(each.From, min(rest.From, horizon.Tip+1))
				return p.gaps.around(first, each, 0), true
			}
			rest.From = next.same.To + 1
		}
	}
	p.gaps.forget(ledgers)
	return Gap{}, false
}

// Held returns those of some ledgers that a readable member says it has.
func (p *Planner) Held(ledgers span.Span) span.Set { return p.gaps.held(ledgers) }

// RetryGaps has every gap looked into afresh.
func (p *Planner) RetryGaps() {
	p.gaps.retry()
	p.config.Caller.Changes++
}

// RetryGapsIfDue asks again before a gap is believed, and now and then after that while the chain is followed.
// A file that could not be read gets another try as well, since the source that stands in for it may fail too.
func (p *Planner) RetryGapsIfDue(anyGap bool) {
	anyLacking := anyGap && p.config.Follows || len(p.gaps.unreadable) > 0
	if p.gaps.askAgainIfDue() || p.gaps.retryIfDue(anyLacking) {
		p.config.Caller.Changes++
	}
}
