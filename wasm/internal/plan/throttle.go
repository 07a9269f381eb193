package plan

const (
	firstDepth    = 32
	leastDepth    = 4
	maxLakeDepth  = 640
	maxPacksDepth = 16
)

// throttle decides how many requests a source may have in flight.
type throttle struct {
	inFlight int
	// depth is what the user asked for, or what the latency calls for.
	depth, maxDepth int
	tuned           bool
	latency, best   float64 // smoothed, and the lowest that it has been

	// allowed is what the server's rate limit permits.
	allowed           int
	pausedUntil       int64
	cutAt, recoverAt  int64
	betweenRecoveries int64
}

func newThrottle(kind Kind, config *Config) throttle {
	t := throttle{depth: config.Prefetch, cutAt: -1, betweenRecoveries: 500}
	switch {
	case config.Sequential:
		t.depth = 1
	case kind == RPC:
		t.depth = config.Concurrency
	case t.depth == 0 && kind == Packs:
		t.depth = maxPacksDepth
	case t.depth == 0:
		t.depth, t.maxDepth, t.tuned = firstDepth, maxLakeDepth, true
	}
	t.maxDepth = max(t.maxDepth, t.depth)
	t.allowed = t.maxDepth
	return t
}

func (t *throttle) slots() int { return min(t.depth, t.allowed) }

// limited halves the requests in flight after HTTP 429. Those that were
// already under way at the last cut say nothing new.
func (t *throttle) limited(startedAt, now int64) {
	const longestRecovery = 30000
	if startedAt > t.cutAt {
		t.allowed, t.cutAt = max(t.slots()/2, 1), now
		t.betweenRecoveries = min(2*t.betweenRecoveries, longestRecovery)
	}
	t.recoverAt = max(now, t.pausedUntil) + t.betweenRecoveries
}

// succeeded lets the depth grow while more requests do not make each slower.
// When they do, the link or the CPU is full, and a deeper queue would only hold memory.
func (t *throttle) succeeded(startedAt, now int64) {
	if t.allowed < t.maxDepth && now >= t.recoverAt {
		t.allowed = min(t.allowed+1+t.allowed/4, t.maxDepth)
		t.betweenRecoveries = max(t.betweenRecoveries*3/4, 500)
		t.recoverAt = now + t.betweenRecoveries
	}
	if !t.tuned {
		return
	}
	const smoothing, tolerance, noise = 1.0 / 32, 3, 50
	took := float64(now - startedAt)
	if t.latency == 0 {
		t.latency, t.best = took+1, took+1
	}
	t.latency += (took - t.latency) * smoothing
	t.best = min(t.best, t.latency)
	if t.latency <= tolerance*t.best+noise {
		t.depth = min(t.depth+4, t.maxDepth)
	} else if t.inFlight <= t.depth {
		t.depth = max(t.depth-1, leastDepth)
	}
}

// hung backs a tuned depth off at once, since a full link shows as silence.
func (t *throttle) hung() {
	if t.tuned {
		t.depth = max(t.depth*7/8, leastDepth)
	}
}
