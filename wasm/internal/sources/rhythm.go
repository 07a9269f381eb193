package sources

import "github.com/stealthscan/stealthscan/wasm/internal/format/event"

// These times are in milliseconds.
const (
	// pollInterval leaves time for the poll and a page within two seconds of a new ledger.
	pollInterval = 1300
	// A pace outside these bounds is no rhythm to go by.
	quickestPace = 2500
	slowestPace  = 7000
)

// rhythm says when to poll. Ledgers close at a steady pace, so just after one there is no point in asking.
type rhythm struct {
	// pace is the time between two ledgers, or zero while they keep none.
	pace int64
	// closedAfter is a time before the latest ledger closed.
	closedAfter int64
	// missedAt is when the last poll began that did not show a newer ledger.
	missedAt int64
	// steps counts the ledgers that have come one at a time, from the poll at steadySince on.
	steps       int64
	steadySince int64
}

func newRhythm(now int64) rhythm { return rhythm{missedAt: now, closedAfter: now - slowestPace} }

// seed takes the pace from a window, if its latest ledger has just closed. wall is the Unix time in milliseconds.
func (r *rhythm) seed(oldest, latest event.Mark, wall int64) {
	age := wall - 1000*latest.Time
	isFresh := age > -slowestPace && age < 2*slowestPace
	if isFresh && oldest.Time != 0 && latest.Ledger > oldest.Ledger {
		r.setPace(1000 * (latest.Time - oldest.Time) / int64(latest.Ledger-oldest.Ledger))
	}
}

func (r *rhythm) setPace(pace int64) {
	r.pace = pace
	if pace < quickestPace || pace > slowestPace {
		r.pace = 0
	}
}

// soonest returns the least time between two ledgers.
func (r *rhythm) soonest() int64 { return r.pace * 4 / 5 }

// next takes in the number of new ledgers that a poll showed, and returns when to begin the next poll.
func (r *rhythm) next(polledAt int64, ledgers uint32) int64 {
	switch {
	case ledgers == 0:
		r.missedAt = polledAt
		return polledAt + pollInterval
	case ledgers > 1 || polledAt-r.closedAfter > 3*slowestPace:
		r.pace = 0
		r.restart(polledAt)
	case r.steadySince == 0:
		r.restart(polledAt)
	default:
		r.step(polledAt)
	}
	r.closedAfter = min(max(r.missedAt, r.closedAfter+r.soonest()), polledAt)
	r.missedAt = polledAt
	return max(r.closedAfter+r.soonest(), polledAt) + pollInterval
}

func (r *rhythm) restart(polledAt int64) {
	r.steps = 0
	r.steadySince = polledAt
}

// step counts one more ledger that came alone, and measures the pace once there are enough.
func (r *rhythm) step(polledAt int64) {
	const enough, forgetAfter = 4, 32
	r.steps++
	if r.steps >= enough {
		r.setPace((polledAt - r.steadySince) / r.steps)
	}
	if r.steps >= forgetAfter {
		r.restart(polledAt)
	}
}
