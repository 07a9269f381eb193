package plan

import (
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

const (
	// MaxSleep is the longest that a planner goes without a Step, in milliseconds.
	MaxSleep = 250

	firstBackoff = 50
	maxBackoff   = 2000
)

// clock counts the milliseconds for which the host was awake. A sleeping
// laptop or a blocked thread must not look like a server that has stopped.
type clock struct {
	now, wall int64
	wakeAt    int64
	random    uint64
}

// SetTime tells the planner the Unix time in milliseconds.
func (p *Planner) SetTime(wall int64) {
	const longestStep = 4 * MaxSleep
	if c := &p.clock; c.wall != 0 {
		c.now += min(max(wall-c.wall, 0), longestStep)
	}
	p.clock.wall = wall
}

// Now returns the planner's own time, in milliseconds since it started.
func (p *Planner) Now() int64 { return p.clock.now }

// WakeAt returns the planner's time at which it next needs a Step.
func (p *Planner) WakeAt() int64 {
	if c := &p.clock; c.wakeAt <= c.now {
		c.wakeAt = c.now + MaxSleep
	}
	return p.clock.wakeAt
}

// due reports whether a time has come, and otherwise asks to be woken at it.
func (c *clock) due(at int64) bool {
	if at > c.now && (c.wakeAt <= c.now || at < c.wakeAt) {
		c.wakeAt = min(at, c.now+MaxSleep)
	}
	return at <= c.now
}

// backoff returns when to try again: later after each failure, and spread so
// that many clients do not return together.
func (c *clock) backoff(failures int, longest int64) int64 {
	c.random = c.random*6364136223846793005 + 1442695040888963407
	delay := min(firstBackoff<<min(failures-1, 16), longest)
	return c.now + delay/2 + int64(c.random>>33)%(delay/2+1)
}

// watchdog notices a scan that makes no progress.
type watchdog struct {
	progressAt int64
	expireAt   int64
	warnings   int64
	cause      string
}

func (p *Planner) progressed() {
	if p.watch.warnings > 0 {
		p.driver.Warn("the source is answering again")
	}
	p.watch = watchdog{progressAt: p.clock.now, expireAt: p.watch.expireAt}
}

// hung reports whether a request has brought nothing for too long.
func (p *Planner) hung(r *request) bool {
	// At the default timeout, this is just over the 10 s after which a real server gives up by itself.
	longest := p.config.Timeout * 2 / 5
	// A quick source that has gone quiet is given less, which leaves time for several more tries.
	// One that is busy with other requests is not, since they may be queued ahead of this one.
	const second = 1000
	quiet := min(max(longest/4, second, 3*r.source.slowest), longest)
	now, doublings := p.clock.now, min(r.effort.hangs, 2)
	return now-r.activeAt >= longest<<doublings || now-max(r.activeAt, r.source.activeAt) >= quiet<<doublings
}

// heard notes that a request has brought something.
func (p *Planner) heard(r *request) {
	s, now := r.source, p.clock.now
	s.slowest = max(s.slowest-s.slowest/256, now-r.activeAt)
	r.activeAt, s.activeAt = now, now
}

func (p *Planner) expireRequests() {
	now := p.clock.now
	if now < p.watch.expireAt {
		return
	}
	p.watch.expireAt = now + MaxSleep/2
	for _, r := range p.requestsWhere(p.hung) {
		if p.flying[r.id] != nil {
			r.effort.hangs++
			p.fail(r, trouble{narrow, "a request brought nothing for " + seconds(now-r.activeAt)})
		}
	}
}

// checkProgress warns of an outage, and ends a scan that has stalled unless it follows the chain.
func (p *Planner) checkProgress() {
	const firstWarning, betweenWarnings = 3000, 30000
	w, now := &p.watch, p.clock.now
	if !p.trying() {
		w.progressAt = now
	}
	stalled, deadline := now-w.progressAt, w.progressAt+p.config.Timeout
	if w.cause != "" && stalled >= firstWarning+betweenWarnings*w.warnings {
		w.warnings++
		p.driver.Warn("no progress for " + seconds(stalled) + ", still trying: " + w.cause)
	}
	if now < deadline || p.config.Follow && p.failure == nil {
		return
	}
	// On a slow link, a page that began in time and is still arriving may finish.
	if len(p.requestsWhere(func(r *request) bool { return r.arriving && r.startedAt < deadline })) > 0 {
		return
	}
	cause := w.cause
	if cause == "" {
		cause = "no reply came"
	}
	p.abort(fault.New(fault.Stalled, "no progress for "+seconds(p.config.Timeout)+": "+cause+
		". Check the source, and try again, add another or allow a longer timeout"))
}

// trying reports whether the planner is waiting for a source, and not for the caller or the chain.
func (p *Planner) trying() bool {
	if len(p.flying) > 0 || len(p.waiting) > 0 && p.waiting[0].after == p.position {
		return true
	}
	for _, q := range p.queries {
		if q.failures > 0 && (!p.begun || q.source.usable()) {
			return true
		}
	}
	return false
}

func seconds(ms int64) string {
	if ms < 10000 && ms%1000 >= 100 {
		return text.Int(ms/1000) + "." + text.Int(ms/100%10) + " s"
	}
	return text.Int(ms/1000) + " s"
}
