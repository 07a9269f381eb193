package inbox

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/wants"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/sources"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// syncer keeps the sources asked for what is wanted, and has their pages recorded.
type syncer struct {
	session   *session.Session
	contracts source.Contracts
	book      *book.Book
	wants     *wants.Tracker
	recorder  recorder
	// shownTip is the last result of coveredTip.
	shownTip event.Mark
}

// news is what has changed in the book, and is to be published.
type news struct {
	accounts []*book.Account
	payments []*book.Payment
}

// step fetches and records all that it can.
func (s *syncer) step() (changed news) {
	owner := s.session.Sources
	for busy := true; busy; {
		view := s.viewChain()
		if recorded := s.recorder.record(&changed); recorded {
			s.wants.Review()
		}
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
	return changed
}

// viewChain enters the chain's network and newest close time in the book, and returns the rest of what is known.
func (s *syncer) viewChain() wants.Chain {
	status := s.session.Sources.Status()
	if s.book.Network == "" && status.Network != "" {
		s.book.Network = checkpoint.Fingerprint(status.Network)
	}
	s.book.Mark = status.NewestTime(s.book.Mark, s.wants.Standing.Top)
	return wants.Chain{
		Tip:      status.Tip,
		Reached:  status.Reached,
		LastTime: status.LastTime,
		Revision: status.Revision,
		HasNode:  s.session.Sources.HasNode(),
		Wall:     s.session.Clock.Wall(),
	}
}

func (s *syncer) submit() {
	urgent, history := s.wants.Wanted()
	inHand := s.recorder.ledgers()
	s.session.Sources.Submit(
		plan.Want{Ledgers: urgent.Minus(inHand), Contracts: s.contracts, Priority: plan.Urgent},
		plan.Want{Ledgers: history.Minus(inHand), Contracts: s.contracts, Priority: plan.Bulk},
	)
}

func (s *syncer) state() state {
	switch {
	case s.wants.IsSyncing():
		return syncing
	case !s.wants.Standing.Gap.Empty() || s.wants.UnknownStart() != nil:
		return incomplete
	}
	return synced
}

// shortfall returns why some recipient is not covered whole, once all that can be done has been.
func (s *syncer) shortfall() *fault.Error {
	gap := s.wants.Standing.Gap
	if gap.Empty() {
		return s.wants.UnknownStart()
	}
	err := &fault.Error{Code: fault.MissingLedgers, Remedy: fault.AddHistory, MissingFrom: gap.From, MissingTo: gap.To,
		Message: "no source has " + gap.String() + ", so a payment there may be missing"}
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

// awaitTip asks for the tip and tries the gaps again. It returns the test of whether all is covered to that tip.
func (s *syncer) awaitTip() ending {
	owner := s.session.Sources
	refresh := owner.Refresh()
	s.wants.Recheck()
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
