package fetch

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
		if t.best == 0 || mean < t.best || depth == leastTunedDepth {
			t.best = mean
		}
		bearable := tolerance*t.best + noise
		if t.crowded = mean > bearable; t.crowded {
			depth, t.overshot = max(min(depth, int(0.8*bearable*float64(t.replies)/period)), leastTunedDepth), true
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
