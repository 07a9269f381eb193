package host

import (
	"sync/atomic"
	"time"

	"github.com/stealthscan/stealthscan/host/internal/lake"
)

// stopwatch sums durations from any number of goroutines.
type stopwatch struct{ total atomic.Int64 }

func (s *stopwatch) add(d time.Duration)   { s.total.Add(int64(d)) }
func (s *stopwatch) since(start time.Time) { s.add(time.Since(start)) }
func (s *stopwatch) read() time.Duration   { return time.Duration(s.total.Load()) }

// timers is the part of Progress that only the host can measure.
type timers struct {
	start                                            time.Time
	waiting, unpacking, decoding, matching, handling stopwatch
}

func newTimers() *timers { return &timers{start: time.Now()} }

func (t *timers) observe(object *lake.Object) {
	t.unpacking.add(object.Unpacking)
	t.decoding.add(object.Decoding)
}

// complete adds the times and rates to the core's counts.
func (t *timers) complete(p Progress) Progress {
	p.Elapsed = max(time.Since(t.start), time.Nanosecond)
	p.Waiting, p.Unpacking, p.Decoding = t.waiting.read(), t.unpacking.read(), t.decoding.read()
	p.Matching, p.Handling = t.matching.read(), t.handling.read()
	p.LedgersPerSecond = float64(p.Ledgers) / p.Elapsed.Seconds()
	p.SkippedLedgersPerSecond = float64(p.SkippedLedgers) / p.Elapsed.Seconds()
	return p
}
