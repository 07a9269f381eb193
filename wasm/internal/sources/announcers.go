package sources

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// announcers finds out whether the contracts exist on the network. One that does not looks just like one that is quiet.
type announcers struct {
	roster health.Roster
	asker  *health.Asker
	clock  *clock.Clock

	// inquiry is the latest question, until its answer has been taken.
	inquiry *health.Inquiry
	// allExist is set once an answer has shown that, and ends the asking. Until then, missing warns of those that the last answer lacked.
	allExist bool
	missing  []*fault.Warning
	// askAt is when to ask next, and pause the time before that.
	askAt, pause int64
}

// step asks a node at once, and ever less often after that, until every contract has been seen to exist.
func (a *announcers) step() {
	const firstPause, longestPause = 30_000, 3_600_000
	if a.inquiry != nil && a.inquiry.Answer != nil {
		a.take(a.inquiry.Member, a.inquiry.Answer.Missing)
		a.inquiry = nil
	}
	live := a.roster.Live()
	if a.allExist || live == nil || !a.clock.Await(a.askAt) {
		return
	}
	a.pause = min(max(2*a.pause, firstPause), longestPause)
	a.askAt = a.clock.Now() + a.pause
	a.inquiry = a.asker.Ask(live, source.Question{Topic: source.Announcers})
}

func (a *announcers) take(from *health.Member, missing []string) {
	a.allExist = len(missing) == 0
	a.missing = nil
	for _, contract := range missing {
		a.missing = append(a.missing, &fault.Warning{Code: fault.AnnouncerMissing, Source: from.Label, Message: "contract " + contract +
			" does not exist on this network, so no payment can be announced by it. Check the id and the network: a testnet reset erases every contract"})
	}
}

// pending reports whether an answer is on its way. A node that cannot give one is not asked again until the pause is over.
func (a *announcers) pending() bool {
	return a.inquiry != nil && a.inquiry.Member.Readable() && a.asker.IsOpen(a.inquiry)
}
