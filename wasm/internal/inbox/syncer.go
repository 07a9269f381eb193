package inbox

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/wants"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
)

// syncer keeps the sources asked for what is wanted, and has their pages recorded.
type syncer struct {
	session  *session.Session
	book     *book.Book
	wants    *wants.Tracker
	recorder recorder
	// shownTip is the last result of coveredTip.
	shownTip event.Mark
	// undeclared is the last result of undeclaredStart.
	undeclared *fault.Warning
}

// step fetches all that it can, and records about so many bytes of announcements. It returns the payments that have gained one.
func (s *syncer) step(room int) (found []*book.Payment) {
	owner := s.session.Sources
	s.recorder.room = room
	for busy := true; busy; {
		view := s.viewChain()
		found = append(found, s.recorder.record()...)
		if wantsChanged := s.wants.Step(view); wantsChanged {
			s.submit()
		}
		backlog := plan.Backlog{Pages: len(s.recorder.pages), Bytes: s.session.Matching.HeldBytes()}
		status := owner.Step(sources.Demand{Backlog: backlog, Tip: true, Announcers: s.wants.Tip() != 0})
		pages := owner.TakePages()
		s.recorder.pages = append(s.recorder.pages, pages...)
		gapsChanged := s.wants.TakeGaps(status.Gaps)
		busy = gapsChanged || len(pages) > 0
	}
	return found
}

// viewChain enters the chain's network and close times in the book, and returns the rest of what is known.
func (s *syncer) viewChain() wants.Chain {
	status := s.session.Sources.Status()
	if s.book.Network == "" && status.Network != "" {
		s.book.Network = checkpoint.Fingerprint(status.Network)
	}
	s.book.NoteTime(status.NewestTime(event.Mark{}, s.wants.Standing.Top))
	if status.FirstTime.Ledger <= s.wants.Standing.Top {
		s.book.NoteTime(status.FirstTime)
	}
	return wants.Chain{
		Tip:          status.Tip,
		Reached:      status.Reached,
		Oldest:       status.Oldest,
		HasOnlyNodes: s.session.Sources.HasOnlyNodes(),
		IsOffline:    status.Outage.Cause != nil,
		Revision:     status.Revision,
		HasNode:      s.session.Sources.HasNode(),
		Wall:         s.session.Clock.Wall(),
	}
}

func (s *syncer) submit() {
	inHand := s.recorder.inHand()
	// The empty want keeps a slot free for the next ledger.
	all := []plan.Want{{Priority: plan.Urgent}}
	for priority, wanted := range s.wants.Wanted() {
		all = append(all, byContracts(wanted.Minus(inHand), plan.Priority(priority))...)
	}
	s.session.Sources.Submit(all...)
}

// byContracts parts some ledgers by the contracts that they are wanted for, so that one request serves all of those.
func byContracts(wanted book.Spans, priority plan.Priority) []plan.Want {
	all := []plan.Want{{Ledgers: wanted.Any(), Priority: priority}}
	for contract, ledgers := range wanted {
		for i := range all {
			with := all[i]
			with.Ledgers = with.Ledgers.Within(ledgers)
			with.Contracts |= 1 << contract
			all[i].Ledgers = all[i].Ledgers.Minus(ledgers)
			all = append(all, with)
		}
		all = slices.DeleteFunc(all, func(w plan.Want) bool { return len(w.Ledgers) == 0 })
	}
	return slices.DeleteFunc(all, func(w plan.Want) bool { return w.Contracts == 0 })
}

func (s *syncer) state() state {
	switch {
	case s.wants.IsSyncing():
		return syncing
	case !s.wants.Standing.Gap.Empty() || s.wants.StartError() != nil:
		return incomplete
	}
	return synced
}

// shortfall returns why some recipient is not covered whole, once all that can be done has been.
func (s *syncer) shortfall() *fault.Error {
	gap := s.wants.Standing.Gap
	if gap.Empty() {
		return s.wants.StartError()
	}
	err := &fault.Error{Code: fault.MissingLedgers, Remedy: fault.AddHistory, MissingFrom: gap.From, MissingTo: gap.To,
		Message: "no source has " + gap.String() + s.daysOf(gap) + ", so a payment there may be missing"}
	for _, found := range s.session.Sources.Status().Gaps {
		if found.Cause == plan.Unreachable || found.Cause == plan.Unreadable {
			cause := s.session.Sources.Explain(found)
			err.Source = cause.Source
			err.Said = cause.Said
			err.Message += ": " + cause.Message
			break
		}
	}
	return err
}

// daysOf says in brackets on which days some ledgers closed, or returns nothing if that is not known.
func (s *syncer) daysOf(ledgers span.Span) string {
	const dayLength = len("2026-03-31")
	finder := s.session.Sources.Dates
	if finder.TimeOf(ledgers.From) <= 0 {
		return ""
	}
	days := text.Time(finder.TimeOf(ledgers.From))[:dayLength]
	if last := text.Time(finder.TimeOf(ledgers.To))[:dayLength]; last != days {
		days += " to " + last
	}
	return " (" + days + ")"
}

// awaitTip asks for the tip and tries the gaps again. It returns the test of whether all is covered to that tip.
func (s *syncer) awaitTip() ending {
	owner := s.session.Sources
	refresh := owner.Refresh()
	s.wants.RetryDates()
	var target uint32
	return func() (over bool, err *fault.Error) {
		status := owner.Status()
		if status.Outage.Rejected {
			return true, status.Outage.Cause
		}
		if target == 0 && s.wants.HasTip() && owner.IsRefreshed(refresh) {
			target = s.wants.Tip()
		}
		target = min(target, s.wants.Tip())
		if target == 0 || status.Disputed || !s.wants.HasTriedAll(target) {
			return false, nil
		}
		return true, s.shortfall()
	}
}

// coveredTip returns the newest ledger that any recipient has covered, and its time.
func (s *syncer) coveredTip() event.Mark {
	if top := s.wants.Standing.Top; top != s.shownTip.Ledger || s.shownTip.Time == 0 {
		s.shownTip = event.Mark{Ledger: top, Time: s.session.Sources.Dates.TimeOf(top)}
	}
	return s.shownTip
}

// undeclaredStart returns the warning that a recipient may have been paid before the sources' oldest ledger, or nil.
func (s *syncer) undeclaredStart() *fault.Warning {
	first := s.wants.Standing.UndeclaredStart
	if first == 0 {
		return nil
	}
	// Once it has a date it is kept, since the estimate wavers.
	if s.undeclared != nil && s.undeclared.EarliestLedger == first {
		return s.undeclared
	}
	day := s.daysOf(span.Of(first))
	warning := &fault.Warning{Code: fault.StartUnknown, Remedy: fault.GiveBirthday, EarliestLedger: first,
		Message: "history begins at ledger " + text.Int(first) + day + " only because no source goes back further. An older payment would be missing"}
	if day != "" {
		s.undeclared = warning
	}
	return warning
}
