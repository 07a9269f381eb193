package fetch

// link keeps only enough bulk requests in flight to fill the way to the servers. On a
// slow one, a dozen replies would share it and end together, with nothing to show until then.
//
// The window is what the measured rate carries in a second and two round trips. A request is
// admitted while those needed before it have less than that to come. On a fast link that never binds.
//
// A low rate may instead be a limit on each connection. So while the window holds requests
// back, the link now and then tries twice as many at once, and keeps them if the rate rises.
type link struct {
	meter
	// width is how many requests are admitted whatever the window says, and widthRate the rate that earned it.
	width     int
	widthRate float64
	heldBack  bool
	trial     trial
	// judged counts the samples that have been acted on. Each may cause one withdrawal.
	judged  int
	mayShed bool

	// A shared connection still carries what was queued for withdrawn requests.
	// That is over at drainedAt, or when a request that started after withdrawnAt is heard.
	withdrawnAt, drainedAt int64
	// longestDrain keeps that from hiding a hang for long.
	longestDrain int64
}

// trial is a test of a greater width.
type trial struct {
	// before is the rate at the old width, or zero when no trial runs.
	before float64
	// samples counts those taken since the added requests began to arrive.
	samples         int
	nextAt, between int64
}

func newLink(timeout int64) link {
	const firstPause = 30000
	return link{width: 1, longestDrain: timeout, trial: trial{between: firstPause}}
}

func (l *link) window(latency int64) int {
	// Until it has been measured, a link is trusted with less than a full pack.
	const untested, slack = 512 << 10, 1000
	window := int(min(l.rate*float64(slack+2*latency), 1<<30))
	if l.samples == 0 {
		return max(window, untested)
	}
	return max(window, 1)
}

func (l *link) bytesIn(ms int64) int {
	if l.samples < 2 {
		return 0
	}
	return int(min(l.rate*float64(ms), 1<<30)) + 1
}

func (l *link) admits(flying []*Request, rank, latency int64) bool {
	fits := l.fits(flying, rank, latency)
	l.heldBack = l.heldBack || !fits
	return fits
}

func (l *link) fits(flying []*Request, rank, latency int64) bool {
	ahead, room, width := 0, l.window(latency), l.width
	if l.trial.before > 0 {
		width *= 2
	}
	for _, r := range flying {
		if r.Bulk && r.Rank < rank {
			ahead, room = ahead+1, room-r.remaining()
		}
	}
	return room > 0 || ahead < width
}

func (l *link) draining(now int64) bool { return now < l.drainedAt }

func (l *link) carry(r *Request, bytes int, now int64) {
	if r.startedAt >= l.withdrawnAt {
		l.drainedAt = 0
	}
	l.add(bytes, r.received == 0, now)
}

func (l *link) release(r *Request, now int64) {
	if r.received > 0 {
		l.endFlow(now)
	}
}

// surplus acts on a new sample, if there is one, and returns the requests to withdraw.
func (l *link) surplus(flying []*Request, now int64) []*Request {
	if l.judged < l.samples {
		l.adjustWidth(now)
		l.judged, l.heldBack, l.mayShed = l.samples, false, true
	}
	if !l.mayShed || !l.steady(now) {
		return nil
	}
	l.mayShed = false
	return l.crowd(flying, now)
}

func (l *link) adjustWidth(now int64) {
	const gain, collapse, longestPause = 1.4, 4, 600000
	t := &l.trial
	if t.before > 0 {
		if l.flows > l.width {
			t.samples++
		}
		// The first sample began before the added requests did.
		if t.samples < 2 {
			return
		}
		if l.latest > gain*t.before {
			l.width, l.widthRate = 2*l.width, l.latest
		} else {
			t.nextAt, t.between = now+t.between, min(2*t.between, longestPause)
		}
		t.before = 0
	}
	switch {
	case l.flows >= l.width && l.rate*collapse < l.widthRate:
		l.width, l.widthRate = 1, 0
	case l.heldBack && l.flows == l.width && l.samples >= 2 && now >= t.nextAt:
		t.before, t.samples = l.latest, 0
	}
}

// crowd returns the requests that slow down those needed sooner, if withdrawing them wastes little.
func (l *link) crowd(flying []*Request, now int64) (surplus []*Request) {
	const (
		// With fewer, or with less time to gain, sharing does little harm.
		leastFlows, leastDelay = 3, 3000
		// At most this part of their bytes may have come.
		wasted = 8
		// mostQueued is what a server's socket may hold.
		mostQueued = 4 << 20
	)
	if l.flows < leastFlows {
		return nil
	}
	var received, remaining int
	for _, r := range flying {
		if r.Bulk && r.received > 0 && !l.fits(flying, r.Rank, r.endpoint.patience.quickest) {
			surplus, received, remaining = append(surplus, r), received+r.received, remaining+r.remaining()
		}
	}
	if float64(remaining) < leastDelay*l.rate || received*wasted > received+remaining {
		return nil
	}
	l.withdrawnAt, l.drainedAt = now, now+min(int64(float64(min(remaining, mostQueued))/l.rate), l.longestDrain)
	return surplus
}
