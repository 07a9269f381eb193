package fetch

import (
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/wire"
)

// fail runs some requests together, which all fail.
func (r *rig) fail(count int, load Load) {
	r.wait(1)
	var probes []*probe
	for range count {
		probes = append(probes, r.start(bulk, 0))
	}
	r.wait(1)
	for _, p := range probes {
		r.End(p.id, wire.Broken, "")
		r.endpoint.Fail(&p.Request, load)
	}
}

func (r *rig) wantLoad(slots int, gap int64) {
	r.Helper()
	if t := &r.endpoint.throttle; t.slots() != slots || t.gap != gap {
		r.Fatalf("%d slots and %d ms between starts, want %d and %d", t.slots(), t.gap, slots, gap)
	}
}

func TestEachEndpointHasItsOwnSlots(t *testing.T) {
	r := newRig(t, Depth{First: 2})
	r.start(bulk, 0)
	if !r.endpoint.Ready(0) || r.endpoint.Ready(1) {
		t.Error("one slot must be free, unless it is kept")
	}
	if r.start(bulk, 0); r.endpoint.Ready(0) || !r.NewEndpoint(1, Depth{First: 1}).Ready(0) {
		t.Error("only the other endpoint must be ready")
	}
}

func TestRetryAfter(t *testing.T) {
	for header, want := range map[string]int64{
		"2": 2001, "999999": 3_600_001, "Thu, 01 Jan 2026 00:00:05 GMT": 5001,
		"": 0, "0": 0, "-1": 0, "soon": 0, "Wed, 31 Dec 2025 23:59:59 GMT": 0,
	} {
		r := newRig(t, Depth{First: 1})
		r.Head(r.start(bulk, 0).id, 429, []byte(header))
		if got := r.endpoint.PausedUntil(); got != want {
			t.Errorf("%q: paused for %d ms, want %d", header, got, want)
		}
		if r.wait(want - 1); want > 0 && (r.endpoint.Ready(0) || r.clock.WakeAt() != want) {
			t.Errorf("%q: ready early, or to be woken at %d", header, r.clock.WakeAt())
		}
		if r.wait(1); !r.endpoint.Ready(0) {
			t.Errorf("%q: not ready after the pause", header)
		}
	}
}

func TestARateLimitLowersTheSlotsThenSpacesTheStartsAndIsForgiven(t *testing.T) {
	r := newRig(t, Depth{First: 8})
	for _, want := range []struct {
		slots int
		gap   int64
	}{{4, 0}, {2, 0}, {1, 50}, {1, 98}, {1, 194}, {1, 300}} {
		r.serve(bulk, 1)
		r.fail(r.endpoint.throttle.slots(), RateLimited)
		r.wantLoad(want.slots, want.gap)
	}
	if r.wait(299); r.endpoint.Ready(0) {
		t.Error("ready within the gap")
	}
	for range 100 {
		r.serve(bulk, 1500)
	}
	r.wantLoad(8, 0)
}

func TestAnOutageDoesNotSpaceTheStartsEverWider(t *testing.T) {
	r := newRig(t, Depth{First: 8})
	for range 20 {
		r.fail(1, RateLimited)
	}
	r.wantLoad(1, 200)
}

func TestOverloadLowersTheLoadOnlyIfItIsFrequent(t *testing.T) {
	for successesBetween, slots := range map[int]int{0: 4, 2: 4, 3: 8} {
		r := newRig(t, Depth{First: 8})
		for range 3 {
			r.fail(1, Overloaded)
			for range successesBetween {
				r.serve(bulk, 1)
			}
		}
		r.wantLoad(slots, 0)
	}
}

func TestOnlyATunedDepthMoves(t *testing.T) {
	for depth, want := range map[Depth][]int{{First: 32}: {32, 32, 32}, {First: 32, Most: 640}: {36, 31, 16}} {
		r := newRig(t, depth)
		r.serve(bulk, 100)
		got := []int{r.endpoint.Depth()}
		r.fail(1, TooSlow)
		got = append(got, r.endpoint.Depth())
		r.endpoint.LimitDepth(16)
		r.serve(bulk, 100)
		if got = append(got, r.endpoint.Depth()); !slices.Equal(got, want) {
			t.Errorf("%+v: after a success, a timeout and a limit: %v, want %v", depth, got, want)
		}
	}
}

func TestATunedDepthSettlesNearWhatTheServerCanDo(t *testing.T) {
	// The server answers in 100 ms, and finishes at most one request in each interval.
	for interval, want := range map[int64][2]int{0: {640, 640}, 2: {50, 250}, 20: {5, 60}} {
		throttle := newThrottle(Depth{First: 32, Most: 640})
		var starts []int64
		var now int64
		for range 20000 {
			for len(starts) < throttle.slots() {
				starts = append(starts, now)
			}
			now = max(starts[0]+100, now+interval)
			throttle.succeed(starts[0], 0, now)
			starts = starts[1:]
		}
		if throttle.depth < want[0] || throttle.depth > want[1] {
			t.Errorf("a reply each %d ms: depth %d, want %d to %d", interval, throttle.depth, want[0], want[1])
		}
	}
}

func TestASharedServerGetsMoreRequestsUntilItSlowsOrRefuses(t *testing.T) {
	round := func(r *rig, latency int64) {
		var probes []*probe
		for r.endpoint.Ready(0) {
			probes = append(probes, r.start(bulk, 0))
		}
		r.wait(latency)
		for _, p := range probes {
			r.Head(p.id, 200, nil)
			r.End(p.id, wire.None, "")
			r.endpoint.Succeed(&p.Request)
		}
	}
	near, far := newRig(t, Depth{8, 32, true}), newRig(t, Depth{8, 32, true})
	for range 8 {
		round(near, 5)
		round(far, 100)
	}
	near.wantLoad(8, 0)
	far.wantLoad(32, 0)
	round(far, 250)
	far.wantLoad(8, 0)
	round(far, 100)
	far.fail(1, Overloaded)
	round(far, 100)
	far.wantLoad(8, 0)
}
