// Package dates turns what a user asked for into ledgers: dates, a checkpoint, or no bound at all.
//
// An answer may need replies from the sources. A method then asks for those, says that it is not done, and is called again later.
package dates

import (
	"cmp"

	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
)

// Finder answers questions about starts and times.
type Finder struct {
	calendar
	examiner *health.Examiner
	clock    *clock.Clock
	timeout  int64

	// firstReadableAt is when a source first could be read, or clock.Never. The wait for the others counts from then.
	firstReadableAt int64
	opened          bool
	// outage is that of the sources which a method has had to wait for, since TakeOutage was last called.
	outage health.Outage
	// around is the closed bracket that TimeOf last used. Payments come in runs, so it often serves again.
	around bracket
}

// NewFinder returns a finder whose patience with spare sources suits a timeout, in milliseconds.
func NewFinder(caller *health.Caller, asker *health.Asker, timeout int64) *Finder {
	return &Finder{
		calendar:        calendar{roster: caller.Roster, asker: asker},
		examiner:        caller.Examiner,
		clock:           caller.Clock,
		timeout:         timeout,
		firstReadableAt: clock.Never,
	}
}

// TakeOutage returns the outage that has held up an answer since it was last called, if one has.
func (f *Finder) TakeOutage() health.Outage {
	outage := f.outage
	f.outage = health.Outage{}
	return outage
}

// await notes that an answer is waiting for any one of the members that fit.
func (f *Finder) await(fits func(*health.Member) bool) {
	if outage := f.roster.OutageOf(fits); f.outage.Cause == nil || outage.Rejected {
		f.outage = outage
	}
}

// awaitProbe notes that an answer is waiting for a probe, which may keep failing though its member answers other questions.
func (f *Finder) awaitProbe() {
	if q := f.pending.inquiry; q != nil && f.outage.Cause == nil {
		f.outage = q.Outage()
	}
}

// Opened reports whether the sources have had their time to describe themselves. The first to do so may be a stale one.
// Once one has, those that are slow or down are not waited for long.
func (f *Finder) Opened() bool {
	if !f.opened {
		f.opened = f.hasWaitedEnough()
	}
	return f.opened
}

func (f *Finder) hasWaitedEnough() bool {
	const usualGrace = 2000
	if f.roster.Best(health.Any) == nil {
		f.await(health.Any)
		return false
	}
	if f.roster.Find((*health.Member).Disputed) != nil {
		return false
	}
	f.firstReadableAt = min(f.firstReadableAt, f.clock.Now())
	grace := min(usualGrace, f.timeout/2)
	// A large answer on a slow link is worth more of a wait than silence is.
	if f.asker.Open(func(q *health.Inquiry) bool { return !q.Member.Readable() && q.Arriving() }) != nil {
		grace = f.timeout / 2
	}
	return f.roster.Find((*health.Member).Awaited) == nil || f.clock.Await(f.firstReadableAt+grace)
}

// TipKnown reports whether a source that can say where the chain ends has done so, as far as it can.
func (f *Finder) TipKnown() bool {
	if f.roster.Best(f.roster.KnowsTip) == nil {
		return false
	}
	return f.roster.UnlocatedTip() == nil || f.Opened() && f.hintEnd()
}

// Earliest is how far the search for the first ledger that any source has has come.
type Earliest struct {
	// Ledger is the oldest that a readable source is known to have, or zero.
	Ledger uint32
	// Done means that every lasting kind of source has said where it begins. Without one, a range would shrink with no word.
	Done bool
	// Lasting is the oldest ledger that such a source has, or zero.
	Lasting uint32
	// Blocked means that it is not Done because such a source is down.
	Blocked bool
	// Err is why a search that is Done has found no sure answer, or nil.
	Err *fault.Error
}

// Earliest looks for the first ledger that any source has. If the caller cannot do without it, a source that is down is an outage.
func (f *Finder) Earliest(needed bool) Earliest {
	found := f.earliestKnown()
	for _, m := range f.roster {
		if m.Traits().Live {
			continue
		}
		// A source of the same kind may be a copy, unless it lacks a contract.
		isAlike := func(other *health.Member) bool {
			return other == m || other.Traits().Cost == m.Traits().Cost && other.Facts().Lacks == 0
		}
		if f.roster.Best(isAlike) == nil {
			found.Blocked = f.roster.Find(func(other *health.Member) bool { return isAlike(other) && !other.Down() }) == nil
			if needed {
				f.await(isAlike)
			}
			return found
		}
		if !f.findOldest(m) {
			f.awaitProbe()
			return found
		}
		if m.Unlocated() {
			found.Err = &fault.Error{Code: fault.MissingLedgers, Source: m.Label, Message: "probing found no ledger in " + m.Label + ". Give one that it holds as the start"}
		}
	}
	unlocated := found.Err
	found = f.earliestKnown()
	found.Err = unlocated
	if found.Ledger == 0 && found.Err == nil {
		found.Err = f.blame(fault.New(fault.MissingLedgers, "the sources hold no ledgers. Check them, or wait for the index to write some"))
	}
	found.Done = found.Ledger != 0 || found.Err != nil
	return found
}

