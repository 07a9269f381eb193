// Package scan is the sink that reads one range. It puts the planner's
// pages in chain order, and delivers them with checkpoints and progress.
package scan

import (
	"cmp"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/mask"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/wire"
	"github.com/stealthscan/stealthscan/wasm/internal/format/checkpoint"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/session"
	"github.com/stealthscan/stealthscan/wasm/internal/session/settings"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/plan"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/watch"
)

// scan is one scan's state.
type scan struct {
	*session.Session
	settings *settings.Settings
	settler  *dates.Settler
	planner  *plan.Planner
	watchdog watch.Watchdog
	follower watch.Follower
	doubt    doubt

	// settled is nil until the scan has begun. Its end grows as the scan follows the chain.
	settled *dates.Range
	line    line
	output  output
	tracker tracker
}

// Start checks the settings, and starts a scan for these recipients.
func Start(host session.Host, settingsJSON []byte, metaAddresses []string) (*session.Session, *fault.Error) {
	given, err := settings.Read(settingsJSON)
	if err != nil {
		return nil, err
	}
	if given.Mode != settings.Scan {
		metaAddresses = nil
	} else if len(metaAddresses) == 0 {
		return nil, fault.New(fault.InvalidKey, "no key was given. A scan needs a meta-address and its viewing key")
	}
	saved := checkpoint.New(metaAddresses, given.Contracts, given.Tags)
	known, err := recall(given, saved)
	if err != nil {
		return nil, err
	}
	s := &scan{Session: session.New(host, given, len(metaAddresses), span.OldestFirst, known), settings: given}
	s.settler = dates.NewSettler(given.Range, s.Roster, s.Asker, s.Clock, given.Timeout)
	s.line = line{parts: s.Matching, keepsStart: given.Mode == settings.Index}
	s.planner = plan.New(plan.Config{Caller: s.Caller, Asker: s.Asker, Parts: s.Matching, Sink: &s.line, Order: span.OldestFirst, Sequential: given.Sequential})
	s.watchdog = watch.Watchdog{Caller: s.Caller, Asker: s.Asker, Planner: s.planner, Timeout: given.Timeout}
	s.follower = watch.Follower{Caller: s.Caller, Asker: s.Asker}
	s.tracker = tracker{session: s.Session, line: &s.line, saved: saved, saves: given.Checkpoints, resumed: given.Range.Resumed}
	switch renderer := (event.Renderer{Contracts: given.Contracts}); given.Mode {
	case settings.Scan:
		s.output = &matchOutput{outbox: s.Outbox, tracker: &s.tracker, renderer: renderer, metaAddresses: metaAddresses}
	case settings.Fetch:
		s.output = &announcementOutput{outbox: s.Outbox, tracker: &s.tracker, renderer: renderer, after: given.After}
	case settings.Index:
		s.output = &indexOutput{outbox: s.Outbox, chain: known, settler: s.settler, network: given.StoredNetwork}
	}
	s.Run(s.step)
	return s.Session, nil
}

// recall takes up what earlier runs stored, and returns what that says of the chain.
func recall(given *settings.Settings, saved *checkpoint.Checkpoint) (*chain.Chain, *fault.Error) {
	known := &chain.Chain{Named: given.Passphrase}
	saved.FromTime = given.Range.FromTime
	if given.Checkpoint != "" {
		if err := saved.Resume(given.Checkpoint); err != nil {
			return nil, err
		}
		given.Range.Resumed, given.Range.ResumedTime = saved.Covered, saved.FromTime
		known.Earlier, known.Accept = saved.Mark, saved.CheckNetwork
	}
	if times := given.Range.Times; len(times) > 0 {
		known.Earlier = times[len(times)-1]
	}
	if stored := given.StoredNetwork; stored != "" {
		known.Accept = func(passphrase, claim string) *fault.Error {
			if passphrase == stored {
				return nil
			}
			return &fault.Error{Code: fault.WrongNetwork, Remedy: fault.MatchNetworks, Message: claim + ", but what was stored is of " + mask.Quote(stored)}
		}
	}
	return known, nil
}

// step does all that the latest input has made possible.
func (s *scan) step() (over bool) {
	if s.Broken != nil {
		s.end(s.Broken)
		return true
	}
	if s.settled == nil {
		if err := s.prepare(); err != nil {
			s.end(err)
			return true
		}
	}
	if s.settled == nil {
		return false
	}
	s.advance()
	doubting := s.line.failure == nil && s.caughtUp() && s.doubt.step(s.Session, s.settled.Ledgers, s.tracker.counts.Seen > 0 || s.settings.Checkpoint != "")
	if s.line.failure != nil && s.line.next == s.line.failsAt || s.line.failure == nil && s.finished() && !doubting {
		s.end(s.line.failure)
		return true
	}
	if s.settings.Range.Follow && s.caughtUp() && !s.finished() && !s.tracker.following {
		s.tracker.startFollowing()
	}
	s.tracker.report()
	return false
}

// prepare works towards a settled range that the sources claim to have.
func (s *scan) prepare() *fault.Error {
	if s.Roster.Fatal != nil {
		return s.Roster.Fatal
	}
	settled, err := s.settler.Settle()
	if settled != nil {
		wanted := s.settings.Range.Held.Lacks(settled.Ledgers)
		var claimed bool
		if claimed, err = s.planner.Check(wanted); claimed {
			return s.begin(settled, wanted)
		}
	}
	if err != nil {
		return err
	}
	s.Asker.Step()
	if stall := s.watchdog.Check(false); !s.settings.Range.Follow {
		return stall
	}
	return nil
}

