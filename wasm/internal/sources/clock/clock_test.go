package clock

import (
	"slices"
	"testing"
)

const epoch = 1_700_000_000_000

func TestOnlyTimeAwakeCounts(t *testing.T) {
	c := New(1)
	for _, step := range []struct {
		what      string
		wall, now int64
	}{
		{"the first reading", epoch, 0},
		{"an ordinary step", epoch + 250, 250},
		{"an hour asleep", epoch + 3_600_000, 1250},
		{"the wall clock is set back", epoch, 1250},
		{"and runs on from there", epoch + 10, 1260},
	} {
		if c.Set(step.wall); c.Now() != step.now || c.Wall() != step.wall {
			t.Errorf("%s: now %d and wall %d, want %d and %d", step.what, c.Now(), c.Wall(), step.now, step.wall)
		}
	}
}

func TestWakesForTheEarliestTimeAwaited(t *testing.T) {
	c := New(1)
	for _, step := range []struct {
		now, await int64
		come       bool
		wakeAt     int64
	}{
		{0, 0, true, MaxSleep},
		{0, 9000, false, MaxSleep},
		{0, 100, false, 100},
		{0, 200, false, 100},
		{99, 100, false, 100},
		{100, 100, true, 100 + MaxSleep}, // 200 is forgotten until it is awaited again
		{100, 200, false, 200},
	} {
		c.Set(epoch + step.now)
		if come := c.Await(step.await); come != step.come || c.WakeAt() != step.wakeAt {
			t.Errorf("%+v: got %t, and a wake at %d", step, come, c.WakeAt())
		}
	}
}

func backoffs(seed uint64, failures int) (delays []int64) {
	c := New(seed)
	c.Set(epoch)
	c.Set(epoch + 700)
	for range 200 {
		delays = append(delays, c.Backoff(failures, 2000)-c.Now())
	}
	return delays
}

func TestBackoffDoublesUpToItsLimitAndSpreadsOverItsUpperHalf(t *testing.T) {
	for failures, most := range map[int]int64{1: 50, 2: 100, 6: 1600, 7: 2000, 1000: 2000} {
		delays := backoffs(1, failures)
		if low, high := slices.Min(delays), slices.Max(delays); low < most/2 || high > most || high-low < most/3 {
			t.Errorf("after %d failures: %d to %d ms, want about %d to %d", failures, low, high, most/2, most)
		}
	}
}

func TestBackoffFollowsTheSeed(t *testing.T) {
	if !slices.Equal(backoffs(1, 5), backoffs(1, 5)) || slices.Equal(backoffs(1, 5), backoffs(2, 5)) {
		t.Error("the delays must be alike for one seed, and differ for two")
	}
}
