package report

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metricsHandler serves /metrics: what collect gives at each request, and the usual figures of a Go process.
func metricsHandler(collect prometheus.CollectorFunc) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collect)
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

func metric(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) prometheus.Metric {
	description := prometheus.NewDesc("stealthscan_"+name, help, nil, labels)
	return prometheus.MustNewConstMetric(description, kind, value)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// secondsSince is never negative, though a ledger's close time may be ahead of this machine's clock.
func secondsSince(moment time.Time) float64 {
	return max(time.Since(moment), 0).Seconds()
}

func unixSeconds(moment time.Time) float64 {
	return float64(moment.UnixMilli()) / 1000
}
