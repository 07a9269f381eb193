// Package progress adds to the core's counts what only the host can measure: times and rates.
package progress

import (
	"sync/atomic"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/lake"
)

// Report is host.Progress, which documents the fields. Package host converts
// one to the other, so the compiler keeps their fields the same.
type Report struct {
	FromLedger              uint32
	ToLedger                uint32
	ToLedgerClosedAt        time.Time
	CompleteLedger          uint32
	Ledgers                 int64
	SkippedLedgers          int64
	ResumedLedgers          int64
	LedgersPerSecond        float64
	SkippedLedgersPerSecond float64
	Following               bool

	Announcements int64
	Malformed     int64
	UnknownScheme int64
	Matches       int64

	Requests       int64
	Retries        int64
	Bytes          int64
	QueueDepth     int
	PeakQueueDepth int

	Elapsed   time.Duration
	Waiting   time.Duration
	Unpacking time.Duration
	Decoding  time.Duration
	Matching  time.Duration
	Handling  time.Duration
}

// HasRange reports whether the scan has settled which ledgers it reads.
func (r *Report) HasRange() bool { return r.FromLedger != 0 }

// HasCompleteLedger reports whether this run, or the one that it resumes, has finished CompleteLedger.
func (r *Report) HasCompleteLedger() bool {
	if !r.HasRange() {
		return false
	}
	return r.CompleteLedger >= r.FromLedger || r.ResumedLedgers > 0
}

// Stopwatch sums durations from any number of goroutines.
type Stopwatch struct{ total atomic.Int64 }

// AddSince adds the time that has passed since start.
func (s *Stopwatch) AddSince(start time.Time) { s.add(time.Since(start)) }

func (s *Stopwatch) add(d time.Duration) { s.total.Add(int64(d)) }

func (s *Stopwatch) read() time.Duration { return time.Duration(s.total.Load()) }

// Timers has a stopwatch for each of a report's times. It is safe for concurrent use.
type Timers struct {
	start time.Time

	Waiting   Stopwatch
	Unpacking Stopwatch
	Decoding  Stopwatch
	Matching  Stopwatch
	Handling  Stopwatch
}

// StartTimers returns timers whose elapsed time starts now.
func StartTimers() *Timers { return &Timers{start: time.Now()} }

// AddObject adds the time that one of a lake's objects took.
func (t *Timers) AddObject(object *lake.Object) {
	t.Unpacking.add(object.Unpacking)
	t.Decoding.add(object.Decoding)
}

// AddTo returns a report with its times and rates filled in.
func (t *Timers) AddTo(r Report) Report {
	// The rates divide by the elapsed time, so it is never zero.
	r.Elapsed = max(time.Since(t.start), time.Nanosecond)
	r.Waiting = t.Waiting.read()
	r.Unpacking = t.Unpacking.read()
	r.Decoding = t.Decoding.read()
	r.Matching = t.Matching.read()
	r.Handling = t.Handling.read()
	r.LedgersPerSecond = float64(r.Ledgers) / r.Elapsed.Seconds()
	r.SkippedLedgersPerSecond = float64(r.SkippedLedgers) / r.Elapsed.Seconds()
	return r
}
