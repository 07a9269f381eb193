package report

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stealthscan/stealthscan/host"
)

// InboxMetrics gives Prometheus the state of an inbox. No label names a recipient.
type InboxMetrics struct {
	mu sync.Mutex
	// latest is never nil.
	latest *host.Snapshot
	// covered is the sum of every recipient's covered ledgers in latest.
	covered int64
	// lastProgress is when covered last grew, or else when the run began.
	lastProgress time.Time
}

// NewInboxMetrics counts the start as progress, so that an alert on its age waits as long then as later.
func NewInboxMetrics() *InboxMetrics {
	return &InboxMetrics{latest: &host.Snapshot{State: host.InboxSyncing}, lastProgress: time.Now()}
}

// Update replaces the figures. It is safe to call while they are served.
func (m *InboxMetrics) Update(s *host.Snapshot) {
	var covered int64
	for _, recipient := range s.Recipients {
		covered += countLedgers(recipient.Covered)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if covered > m.covered {
		m.lastProgress = time.Now()
	}
	m.latest = s
	m.covered = covered
}

// Handler serves /metrics.
func (m *InboxMetrics) Handler() http.Handler { return metricsHandler(m.collect) }

func (m *InboxMetrics) collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	s := m.latest
	lastProgress := m.lastProgress
	m.mu.Unlock()
	gauge := func(name, help string, value float64) {
		out <- metric(prometheus.GaugeValue, "inbox_"+name, help, value, nil)
	}
	// The lag is absent until it is known, since zero would pass for health.
	if !s.Tip.Time.IsZero() {
		gauge("lag_seconds", "Time since the newest covered ledger closed.", secondsSince(s.Tip.Time))
	}
	gauge("tip_ledger", "The newest covered ledger.", float64(s.Tip.Ledger))
	gauge("last_progress_timestamp_seconds", "When more ledgers were last covered, or else when this run began.", unixSeconds(lastProgress))
	gauge("progress_ratio", "The covered part of all that is wanted.", s.Progress)
	gauge("gaps", "Distinct spans that a recipient lacks and no source has.", float64(countGaps(s.Recipients)))
	gauge("payments_owed", "Payments that the --exec program has yet to take.", float64(s.Owed-s.TransfersOwed))
	gauge("transfers_owed", "Transfers that the --on-transfer program or the webhook has yet to take.", float64(s.TransfersOwed))
	if !s.TransfersTip.Time.IsZero() {
		gauge("transfers_lag_seconds", "Time since the ledger closed up to which the transfers are known.", secondsSince(s.TransfersTip.Time))
	}
	gauge("transfers_tip_ledger", "The ledger up to which the transfers are known.", float64(s.TransfersTip.Ledger))
	gauge("payments_partial", "Payments whose list of transfers may lack some.", float64(countPayments(s, func(p *host.InboxPayment) bool { return p.TransfersArePartial })))
	gauge("payments", "Payments to the recipients being synced.", float64(len(s.Payments)))
	gauge("recipients", "Recipients being synced.", float64(len(s.Recipients)))
	gauge("warnings", "Warnings that hold now.", float64(len(s.Warnings)))
	for _, state := range []host.InboxState{host.InboxSyncing, host.InboxSynced, host.InboxIncomplete, host.InboxOffline} {
		labels := prometheus.Labels{"state": string(state)}
		out <- metric(prometheus.GaugeValue, "inbox_state", "1 for the state that the inbox is in.", oneIf(state == s.State), labels)
	}
}

func countGaps(recipients []host.Recipient) int {
	distinct := map[span]bool{}
	for _, recipient := range recipients {
		for _, gap := range recipient.Gaps {
			distinct[gap] = true
		}
	}
	return len(distinct)
}
