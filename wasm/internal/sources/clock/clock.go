// Package clock keeps the core's time, and says when the core next needs to be woken.
package clock

// MaxSleep is the longest that the core goes without an input, in milliseconds.
const MaxSleep = 250

// Never is later than any time, and can still be added to.
const Never = 1 << 62

// Clock counts the milliseconds for which the host was awake. A sleeping
// laptop or a blocked thread must not look like a server that has stopped.
type Clock struct {
	// now is the clock's own time. It starts at zero, and never goes back.
	now int64
	// wall is the Unix time that was last Set, or zero before that. It may jump either way.
	wall int64
	// wakeAt is the earliest time that is awaited. It is stale once now has reached it.
	wakeAt int64
	// random is the state of the generator that spreads backoffs.
	random uint64
}

// New returns a clock at time zero. The seed spreads its backoffs.
func New(seed uint64) *Clock { return &Clock{random: seed} }

// Set takes the Unix time in milliseconds. A long step means that the host was not awake, so little of it counts.
func (c *Clock) Set(wall int64) {
	const longestStep = 4 * MaxSleep
	if c.wall != 0 {
		c.now += min(max(wall-c.wall, 0), longestStep)
	}
	c.wall = wall
}

// Now returns the clock's own time.
func (c *Clock) Now() int64 { return c.now }

// Wall returns the Unix time in milliseconds.
func (c *Clock) Wall() int64 { return c.wall }

// WakeAt returns the time at which the core next needs an input.
func (c *Clock) WakeAt() int64 {
	if c.wakeAt <= c.now {
		c.wakeAt = c.now + MaxSleep
	}
	return c.wakeAt
}

// Await reports whether a time has come. If not, it asks to be woken by then.
func (c *Clock) Await(at int64) (come bool) {
	if at > c.now {
		c.wakeAt = min(at, c.WakeAt())
	}
	return at <= c.now
}

// Backoff returns when to try again: later after each failure, and spread so
// that many clients do not return together.
func (c *Clock) Backoff(failures int, longest int64) int64 {
	const (
		firstDelay    = 50
		mostDoublings = 16
	)
	doublings := min(failures-1, mostDoublings)
	return c.Within(min(firstDelay<<doublings, longest))
}

// Within returns a random time in the second half of the next so many milliseconds.
func (c *Clock) Within(delay int64) int64 {
	// These are the constants of Knuth's linear congruential generator, whose high bits are the most random.
	c.random = c.random*6364136223846793005 + 1442695040888963407
	return c.now + delay/2 + int64(c.random>>33)%(delay/2+1)
}
