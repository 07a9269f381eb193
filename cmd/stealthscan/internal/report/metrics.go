package report

import (
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stealthscan/stealthscan/host"
)

// Metrics keeps the latest progress of a scan, for Prometheus and for the summary. The zero value is ready.
// The metrics are numbers alone, with no label that could hold a key or a URL.
type Metrics struct {
	// Manifest is the path of the manifest that an index publishes. It is empty for other commands.
	Manifest string

	// latest is nil until the first Update.
	latest atomic.Pointer[host.Progress]
	// caughtUpTo is the close time of the ledger at which the run last caught up. It is nil until the run first has.
	caughtUpTo atomic.Pointer[time.Time]
}

// Update replaces the figures. It is safe to call while they are served.
func (m *Metrics) Update(p host.Progress) {
	m.latest.Store(&p)
	caughtUp := p.CompleteLedger >= p.ToLedger
	if caughtUp && !p.ToLedgerClosedAt.IsZero() {
		m.caughtUpTo.Store(&p.ToLedgerClosedAt)
	}
}

// Latest returns what the last Update was given, or the zero value if there was none.
func (m *Metrics) Latest() host.Progress {
	if latest := m.latest.Load(); latest != nil {
		return *latest
	}
	return host.Progress{}
}

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler { return metricsHandler(m.collect) }

func (m *Metrics) collect(out chan<- prometheus.Metric) {
	p := m.Latest()
	gauge := func(name, help string, value float64) { out <- metric(prometheus.GaugeValue, name, help, value, nil) }
	counter := func(name, help string, value int64) {
		out <- metric(prometheus.CounterValue, name+"_total", help, float64(value), nil)
	}

	gauge("from_ledger", "The first ledger of this run.", float64(p.FromLedger))
	gauge("to_ledger", "The last ledger of this run, as far as it is known.", float64(p.ToLedger))
	gauge("complete_ledger", "The end of the unbroken run of scanned ledgers.", float64(p.CompleteLedger))
	gauge("following", "1 once a scan that follows the chain has caught up.", oneIf(p.Following))
	// The next two go by the clock, since a dead source brings no progress.
	// They are absent until they are known, since zero would pass for health.
	if closedAt := m.caughtUpTo.Load(); closedAt != nil {
		gauge("lag_seconds", "Time since the ledger closed at which the run last caught up.", secondsSince(*closedAt))
	}
	if manifest, err := os.Stat(m.Manifest); err == nil {
		gauge("last_publish_timestamp_seconds", "When the manifest was last written, by this run or another.", unixSeconds(manifest.ModTime()))
	}
	gauge("ledgers_per_second", "Ledgers scanned over the time elapsed, skipped ones included.", p.LedgersPerSecond)
	gauge("skipped_ledgers_per_second", "Ledgers skipped over the time elapsed.", p.SkippedLedgersPerSecond)
	gauge("queue_depth", "Requests in flight.", float64(p.QueueDepth))
	gauge("peak_queue_depth", "The most requests in flight so far.", float64(p.PeakQueueDepth))
	gauge("elapsed_seconds", "Time since the scan began.", p.Elapsed.Seconds())
	counter("ledgers", "Ledgers scanned, skipped ones included.", p.Ledgers)
	counter("skipped_ledgers", "Ledgers that packs showed to hold no announcement.", p.SkippedLedgers)
	counter("announcements", "Announcements seen.", p.Announcements)
	counter("malformed_announcements", "Announcements skipped as malformed.", p.Malformed)
	counter("unknown_scheme_announcements", "Announcements skipped for their scheme.", p.UnknownScheme)
	counter("matches", "Payments found.", p.Matches)
	counter("requests", "Requests sent.", p.Requests)
	counter("retries", "Requests that were tried again.", p.Retries)
	counter("received_bytes", "Bytes of replies.", p.Bytes)
	for _, stage := range stages(p) {
		out <- metric(prometheus.CounterValue, "stage_seconds_total", "Time spent in each stage, summed over cores.",
			stage.spent.Seconds(), prometheus.Labels{"stage": stage.name})
	}
}
