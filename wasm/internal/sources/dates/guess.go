package dates

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/sources/chain"
)

// nextProbe returns the ledger to probe next in the search for a time, or zero if no probe is worth making.
// The source ends at latest, and its answers are not worth getting closer together than grain.
func nextProbe(time int64, b bracket, latest, grain uint32, probes []probe) uint32 {
	// A sparse source answers only with its events and may have none near the time, so it
	// gets fewer probes. The search of an exact source always converges.
	const (
		sparseLimit = 32
		exactLimit  = 128
	)
	limit := exactLimit
	if grain > 1 {
		limit = sparseLimit
	}
	if len(probes) >= limit {
		return 0
	}
	end := latest + 1
	if b.above.Ledger != 0 {
		end = min(end, b.above.Ledger)
	}
	// A probe overshot if it found nothing before the time. One from a later ledger would too,
	// so ceiling is the first ledger that is not worth probing.
	ceiling := end
	overshoots := 0
	for _, p := range probes {
		if from := p.searched.From; from > b.below.Ledger && from < ceiling {
			ceiling = from
			overshoots++
		}
	}
	knowsAbove := b.above.Ledger != 0
	overshotBelowAbove := overshoots > 0 && ceiling < b.above.Ledger
	switch {
	case ceiling <= b.below.Ledger+grain:
		return pastEmptyProbes(ceiling, end, probes)
	case b.below.Ledger != 0:
		return interpolate(time, b, ceiling, grain, overshoots, len(probes))
	case !knowsAbove && overshoots == 0:
		return latest
	case !knowsAbove || overshotBelowAbove:
		// The source may begin after the time, which one probe from the first ledger shows.
		return 1
	}
	// Only a later close time is known. To land before the time, the probe steps back
	// a ninth further than the usual pace suggests, and twice as far with each probe.
	const mostDoublings = 24
	distance := 10*(b.above.Time-time)/(9*chain.UsualPace) + 1
	back := distance << min(len(probes), mostDoublings)
	return uint32(max(int64(ceiling)-back, 1))
}

// interpolate estimates the ledger of a time, between the bracket's lower end and ceiling.
// It keeps further from ceiling each time that a sparse chain has made a probe overshoot.
func interpolate(time int64, b bracket, ceiling, grain uint32, overshoots, probes int) uint32 {
	// Interpolation crawls where the pace changes, as at a halt of the network.
	// So after this many probes, every other one bisects.
	const crawling = 6
	const mostDoublings = 30
	room := int64(ceiling - b.below.Ledger)
	// A probe within margin of either end would tell little that is new.
	margin := max(int64(grain)*3/8, 1)
	ahead := (time - b.below.Time) / chain.UsualPace
	switch {
	case probes >= crawling && probes%2 == 0:
		ahead = room / 2
	case b.above.Ledger > b.below.Ledger:
		ahead = int64(float64(time-b.below.Time) * float64(b.above.Ledger-b.below.Ledger) / float64(b.above.Time-b.below.Time))
	}
	back := min(margin<<min(2*overshoots, mostDoublings), room/2)
	return b.below.Ledger + uint32(min(max(ahead, margin), room-back))
}

// pastEmptyProbes returns where to look for the first close time from a ledger up to an end, or zero if a probe has found it.
func pastEmptyProbes(ledger, end uint32, probes []probe) uint32 {
	for ledger < end {
		at := slices.IndexFunc(probes, func(p probe) bool { return p.searched.From == ledger })
		if at < 0 {
			return ledger
		}
		if probes[at].found {
			break
		}
		ledger = max(probes[at].searched.To, ledger) + 1
	}
	return 0
}
