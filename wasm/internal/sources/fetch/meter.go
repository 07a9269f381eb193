package fetch

// meter measures a link's rate, in bytes a millisecond. Only the time while
// some reply is arriving counts, so that latency and idleness do not pass for a slow link.
type meter struct {
	carried int64
	// flows counts the replies that have begun to arrive, and have not ended.
	flows int
	// rate is the estimate to plan by. It rises at once, and falls only with a whole sample.
	rate float64
	// fastest is the highest that rate has been.
	fastest float64

	samples         int
	latest, earlier float64 // the last two
	// latestTook is how long the last was, and openedAt when it ended.
	latestTook, openedAt int64

	// The sample under way has so many bytes, in so many busy milliseconds up to countedAt.
	bytes, busy, countedAt int64
}

const (
	samplePeriod = 350
	// A first burst counts as having taken this long.
	leastPeriod = 100
)

func (m *meter) add(bytes int, startsFlow bool, now int64) {
	m.countTime(now)
	// A chunk opens a sample and does not close one, so that a burst is not split from the pause after it.
	if m.busy >= samplePeriod {
		m.earlier, m.latest = m.latest, float64(m.bytes)/float64(m.busy)
		m.latestTook, m.openedAt = m.busy, now
		m.samples, m.bytes, m.busy, m.rate = m.samples+1, 0, 0, m.latest
	}
	if startsFlow {
		m.flows++
	}
	m.bytes, m.carried = m.bytes+int64(bytes), m.carried+int64(bytes)
	m.rate = max(m.rate, float64(m.bytes)/float64(max(m.busy, m.latestTook, leastPeriod)))
	m.fastest = max(m.fastest, m.rate)
}

func (m *meter) endFlow(now int64) {
	m.countTime(now)
	m.flows--
}

func (m *meter) countTime(now int64) {
	if m.flows > 0 {
		m.busy += now - m.countedAt
	}
	m.countedAt = now
}

// steady reports whether the rate can be believed: it has stopped rising, as it does while TCP finds its pace.
// Or else bytes come in bursts, as TLS records do on a very slow link, and waiting for another would waste too much.
func (m *meter) steady(now int64) bool {
	const burstsApart = 1000
	return m.samples >= 2 && m.latest < 1.5*m.earlier || m.latestTook >= burstsApart && now-m.openedAt >= samplePeriod
}
