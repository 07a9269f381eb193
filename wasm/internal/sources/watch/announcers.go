package watch

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Announcers finds out whether the contracts exist on the network. One that does not looks just like one that is quiet.
type Announcers struct {
	inquiry  *health.Inquiry
	answered bool
	warnings []*fault.Warning

	askAt, pause int64
}

// Ask asks a live source, if there is one. One that cannot say is not asked twice.
func (a *Announcers) Ask(r *health.Roster, asker *health.Asker) {
	live := r.Live()
	if live == nil {
		return
	}
	a.inquiry = asker.Ask(live, source.Question{Topic: source.Announcers})
	a.inquiry.Answer = func(answer source.Outcome) {
		a.answered, a.warnings = true, nil
		for _, contract := range answer.Missing {
			a.warnings = append(a.warnings, &fault.Warning{Code: fault.AnnouncerMissing, Source: live.Label, Message: "contract " + contract +
				" does not exist on this network, so no payment can be announced by it. Check the id and the network: a testnet reset erases every contract"})
		}
	}
}

// Pending reports whether the question is still open.
func (a *Announcers) Pending(asker *health.Asker) bool {
	return asker.Open(func(q *health.Inquiry) bool { return q == a.inquiry }) != nil
}

// Recheck asks at once, and ever less often after that, until every contract has been seen to exist.
func (a *Announcers) Recheck(r *health.Roster, asker *health.Asker, clock *clock.Clock) {
	const firstPause, longestPause = 30_000, 3_600_000
	if a.answered && len(a.warnings) == 0 || !clock.Await(a.askAt) {
		return
	}
	a.pause = min(max(2*a.pause, firstPause), longestPause)
	a.askAt = clock.Now() + a.pause
	a.Ask(r, asker)
}

// Warnings names the contracts that were missing at the last answer.
func (a *Announcers) Warnings() []*fault.Warning { return a.warnings }
