package fetch

// tuner finds the depth that a source's latency calls for. The depth grows while more requests
// do not make each one slower. When they do, the link or the CPU is full, and the depth
// falls to what the achieved rate needs, by Little's law. Times are in milliseconds.
type tuner struct {
	// The period under way began at since. Replies counts its replies, and latencies is their sum.
	since, replies, latencies int64

	// best is the lowest mean latency of any period, or zero until one has ended.
	best float64
	// crowded means that the last period's mean latency was too far above best.
	crowded bool
	// overshot means that some period was crowded. The depth grows slowly from then on.
	overshot bool
}

// latencyNoise is a difference in latency that means nothing.
const latencyNoise = 50

// tune takes in a good reply, and returns the new depth.
func (t *tuner) tune(depth int, startedAt, now int64) int {
	const (
		leastReplies = 16
		quickGrowth  = 4
	)
	if t.best == 0 && t.replies == 0 {
		t.since = now
	}
	t.replies++
	t.latencies += now - startedAt + 1 // never zero, so that a measured best is not zero either
	if t.replies >= leastReplies && float64(now-t.since) >= max(t.best, latencyNoise) {
		depth = t.endPeriod(depth, now)
	}
	switch {
	case t.crowded:
		return depth
	case t.overshot:
		return depth + int(t.replies&1) // one more for every second reply
	}
	return depth + quickGrowth
}

// endPeriod judges the period's latency and starts the next. It returns the depth, lowered if the period was crowded.
func (t *tuner) endPeriod(depth int, now int64) int {
	const (
		// A period is crowded when its latency is this many times the best.
		tolerance = 3
		// A lowered depth aims at this share of the bearable latency.
		margin = 0.8
	)
	mean := float64(t.latencies) / float64(t.replies)
	// At the least depth our requests are not what makes the source slow, so its own pace has changed.
	if t.best == 0 || mean < t.best || depth == leastTunedDepth {
		t.best = mean
	}
	bearable := tolerance*t.best + latencyNoise
	t.crowded = mean > bearable
	if t.crowded {
		needed := int(margin * bearable * float64(t.replies) / float64(now-t.since))
		depth = max(min(depth, needed), leastTunedDepth)
		t.overshot = true
	}
	t.since = now
	t.replies = 0
	t.latencies = 0
	return depth
}
