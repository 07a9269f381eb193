// Package dates turns what a user asked for into ledgers: dates, a checkpoint, or no bound at all.
package dates

import (
	"cmp"
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
)

// Request is a range as it was asked for. Times are Unix seconds, and zero is no bound.
type Request struct {
	From, To         uint32
	FromTime, ToTime int64
	// Earliest asks for all that the sources hold, even where no start would mean less or be refused.
	Earliest bool
	Follow   bool
	// MayBeEmpty means that it is no error if From has yet to close.
	MayBeEmpty bool

	// Resumed is what a checkpoint covers, and ResumedTime the date that its first run started from.
	Resumed     span.Span
	ResumedTime int64
	// Held are ledgers that earlier runs stored, and Times close times that they saw. With no start, the range goes on from the last.
	Held  span.Set
	Times []event.Mark
	// TimeEnds asks for close times near both ends of the range.
	TimeEnds bool
}

func (r *Request) resumes() bool { return r.Resumed.To != 0 }

func (r *Request) hasStart() bool { return r.From != 0 || r.FromTime != 0 }

// Range is a settled range.
type Range struct {
	// Ledgers ends just before it starts if there is nothing to scan yet.
	Ledgers span.Span
	// End is the last ledger that was asked for, or zero.
	End uint32
	// The ledgers before KeepFrom are in the range only because a live source had them, and may be lost as its window slides.
	KeepFrom uint32
}

// Settler settles one range.
type Settler struct {
	request Request
	roster  *health.Roster
	dates   dates
	opening opening
}

// NewSettler returns a settler whose patience with spare sources suits a scan's timeout, in milliseconds.
func NewSettler(request Request, r *health.Roster, asker *health.Asker, clock *clock.Clock, timeout int64) *Settler {
	return &Settler{
		request: request, roster: r,
		dates:   dates{calendar: calendar{roster: r, asker: asker, known: slices.Clone(request.Times), held: request.Held}, clock: clock},
		opening: opening{roster: r, asker: asker, clock: clock, timeout: timeout},
	}
}

// Times yields every close time that is known, in no order.
func (s *Settler) Times(yield func(event.Mark) bool) { s.dates.times(yield) }

// Settle returns the range, or why there can be none. With neither, it has asked the sources, and must be called again.
func (s *Settler) Settle() (*Range, *fault.Error) {
	if held := s.alreadyHeld(); held != nil {
		return held, nil
	}
	if open, err := s.opening.finish(); !open {
		return nil, err
	}
	r := &s.request
	if (r.FromTime != 0 || r.ToTime != 0 || s.roster.Chain.Earlier.Time != 0) && !s.dates.timesOldest() {
		return nil, nil
	}
	if r.resumes() && s.roster.Live() != nil {
		if err := chain.CheckReached(r.Resumed.To, s.roster.Extent().To); err != nil {
			return nil, err
		}
	}
	from, err := s.start()
	if from == 0 {
		return nil, err
	}
	settled, err := s.endFrom(from)
	if settled == nil || !s.timeEnds(settled.Ledgers) {
		return nil, err
	}
	s.dates.withdraw()
	if !r.hasStart() && !r.resumes() && (len(r.Held) == 0 || r.Earliest) {
		settled.KeepFrom = s.firstLasting(settled.Ledgers.To)
	}
	return settled, nil
}

// alreadyHeld settles a range that needs no source, since earlier runs have all of it.
func (s *Settler) alreadyHeld() *Range {
	r := &s.request
	if len(r.Held) == 0 || r.Earliest {
		return nil
	}
	ledgers := span.Span{From: r.From, To: r.To}
	if r.ToTime != 0 {
		ledgers.To = max(s.dates.bracket(r.ToTime).above.Ledger, 1) - 1
	}
	if r.FromTime != 0 {
		ledgers.From = firstIn(s.dates.bracket(r.FromTime-1), r.FromTime)
	} else if r.From == 0 {
		ledgers.From = ledgers.To
	}
	if ledgers.From == 0 || ledgers.Empty() || !r.Held.Covers(ledgers) {
		return nil
	}
	return &Range{Ledgers: ledgers, End: ledgers.To}
}

