package report

import (
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stealthscan/stealthscan/host"
)

// Metrics gives Prometheus the latest progress of a scan. The zero value is ready.
// They are numbers alone, with no label that could hold a key or a URL.
type Metrics struct {
	// Manifest is the path of the one that an index publishes, or is empty.
	Manifest string

	latest atomic.Pointer[host.Progress]
	// caughtUpTo is when the newest complete ledger closed, as of the last time that it was the newest of all.
	caughtUpTo atomic.Pointer[time.Time]
}

// Update replaces the figures. It is safe to call while they are served.
func (m *Metrics) Update(p host.Progress) {
	if m.latest.Store(&p); p.CompleteLedger >= p.ToLedger && !p.ToLedgerClosedAt.IsZero() {
		m.caughtUpTo.Store(&p.ToLedgerClosedAt)
	}
}

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler { return metricsHandler(m.collect) }

func metricsHandler(collect prometheus.CollectorFunc) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collect,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

func (m *Metrics) collect(out chan<- prometheus.Metric) {
	var p host.Progress
	if latest := m.latest.Load(); latest != nil {
		p = *latest
	}
	gauge := func(name, help string, value float64) { out <- metric(prometheus.GaugeValue, name, help, value, nil) }
	counter := func(name, help string, value int64) {
		out <- metric(prometheus.CounterValue, name+"_total", help, float64(value), nil)
	}
	following := 0.0
	if p.Following {
		following = 1
	}
	gauge("from_ledger", "The first ledger of this run.", float64(p.FromLedger))
	gauge("to_ledger", "The last ledger of this run, as far as it is known.", float64(p.ToLedger))
	gauge("complete_ledger", "The end of the unbroken run of scanned ledgers.", float64(p.CompleteLedger))
	gauge("following", "1 once a scan that follows the chain has caught up.", following)
	// These go by the clock, since a dead source brings no progress. They are absent until known, since zero would pass for health.
	if closedAt := m.caughtUpTo.Load(); closedAt != nil {
		gauge("lag_seconds", "Time since the ledger closed at which the run last caught up.", max(time.Since(*closedAt), 0).Seconds())
	}
	if manifest, err := os.Stat(m.Manifest); err == nil {
		gauge("last_publish_timestamp_seconds", "When the manifest was last written, by this run or another.", float64(manifest.ModTime().UnixMilli())/1000)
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

func metric(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc("stealthscan_"+name, help, nil, labels), kind, value)
}
