package fetch

// Depth is how many requests an endpoint may have in flight. If Most is
// above First, the depth is tuned between the two ends by the endpoint's latency.
type Depth struct{ First, Most int }

const (
	leastTunedDepth = 4
	quickRecovery   = 500
)

// throttle decides when an endpoint may have another request.
type throttle struct {
	inFlight        int
	depth, maxDepth int
	tuner           *tuner // nil for a fixed depth

	// Servers limit either the requests in flight or those in a second, and do not say which.
	// So a refusal lowers allowed, and once that is low, it widens the gap between starts.
	allowed           int
	gap, nextStartAt  int64
	pausedUntil       int64
	cutAt, recoverAt  int64
	betweenRecoveries int64
	// successes counts those since the last cut.
	successes int64
}

func newThrottle(depth Depth) throttle {
	most := max(depth.First, depth.Most)
	t := throttle{depth: depth.First, maxDepth: most, allowed: most, cutAt: -1, betweenRecoveries: quickRecovery}
	if most > depth.First {
		t.tuner = &tuner{}
	}
	return t
}

func (t *throttle) slots() int { return min(t.depth, t.allowed) }

func (t *throttle) limitDepth(most int) {
	if t.tuner != nil {
		t.maxDepth = min(t.maxDepth, most)
		t.depth = min(t.depth, t.maxDepth)
	}
}

func (t *throttle) start(now int64) { t.inFlight, t.nextStartAt = t.inFlight+1, now+t.gap }

// cut lowers the load after a refusal. Requests that were already under way at the last cut say nothing new.
func (t *throttle) cut(startedAt, now int64) {
	const longestRecovery, firstGap, outageGap, longestGap = 30000, 50, 200, 2000
	if startedAt > t.cutAt {
		// An endpoint that refuses everything is down. Holding back ever more would only slow its return.
		limiter := t.successes > 0
		if limiter {
			t.betweenRecoveries = min(2*t.betweenRecoveries, longestRecovery)
		}
		if t.slots() <= 2 || t.cutAt >= 0 && !limiter {
			t.gap = max(t.gap, min(max(2*t.gap, firstGap), outageGap))
		}
		if limiter && t.gap >= outageGap {
			t.gap = min(t.gap*3/2, longestGap)
		}
		t.allowed, t.cutAt, t.successes = max(t.slots()/2, 1), now, 0
		t.nextStartAt = now + t.gap
	}
	t.recoverAt = max(now, t.pausedUntil) + t.betweenRecoveries
}

// succeed gives back what a rate limit took, slowly at first, and tunes the depth.
func (t *throttle) succeed(startedAt, now int64) {
	t.successes++
	t.gap = t.gap * max(128-t.successes, 0) / 128
	if t.allowed < t.maxDepth && now >= t.recoverAt {
		t.allowed = min(t.allowed+1+t.allowed/4, t.maxDepth)
		t.betweenRecoveries = max(t.betweenRecoveries*3/4, quickRecovery)
		t.recoverAt = now + t.betweenRecoveries
	}
	if t.tuner != nil {
		t.depth = min(t.tuner.tune(t.depth, startedAt, now), t.maxDepth)
	}
}

// backOffDepth lowers a tuned depth at once, since a full link shows as silence.
func (t *throttle) backOffDepth() {
	if t.tuner != nil {
		t.depth = max(t.depth*7/8, leastTunedDepth)
	}
}
