package watch

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
)

const (
	// pollInterval leaves time for the poll and a page within two seconds of a new ledger, in milliseconds.
	pollInterval = 1300
	// A pace outside these bounds is no rhythm to go by.
	quickestPace, slowestPace = 2500, 7000
)

// rhythm says when to poll. Ledgers close at a steady pace, so just after one there is no point in asking.
type rhythm struct {
	// pace is the time between two ledgers, or zero while they keep none.
	pace int64
	// The latest ledger closed after closedAfter, and the last poll that did not show a newer one began at missedAt.
	closedAfter, missedAt int64
	// The last steps ledgers came one at a time, since a time.
	steps, since int64
}

// seed takes the pace from a window whose latest ledger has just closed, at a Unix time in milliseconds.
func (r *rhythm) seed(oldest, latest event.Mark, wall int64) {
	if age := wall - 1000*latest.Time; oldest.Time != 0 && latest.Ledger > oldest.Ledger && age > -slowestPace && age < 2*slowestPace {
		r.setPace(1000 * (latest.Time - oldest.Time) / int64(latest.Ledger-oldest.Ledger))
	}
}

func (r *rhythm) setPace(pace int64) {
	if r.pace = pace; pace < quickestPace || pace > slowestPace {
		r.pace = 0
	}
}

// soonest is the least time between two ledgers.
func (r *rhythm) soonest() int64 { return r.pace * 4 / 5 }

// next takes in the new ledgers that a poll showed, and returns when to begin the next one.
func (r *rhythm) next(polledAt int64, ledgers uint32) int64 {
	const telling, forgetAfter = 4, 32
	switch {
	case ledgers == 0:
		r.missedAt = polledAt
		return polledAt + pollInterval
	case ledgers > 1 || polledAt-r.closedAfter > 3*slowestPace:
		r.pace, r.steps, r.since = 0, 0, polledAt
	case r.since == 0:
		r.since = polledAt
	default:
		if r.steps++; r.steps >= telling {
			r.setPace((polledAt - r.since) / r.steps)
		}
		if r.steps >= forgetAfter {
			r.steps, r.since = 0, polledAt
		}
	}
	r.closedAfter = min(max(r.missedAt, r.closedAfter+r.soonest()), polledAt)
	r.missedAt = polledAt
	return max(r.closedAfter+r.soonest(), polledAt) + pollInterval
}
