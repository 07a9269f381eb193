package fetch

import (
	"math/bits"

	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/clock"
)

// Endpoint is one server or folder, and what its replies have shown of it.
type Endpoint struct {
	index    uint32
	clock    *clock.Clock
	throttle throttle
	patience patience

	answered bool
	// failures counts those in a row. Requests that were under way together count once.
	failures     int
	failedAt     int64
	benchedUntil int64
	// overloads has a bit for each of the latest replies, set if it hinted at too much load.
	overloads uint8
}

// Depth returns how many requests it may have in flight when no rate limit binds.
func (e *Endpoint) Depth() int { return e.throttle.depth }

// LimitDepth lowers the most that a tuned depth may reach.
func (e *Endpoint) LimitDepth(most int) { e.throttle.limitDepth(most) }

// Ready reports whether a request may start now, with some slots kept for others.
// If only time is lacking, the clock will wake the core.
func (e *Endpoint) Ready(kept int) bool {
	t := &e.throttle
	return t.inFlight+kept < t.slots() && e.clock.Await(max(t.pausedUntil, t.nextStartAt))
}

// Spare returns how many slots it can afford to keep for what is urgent.
func (e *Endpoint) Spare() int { return min(e.throttle.slots()-1, 1) }

// Paused returns what is left of the wait that the server asked for, in milliseconds.
func (e *Endpoint) Paused() int64 { return max(e.throttle.pausedUntil-e.clock.Now(), 0) }

// HasAnswered reports whether any request has succeeded.
func (e *Endpoint) HasAnswered() bool { return e.answered }

// Failures counts the failures in a row.
func (e *Endpoint) Failures() int { return e.failures }

// Down reports whether it has failed too often in a row to be waited for.
func (e *Endpoint) Down() bool { return e.failures >= 3 }

// Benched returns for how much longer others should be preferred, after a failure.
func (e *Endpoint) Benched() int64 { return max(e.benchedUntil-e.clock.Now(), 0) }

// Succeed takes in a request whose reply was good.
func (e *Endpoint) Succeed(r *Request) {
	e.answered, e.failures, e.benchedUntil = true, 0, 0
	e.overloads <<= 1
	e.patience.learn(r.Bulk, r.latency)
	if r.Bulk {
		e.throttle.succeed(r.startedAt, e.clock.Now())
	}
}

// Load is what a failure says of the load on an endpoint.
type Load uint8

const (
	Unrelated Load = iota
	TooSlow        // it did not finish in time
	// Overloaded may be a rate limit, or may be one bad moment.
	Overloaded
	RateLimited
)

// Fail takes in a request that failed, and that will be tried again.
func (e *Endpoint) Fail(r *Request, load Load) {
	const longestBench, telling = 30000, 3
	now := e.clock.Now()
	if e.failures == 0 || r.startedAt >= e.failedAt {
		e.failures, e.failedAt = e.failures+1, now
	}
	e.benchedUntil = max(e.clock.Backoff(e.failures+2, longestBench), e.throttle.pausedUntil)
	if e.overloads <<= 1; load >= Overloaded {
		e.overloads |= 1
	}
	switch {
	case load == RateLimited, load == Overloaded && bits.OnesCount8(e.overloads) >= telling, load == Overloaded && e.throttle.gap > 0:
		e.throttle.cut(r.startedAt, now)
	case load == TooSlow:
		e.throttle.backOffDepth()
	}
}

// LongestPause is the most of a Retry-After that is waited for, in milliseconds.
const LongestPause = 3_600_000

// HeedRetryAfter honours a response's Retry-After header, once. That is done unasked for any status but 200.
func (e *Endpoint) HeedRetryAfter(r *Request) {
	const longest = LongestPause / 1000
	retryAfter := []byte(r.retryAfter)
	r.retryAfter = ""
	var wait int64
	if delay, ok := text.ParseUint(retryAfter); ok {
		wait = int64(min(delay, longest)) * 1000
	} else if date, ok := text.ParseHTTPDate(retryAfter); ok {
		wait = min(date*1000-e.clock.Wall(), longest*1000)
	}
	if wait > 0 {
		// The clock counts whole milliseconds, so one more is never early.
		e.throttle.pausedUntil = max(e.throttle.pausedUntil, e.clock.Now()+wait+1)
	}
}
