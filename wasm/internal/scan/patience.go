package scan

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
)

// patience makes a scan's one choice about the sources, which is when to give up, and tells the user of a long wait.
//
// A bounded scan gives up at its timeout, and one that follows the chain keeps going.
// Both give up at once on sources that have refused from their first request.
type patience struct {
	session *session.Session
	// timeout is in milliseconds.
	timeout int64
	// warnings counts those given of the present stall.
	warnings int64
	// slowWarnedAt is when a slow reply was last warned of.
	slowWarnedAt int64
	// givesUpAt is when a follow stops waiting for a node to reach back to its date. It is zero until that wait begins.
	givesUpAt int64
}

// gapPatience returns for how many milliseconds ledgers must be lacking before a scan gives up on them.
// One that follows has nobody at hand to start it again, so it outlasts a node's restart.
func gapPatience(follows bool) int64 {
	if follows {
		return 2500
	}
	return 0
}

// outlasts reports whether a follow should go on trying to settle its range, since a node's window may be short only for a moment.
func (p *patience) outlasts(err *fault.Error) bool {
	if p.givesUpAt == 0 {
		p.givesUpAt = p.session.Clock.Now() + sources.OutageAfter
	}
	return err.Code == fault.NotRetained && !p.session.Clock.Await(p.givesUpAt)
}

// judge returns why the scan should give up now, or nil. The gaps are those that it is waiting on.
func (p *patience) judge(status *sources.Status, gaps []plan.Gap, follows bool) *fault.Error {
	if err := p.judgeOutage(status.Outage, follows); err != nil {
		return err
	}
	stall := &status.Stall
	stalledFor := p.session.Clock.Now() - stall.Since
	if stalledFor < min(sources.OutageAfter, p.timeout) {
		p.noteProgress(stall)
		return nil
	}
	cause := p.causeOf(stall, gaps)
	p.warnOfStall(stalledFor, cause)
	// A reply that began in time and is still arriving may finish.
	if follows || stalledFor < p.timeout || stall.OldestArrival < stall.Since+p.timeout {
		return nil
	}
	if cause == nil {
		cause = &fault.Error{Message: "no reply came"}
	}
	err := *cause
	err.Message = "no progress for " + text.Duration(p.timeout) + ": " + cause.Message
	if err.Code == "" {
		err.Code = fault.Stalled
		err.Remedy = fault.AllowLonger
		err.Message += ". Check the source and try again, or add another"
	}
	return &err
}

// judgeOutage returns the error for an outage that waiting will not end in time, or nil.
func (p *patience) judgeOutage(outage health.Outage, follows bool) *fault.Error {
	switch {
	case outage.Cause == nil:
		return nil
	case outage.Rejected:
		return outage.Cause
	case follows || outage.ResumesAt-p.session.Clock.Now() <= p.timeout:
		return nil
	}
	err := *outage.Cause
	err.Code = fault.Stalled
	err.Remedy = fault.AllowLonger
	err.Message += ", which is longer than the timeout. Try again then, or add another source"
	return &err
}

// judgeGap returns the error for a gap that is not worth waiting on, or nil.
func (p *patience) judgeGap(gap plan.Gap, follows bool) *fault.Error {
	mayPass := gap.Cause == plan.Unreadable || gap.Cause == plan.Unclosed
	switch {
	case gap.Cause == plan.Unconfirmed, mayPass && follows:
		return nil
	case gap.Cause == plan.Unreachable:
		return p.judgeOutage(gap.Outage, follows)
	}
	return p.session.Sources.Explain(gap)
}

func (p *patience) causeOf(stall *sources.Stall, gaps []plan.Gap) *fault.Error {
	switch {
	case stall.Cause != nil || len(gaps) == 0:
		return stall.Cause
	case gaps[0].Cause == plan.Unconfirmed:
		return &fault.Error{Message: "only a source that has not answered could have ledger " + text.Int(gaps[0].Ledgers.From)}
	}
	return p.session.Sources.Explain(gaps[0])
}

func (p *patience) warnOfStall(stalledFor int64, cause *fault.Error) {
	const betweenWarnings = 30_000
	if cause == nil || stalledFor < sources.OutageAfter+betweenWarnings*p.warnings {
		return
	}
	p.warnings++
	p.session.Outbox.Warn(&fault.Warning{Code: fault.NoProgress, Source: cause.Source, Said: cause.Said,
		Message: "no progress for " + text.Duration(stalledFor) + ", still trying: " + cause.Message})
}

// noteProgress tells of the end of a stall, and breaks the silence of a reply that takes minutes.
func (p *patience) noteProgress(stall *sources.Stall) {
	const slow = 60_000
	now := p.session.Clock.Now()
	if p.warnings > 0 && now-stall.AdvancedAt < sources.OutageAfter {
		p.warnings = 0
		p.session.Outbox.Warn(&fault.Warning{Code: fault.AnsweringAgain, Message: "the source is answering again"})
	}
	if now-max(stall.AdvancedAt, p.slowWarnedAt) >= slow {
		p.slowWarnedAt = now
		p.session.Outbox.Warn(&fault.Warning{Code: fault.SlowReply, Message: "a reply has taken over a minute, at " +
			text.Int(p.session.Client.BytesIn(1000)) + " bytes a second. Still reading it"})
	}
}
