package dates

import "slices"

// usualPace is the seconds between two ledgers.
const usualPace = 5

// nextProbe returns the ledger to probe next in the search for a time, or zero if no probe is worth making.
// The source ends at latest, and its answers are not worth getting closer together than grain.
func nextProbe(time int64, b bracket, latest, grain uint32, probes []probe) uint32 {
	// A source that answers only with its events may have none near the time. An exact one always converges.
	const sparseLimit, exactLimit = 32, 128
	if len(probes) >= exactLimit || grain > 1 && len(probes) >= sparseLimit {
		return 0
	}
	end := latest + 1
	if b.above.Ledger != 0 {
		end = min(end, b.above.Ledger)
	}
	// A probe that found nothing before the time shows that later ones would not either.
	ceiling, overshoots := end, 0
	for _, p := range probes {
		if from := p.searched.From; from > b.below.Ledger && from < ceiling {
			ceiling, overshoots = from, overshoots+1
		}
	}
	switch {
	case ceiling <= b.below.Ledger+grain:
		return pastEmptyProbes(ceiling, end, probes)
	case b.below.Ledger != 0:
		return interpolate(time, b, ceiling, grain, overshoots, len(probes))
	case b.above.Ledger == 0 && overshoots == 0:
		return latest
	case b.above.Ledger == 0 || overshoots > 0 && ceiling < b.above.Ledger:
		return 1 // the source may begin after the time, which one look from the very start shows
	}
	// Aim to overshoot, by more each time.
	back := (10*(b.above.Time-time)/(9*usualPace) + 1) << min(len(probes), 24)
	return uint32(max(int64(ceiling)-back, 1))
}

// interpolate steps back further each time that a sparse chain has made it overshoot.
func interpolate(time int64, b bracket, ceiling, grain uint32, overshoots, probes int) uint32 {
	// Interpolation crawls where the pace changes, as at a halt of the network.
	const crawling = 6
	room, margin := int64(ceiling-b.below.Ledger), max(int64(grain)*3/8, 1)
	ahead := (time - b.below.Time) / usualPace
	switch {
	case probes >= crawling && probes%2 == 0:
		ahead = room / 2
	case b.above.Ledger > b.below.Ledger:
		ahead = int64(float64(time-b.below.Time) * float64(b.above.Ledger-b.below.Ledger) / float64(b.above.Time-b.below.Time))
	}
	back := min(margin<<min(2*overshoots, 30), room/2)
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
