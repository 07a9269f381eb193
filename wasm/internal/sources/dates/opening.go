package dates

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/health"
)

// opening waits for the sources to describe themselves. Once one has, those that are slow or down are not waited for long.
type opening struct {
	roster  *health.Roster
	asker   *health.Asker
	clock   *clock.Clock
	timeout int64

	graceBegan bool
	graceAt    int64
}

// finish reports whether the wait is over, or why no source will ever be usable.
func (o *opening) finish() (over bool, err *fault.Error) {
	const usualGrace = 2000
	if met, err := o.roster.Require(func(*health.Member) bool { return true }); !met {
		return false, err
	}
	if !o.graceBegan {
		o.graceBegan, o.graceAt = true, o.clock.Now()
	}
	grace := min(usualGrace, o.timeout/2)
	// A large answer on a slow link is worth more of a wait than silence is.
	if o.asker.Open(func(q *health.Inquiry) bool { return q.Member.Undecided() && q.Arriving() }) != nil {
		grace = o.timeout / 2
	}
	awaited := o.roster.Find(func(m *health.Member) bool { return m.Undecided() && !m.Endpoint.Down() })
	return awaited == nil || o.clock.Await(o.graceAt+grace), nil
}