// earliestKnown goes by what the readable members have said. A node's window does not grow on the word of one reply.
func (f *Finder) earliestKnown() (found Earliest) {
	lowest := func(known, other uint32) uint32 { return min(cmp.Or(known, other), other) }
	for _, m := range f.roster {
		oldest := m.Facts().Oldest.Ledger
		if !m.Readable() || oldest == 0 {
			continue
		}
		found.Ledger = lowest(found.Ledger, max(oldest, m.OldestClaimed(f.examiner.Follows())))
		if !m.Traits().Live {
			found.Lasting = lowest(found.Lasting, oldest)
		}
	}
	return found
}

// blame returns the error for something that the readable members lack. It waits, and returns nil, while another may turn out to have it.
func (f *Finder) blame(lack *fault.Error) *fault.Error {
	isAway := func(m *health.Member) bool { return !m.Current() }
	if f.roster.Find(isAway) == nil {
		return lack
	}
	f.await(isAway)
	return nil
}

// Found is how far the search for a date has come.
type Found struct {
	// Until the search is Done, Ledger is one that is known to be after the date, or zero. Then it is no later than
	// the first that closed at or after the date. That is Proved by a close time, unless no source reaches back so far.
	Ledger       uint32
	Done, Proved bool
	// Floor is the first ledger that a date which is not proved could be, at any pace.
	Floor uint32
}

// FirstAt looks for the first ledger from a time on. Without probing, it goes by the close times that are known if they reach the time.
func (f *Finder) FirstAt(time int64, probing bool) Found {
	b := f.bracket(time - 1)
	if probing || firstIn(b, time) == 0 {
		done := f.timeOldest()
		if done {
			b, done = f.search(time - 1)
		}
		if !done {
			f.awaitProbe()
			return Found{Ledger: b.above.Ledger}
		}
	}
	if first := firstIn(b, time); first != 0 {
		return Found{Ledger: first, Done: true, Proved: true}
	}
	// Files that are down are not waited for, since a guess shows their ledgers as a gap. It is tried again when they are back.
	mayPlaceIt := func(m *health.Member) bool {
		return m.Awaited() || !m.Readable() && canBeProbed(m) && (m.Facts().Described && !m.Traits().Live || f.roster.Live() == nil)
	}
	if f.roster.Find(mayPlaceIt) != nil {
		f.await(mayPlaceIt)
		return Found{Ledger: b.above.Ledger}
	}
	return guessBefore(b.above, time)
}

// guessBefore estimates the first ledger from a time on, by the oldest close time that is known, which is later.
func guessBefore(oldest event.Mark, time int64) Found {
	// No run of ledgers has closed quicker than this many seconds each, and none can close quicker than one.
	const quickestPace = 4
	if oldest.Ledger == 0 {
		return Found{Ledger: 1, Done: true}
	}
	atPace := func(pace int64) uint32 { return uint32(max(int64(oldest.Ledger)-(oldest.Time-time)/pace-1, 1)) }
	return Found{Ledger: atPace(quickestPace), Floor: atPace(1), Done: true}
}

// Times yields the close times of ledgers that a source has shown, in no order. They do not include a tip that is only claimed.
func (f *Finder) Times(yield func(event.Mark) bool) {
	f.takeAnswer()
	f.times(yield)
}

// StatedTime returns when a source says that a ledger closed, or zero. That may be a tip's time, so it is for showing and not for storing.
func (f *Finder) StatedTime(ledger uint32) int64 {
	for _, m := range f.roster {
		if tip := m.Facts().Latest; m.Readable() && tip.Ledger == ledger && tip.Time != 0 {
			return tip.Time
		}
	}
	for mark := range f.times {
		if mark.Ledger == ledger {
			return mark.Time
		}
	}
	return 0
}

// TimeOf estimates when a ledger closed, from the close times on either side. It is zero if none is known.
func (f *Finder) TimeOf(ledger uint32) int64 {
	b := f.around
	if !b.closed() || ledger < b.below.Ledger || ledger > b.above.Ledger {
		b = f.bracketLedger(ledger)
		f.around = b
	}
	return Estimate(b.below, b.above, ledger)
}

// Estimate estimates when a ledger closed from two close times, the older first. Either may be zero. It is zero if both are.
func Estimate(older, newer event.Mark, ledger uint32) int64 {
	switch {
	case older.Time == 0 || ledger >= newer.Ledger && newer.Time != 0:
		return Extrapolate(newer, ledger)
	case newer.Time == 0 || ledger <= older.Ledger:
		return Extrapolate(older, ledger)
	}
	return older.Time + (newer.Time-older.Time)*int64(ledger-older.Ledger)/int64(newer.Ledger-older.Ledger)
}

func (f *Finder) bracketLedger(ledger uint32) bracket {
	var b bracket
	for mark := range f.times {
		b.narrow(mark, mark.Ledger <= ledger)
	}
	for _, m := range f.roster {
		b.narrow(m.Vouched(), m.Vouched().Ledger <= ledger)
	}
	trusted := f.examiner.Chain.Times()
	b.narrow(trusted.First, trusted.First.Ledger <= ledger)
	b.narrow(trusted.Last, trusted.Last.Ledger <= ledger)
	return b
}

// Extrapolate estimates when a ledger closed from one close time, at the usual pace. It is zero if that time is unknown.
func Extrapolate(from event.Mark, ledger uint32) int64 {
	if from.Time == 0 {
		return 0
	}
	return from.Time + chain.UsualPace*(int64(ledger)-int64(from.Ledger))
}
