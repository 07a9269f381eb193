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
	tuner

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

// succeeded slowly gives back what a rate limit took, and tunes the depth.
func (t *throttle) succeeded(startedAt, now int64) {
	if t.allowed < t.maxDepth && now >= t.recoverAt {
		t.allowed = min(t.allowed+1+t.allowed/4, t.maxDepth)
		t.betweenRecoveries = max(t.betweenRecoveries*3/4, 500)
		t.recoverAt = now + t.betweenRecoveries
	}
	if t.tuned {
		t.depth = min(t.tune(t.depth, startedAt, now), t.maxDepth)
	}
}

// tuner finds the depth that a source's latency calls for. The depth grows while
// more requests do not make each slower. When they do, the link or the CPU is
// full, and it falls to what the rate achieved needs, by Little's law.
type tuner struct {
	// The replies since a time, and the sum of their latencies.
	since, replies, latencies int64

	best              float64 // the lowest mean latency of any such period
	crowded, overshot bool    // now, and ever
}

func (t *tuner) tune(depth int, startedAt, now int64) int {
	const leastReplies, tolerance, noise = 16, 3, 50
	if t.best == 0 && t.replies == 0 {
		t.since = now
	}
	t.replies, t.latencies = t.replies+1, t.latencies+now-startedAt+1
	mean, period := float64(t.latencies)/float64(t.replies), float64(now-t.since)
	if t.replies >= leastReplies && period >= max(t.best, noise) {
		// At the least depth we are not what makes the source slow, so its pace has changed.
		if t.best == 0 || mean < t.best || depth == leastDepth {
			t.best = mean
		}
		bearable := tolerance*t.best + noise
		if t.crowded = mean > bearable; t.crowded {
			depth, t.overshot = max(min(depth, int(0.8*bearable*float64(t.replies)/period)), leastDepth), true
		}
		t.since, t.replies, t.latencies = now, 0, 0
	}
	switch {
	case t.crowded:
		return depth
	case t.overshot:
		return depth + int(t.replies&1)
	}
	return depth + 4
}

// hung backs a tuned depth off at once, since a full link shows as silence.
func (t *throttle) hung() {
	if t.tuned {
		t.depth = max(t.depth*7/8, leastDepth)
	}
}