func (s *scan) begin(settled *dates.Range, wanted span.Set) *fault.Error {
	given := s.settings
	if given.Mode == settings.Index && len(wanted) > 0 && s.Roster.Chain.Passphrase()+given.StoredNetwork == "" {
		return fault.New(fault.Refused, "packs must name their network, and no source does. Add one that does")
	}
	// The range is cut down to what earlier runs have left to do.
	settled.Ledgers.From = cmp.Or(wanted.Extent().From, settled.Ledgers.To+1)
	s.settled, s.line.next = settled, settled.Ledgers.From
	s.planner.KeepFrom = settled.KeepFrom
	if given.Range.Follow {
		s.planner.GrowsFrom = settled.Ledgers.To + 1
	}
	s.want(settled.Ledgers)
	// Only a start that came from a date is worth a checkpoint that covers nothing: it spares the next run the search.
	s.tracker.begin(&settled.Ledgers, given.Range.FromTime != 0, s.settler.Times)
	if warning := olderHistory(s.Roster, &given.Range); warning != nil {
		s.Outbox.Warn(warning)
	}
	if warning := watch.UnknownEnd(s.Roster); warning != nil && (settled.End == 0 || given.Range.Follow) {
		warning.Message += ". If it holds later ones, give an end"
		s.Outbox.Warn(warning)
	}
	if warning := watch.StartAhead(s.Roster, settled.Ledgers.From); warning != nil && given.Range.Follow {
		s.Outbox.Warn(warning)
	}
	return nil
}

// want asks the planner for some ledgers, and passes over those that earlier runs stored.
func (s *scan) want(ledgers span.Span) {
	for _, held := range s.settings.Range.Held {
		s.line.passOver(held.Within(ledgers))
	}
	for _, lacked := range s.settings.Range.Held.Lacks(ledgers) {
		s.planner.Want(lacked)
	}
}

// advance fetches and delivers for as long as either makes room for the other.
func (s *scan) advance() {
	s.abort(s.Roster.Fatal)
	follows := s.settings.Range.Follow && s.line.failure == nil
	if follows {
		tip := min(s.Roster.Extent().To, cmp.Or(s.settled.End, eventid.MaxLedger))
		if ledgers := &s.settled.Ledgers; tip > ledgers.To {
			s.want(span.Span{From: ledgers.To + 1, To: tip})
			ledgers.To = tip
			s.tracker.noteTimes(s.Roster.Times)
		}
	}
	for moved := true; moved; {
		if s.line.failure != nil {
			s.planner.Abandon(span.Span{From: s.line.failsAt, To: eventid.MaxLedger})
		}
		moved = s.planner.Step(plan.Backlog{Pages: len(s.line.pages), Bytes: s.Matching.HeldBytes(), Awaits: s.line.next})
		moved = s.deliver() || moved
	}
	if follows {
		s.abort(s.follower.Step(s.caughtUp(), s.watchdog.InOutage()))
	}
	if s.planner.Status().Trying || s.line.failure == nil && !s.finished() {
		s.Asker.Step()
		if stall := s.watchdog.Check(true); !follows {
			s.abort(stall)
		}
	}
}

// abort fails the scan at the end of what has been proved without a break, unless err is nil.
func (s *scan) abort(err *fault.Error) {
	if err != nil {
		s.line.failAt(s.line.provedUpTo(), err)
		s.planner.Abandon(span.Span{From: 1, To: eventid.MaxLedger})
	}
}

// deliver delivers all that chain order allows, and reports whether that finished a page.
func (s *scan) deliver() (finished bool) {
	for page := s.line.head(); page != nil; page = s.line.head() {
		if page.slid != nil {
			s.slideTo(page.Ledgers.To + 1)
		} else if whole := page.held || s.output.deliver(page); !whole {
			break
		}
		s.tracker.pass(page)
		s.line.pop()
		finished = true
	}
	return finished
}

func (s *scan) slideTo(from uint32) {
	if ledgers := &s.settled.Ledgers; s.line.next > ledgers.From {
		s.Outbox.Warn(&fault.Warning{Code: fault.StartMoved, MissingFrom: s.line.next, MissingTo: from - 1, Message: "ledgers up to " + text.Int(from-1) +
			" left the node's window during the scan, so the range covered starts at " + text.Int(from)})
	}
	s.settled.Ledgers.From = from
}

// caughtUp reports whether every ledger that is known to exist has been delivered.
func (s *scan) caughtUp() bool { return s.line.next > s.settled.Ledgers.To }

func (s *scan) finished() bool {
	return s.caughtUp() && (!s.settings.Range.Follow || s.settled.End != 0 && s.settled.Ledgers.To >= s.settled.End)
}

// end makes the last deliveries.
func (s *scan) end(err *fault.Error) {
	s.Client.Stop()
	s.tracker.save()
	s.tracker.deliverProgress()
	if err == nil {
		s.Outbox.Put(wire.Done, nil)
	} else {
		s.Outbox.Put(wire.Failed, s.tracker.place(*err).JSON())
	}
}