// start returns the first ledger. Zero with no error means to wait.
func (s *Settler) start() (from uint32, err *fault.Error) {
	r := &s.request
	if from = r.From; r.FromTime != 0 && r.FromTime != r.ResumedTime {
		if from, err = s.dates.from(r.FromTime, r.Follow || r.resumes()); from == 0 {
			return 0, err
		}
	}
	switch {
	case r.resumes() && (from != 0 && (from < r.Resumed.From || from > r.Resumed.To+1) || r.To != 0 && r.To < r.Resumed.From):
		return 0, &fault.Error{Code: fault.InvalidCheckpoint, Remedy: fault.StartAfresh, Message: "the checkpoint covers the ledgers from " +
			text.Int(r.Resumed.From) + " through " + text.Int(r.Resumed.To) + ", and this range does not go on from there. Scan as before"}
	case r.resumes() && r.Earliest && slices.ContainsFunc(s.roster.Members, func(m *health.Member) bool { return !s.dates.findOldest(m) }):
		return 0, nil // the user must hear if a source goes back further than the checkpoint
	case r.resumes():
		return r.Resumed.To + 1, nil
	case from != 0:
		return from, nil
	case len(r.Held) > 0 && !r.Earliest:
		return r.Held.Extent().To + 1, nil
	}
	return s.dates.earliest()
}

// firstLasting returns the first ledger that will not slide away, but none after last.
func (s *Settler) firstLasting(last uint32) uint32 {
	for _, m := range s.roster.Members {
		if oldest := m.Facts().Oldest.Ledger; !m.Traits().Live && oldest != 0 {
			last = min(last, oldest)
		}
	}
	if held := s.request.Held; len(held) > 0 {
		return min(last, held[0].From)
	}
	return last
}

// endFrom completes a range. With neither a range nor an error, it is waiting for the sources.
func (s *Settler) endFrom(from uint32) (_ *Range, err *fault.Error) {
	r := &s.request
	end := r.To
	if r.ToTime != 0 {
		if end, err = s.dates.through(r.ToTime, r.hasStart() || r.resumes() || len(r.Held) > 0); end == 0 {
			return nil, err
		}
		if end == tip {
			end = 0
		}
	}
	to := end
	if end == 0 || r.Follow {
		if met, err := s.roster.Require(s.roster.Freshest); !met {
			return nil, err
		}
		if !s.dates.hintEnd() {
			return nil, nil
		}
		to = min(s.roster.Extent().To, cmp.Or(end, tip))
	}
	settled := &Range{Ledgers: span.Span{From: from, To: max(to, from-1)}, End: end}
	if to < from {
		return s.judgeEmpty(settled)
	}
	return settled, nil
}

// judgeEmpty says whether it is an error that a range has no ledger. Where it ends
// before the sources begin, it returns its last ledger, so that the planner says why.
func (s *Settler) judgeEmpty(empty *Range) (*Range, *fault.Error) {
	r, from, end := &s.request, empty.Ledgers.From, empty.End
	goesOn := !r.hasStart() && len(r.Held) > 0 && !r.Earliest
	switch {
	case r.resumes() || r.MayBeEmpty:
	case end == 0 || end >= from:
		if !r.Follow && r.FromTime == 0 && !r.Held.Covers(span.Span{From: from - 1, To: from - 1}) {
			return nil, s.roster.NotYet(span.Span{From: from, To: from})
		}
	case goesOn && !r.Held.Covers(span.Span{From: end, To: end}):
		return nil, &fault.Error{Code: fault.InvalidArgument, Remedy: fault.GiveStart, Message: "with no start, the range goes on from ledger " +
			text.Int(from) + ", but it ends at ledger " + text.Int(end) + ", which no earlier run covered"}
	case goesOn, r.FromTime != 0 && r.ToTime != 0: // no ledger closed between the two dates
	case r.hasStart():
		return nil, fault.New(fault.InvalidArgument, "the range starts at ledger "+text.Int(from)+", after its end at ledger "+text.Int(end)+". Check the date")
	default:
		empty.Ledgers = span.Span{From: end, To: end}
	}
	return empty, nil
}

// timeEnds gets close times near both ends of the range, from a source that gives none with its pages.
func (s *Settler) timeEnds(ledgers span.Span) (done bool) {
	if !s.request.TimeEnds || ledgers.Empty() {
		return true
	}
	for i, ledger := range [...]uint32{ledgers.From, ledgers.To} {
		m := s.dates.holderOf(ledger, func(*health.Member) bool { return true })
		if m == nil || m.Traits().TimeGrain <= 1 || ledger <= m.Facts().Oldest.Ledger || ledger >= m.Facts().Latest.Ledger {
			continue
		}
		if !s.dates.learn(m, ledger, [...]int64{forStart, forEnd}[i]) {
			return false
		}
	}
	return true
}
