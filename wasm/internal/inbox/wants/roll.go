package wants

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
)

// roll is a tracker's recipients, parted by their stage.
type roll struct {
	// Until the next tidy, each list may also have recipients that have since left its stage.
	unfinished, finished []*Recipient
	// ofFinished is the standing of the finished ones. It is out of date while hasStrays is set, which means that one has left them.
	ofFinished Standing
	hasStrays  bool
	// groupFrom is the first ledger that any member of the group follows from, or zero if there is no member. No member follows from after lastFrom.
	groupFrom, lastFrom uint32
}

func (l *roll) reopen(r *Recipient) {
	mayHaveLeftGroup := r.stage == unfinished && r.FollowsFrom == 0 && l.groupFrom != 0
	if r.stage == finished || mayHaveLeftGroup {
		l.hasStrays = true
	}
	if r.stage != unfinished {
		r.stage = unfinished
		l.unfinished = append(l.unfinished, r)
	}
}

func (l *roll) reopenAll() {
	for _, r := range l.finished {
		if r.stage == finished {
			l.reopen(r)
		}
	}
}

// drop is final. A recipient who is added again is a new one.
func (l *roll) drop(r *Recipient) {
	r.stage = absent
	l.hasStrays = true
}

func (l *roll) finish(r *Recipient, own *Standing) {
	r.stage = finished
	r.own = finishedStanding{top: own.Top, undeclaredStart: own.UndeclaredStart}
	l.finished = append(l.finished, r)
	l.ofFinished.add(own)
}

// finishedStanding is what a finished recipient adds to the standing, beside its reach.
type finishedStanding struct{ top, undeclaredStart uint32 }

// tidy takes the strays off the lists, and sums up the rest again.
func (l *roll) tidy() {
	if !l.hasStrays {
		return
	}
	l.hasStrays = false
	l.unfinished = slices.DeleteFunc(l.unfinished, func(r *Recipient) bool { return r.stage != unfinished })
	l.finished = slices.DeleteFunc(l.finished, func(r *Recipient) bool { return r.stage != finished })
	l.ofFinished = Standing{}
	for _, r := range l.finished {
		l.ofFinished.add(&Standing{Top: r.own.top, LastStart: r.Reach, UndeclaredStart: r.own.undeclaredStart, begun: 1, reachSum: float64(r.Reach)})
	}
	l.groupFrom = 0
	for _, r := range slices.Concat(l.unfinished, l.finished) {
		l.noteMember(r)
	}
}

func (l *roll) noteMember(r *Recipient) {
	l.groupFrom = book.Lowest(l.groupFrom, r.FollowsFrom)
	l.lastFrom = max(l.lastFrom, r.FollowsFrom)
}

// countLacked adds up how many of the ledgers that the group lacks are wanted for each of its members.
func (l *roll) countLacked(lacked span.Set, members int) (count float64) {
	if len(lacked) == 0 || lacked[0].From >= l.lastFrom {
		return float64(lacked.Len()) * float64(members)
	}
	for _, r := range slices.Concat(l.unfinished, l.finished) {
		if r.FollowsFrom != 0 {
			count += float64(lacked.Without(span.Span{From: 1, To: r.FollowsFrom - 1}).Len())
		}
	}
	return count
}
