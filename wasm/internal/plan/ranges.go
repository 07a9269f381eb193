package plan

import (
	"slices"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/text"
)

// pagesPerSlot bounds the pages that are in flight or wait for an earlier one.
// They are all that a crash can lose.
const pagesPerSlot = 3

// effort is the history of something that is asked for until it is answered.
type effort struct {
	failures, hangs, narrowings int
	misses                      int // replies that said it had left the node's window
	damages                     int
	retryAt                     int64
}

// ledgerRange is a stretch of the chain that has yet to be proved.
type ledgerRange struct {
	after event.ID
	last  uint32
	effort
	// density is the events a ledger that nearby pages held, or zero.
	density float64
	// widest caps the span of its requests once one has taken too long, or is zero.
	widest uint32
	resumption
}

func (r *ledgerRange) first() uint32 { return r.after.Complete() + 1 }

// wait files a range in chain order.
func (p *Planner) wait(r *ledgerRange) {
	p.waiting = slices.Insert(p.waiting, p.waitingFrom(r.after), r)
}

// waitingFrom returns the index of the first waiting range at or after a place.
func (p *Planner) waitingFrom(place event.ID) int {
	at := 0
	for at < len(p.waiting) && p.waiting[at].after.Before(place) {
		at++
	}
	return at
}

// carve takes the ledgers through last off the front of waiting range i.
func (p *Planner) carve(i int, last uint32) *ledgerRange {
	r := p.waiting[i]
	if last >= r.last {
		p.waiting = slices.Delete(p.waiting, i, i+1)
	} else {
		p.waiting[i] = &ledgerRange{after: event.EndOf(last), last: r.last, density: r.density, widest: r.widest}
		r.last = last
	}
	return r
}

// startRanges fills the free slots, earliest ledgers first.
func (p *Planner) startRanges(heldBytes int) {
	var busy [Lake + 1]int
	for _, s := range p.sources {
		busy[s.Kind] += s.inFlight
	}
	for i := 0; i < len(p.waiting); {
		r := p.waiting[i]
		s, through := p.choose(r.first(), r.misses)
		if s == nil {
			if !p.withoutSource(i) {
				i++
			}
			continue
		}
		if !p.clock.due(max(r.retryAt, s.pausedUntil)) || s.Kind == Packs && r.damages > 0 && p.asking(s, window) {
			// A range keeps its slot while it backs off, so that failures lower the load.
			busy[s.Kind]++
			i++
			continue
		}
		if r.after != p.position && !p.hasRoom(s, heldBytes) {
			return
		}
		if busy[s.Kind] >= s.slots() {
			i++
			continue
		}
		switch s.Kind {
		case Packs:
			p.askPack(s, p.carve(i, through))
		case RPC:
			p.askPage(s, p.carve(i, min(through, p.pageEnd(s, r))))
		case Lake:
			p.askObject(s, p.carve(i, min(through, r.first()-r.first()%s.ledgersPerObject+s.ledgersPerObject-1)))
		}
		busy[s.Kind]++
	}
}

// hasRoom reports whether one more page may be fetched ahead of the scan's position. Pages that wait
// and pages in flight share one budget, so that requests start one by one as the CPU frees it.
func (p *Planner) hasRoom(s *source, heldBytes int) bool {
	const backlogBytes, packsBytes, fullPageBytes = 2 << 20, 6 << 20, 720 << 10
	room := backlogBytes - heldBytes
	switch s.Kind {
	case RPC:
		room += (s.depth - s.inFlight) * fullPageBytes
	case Packs:
		room += packsBytes
		for _, r := range p.flying {
			room -= r.entry.Bytes
		}
	}
	return room > 0 && !p.config.Sequential && len(p.flying)+len(p.proved) < pagesPerSlot*s.depth
}

// pageEnd returns the last ledger of the next request for a range.
func (p *Planner) pageEnd(s *source, r *ledgerRange) uint32 {
	const leastSpan = 256
	slots := uint32(s.depth)
	widest := max((p.to-p.from)/slots+1, leastSpan)
	if r.widest != 0 {
		widest = min(widest, r.widest)
	}
	var left uint32
	for _, other := range p.waiting {
		left += other.last - other.after.Complete()
	}
	span := s.spanFor(r.density, widest, left/slots)
	// A sliver left over would cost a request of its own.
	if whole := r.last - r.after.Complete(); whole <= min(span+span/32, s.span, widest) {
		span = whole
	}
	return r.after.Complete() + span
}

// noteDensity passes what a page held on to the next range that waits.
func (p *Planner) noteDensity(after event.ID, density float64) {
	if i := p.waitingFrom(after); i < len(p.waiting) {
		if r := p.waiting[i]; r.density == 0 {
			r.density = density
		} else {
			r.density = (r.density + density) / 2
		}
	}
}

// withoutSource deals with waiting range i, whose first ledger no source has.
// It returns false if the range is to wait for a source that has yet to answer.
func (p *Planner) withoutSource(i int) bool {
	r := p.waiting[i]
	next := p.nextStart(r.first(), Lake)
	if p.usableOf(RPC) == nil || next > p.slidable {
		if p.undecided() {
			return false
		}
		p.failAt(r.after, p.missing(r.first(), p.to))
		return true
	}
	// A window that slides faster than a reply arrives is caught by aiming further ahead each time.
	p.slides++
	ahead := uint32(1)<<min(p.slides/2, 16) - 1
	gap := p.carve(i, min(next+ahead, p.slidable)-1)
	p.prove(&Page{After: gap.after, Batch: &event.Batch{}, Gap: true}, gap, event.EndOf(gap.last))
	if i < len(p.waiting) && p.waiting[i].first() == gap.last+1 {
		p.waiting[i].misses = maxMisses
	}
	return true
}

// undecided reports whether a source may yet turn out to have more ledgers.
func (p *Planner) undecided() bool {
	return p.first(func(s *source) bool { return !s.usable() && s.refusal == nil }) != nil
}

func (p *Planner) slideTo(from uint32) {
	if p.position.Complete() >= p.from {
		p.driver.Warn("ledgers up to " + text.Int(from-1) + " left the node's window during the scan, so the range covered starts at " + text.Int(from))
	}
	p.from = from
}

// missing explains why the ledgers from first on cannot be had.
func (p *Planner) missing(first, to uint32) *fault.Error {
	if refused := p.first(func(s *source) bool { return s.refusal != nil }); refused != nil {
		return refused.refusal
	}
	next := p.nextStart(first, Lake)
	err := &fault.Error{Code: fault.MissingLedgers, MissingFrom: first, MissingTo: max(first, min(next-1, to))}
	ledgers := describeLedgers(err.MissingFrom, err.MissingTo)
	_, latest := p.extent()
	retaining := p.first(func(s *source) bool { return s.Kind == RPC && s.usable() && s.oldest.Ledger == next })
	switch {
	case retaining != nil:
		err.Code, err.OldestLedger = fault.NotRetained, next
		err.Message = retaining.Label + " no longer retains " + ledgers + ": its oldest is " + text.Int(next) + ". " + olderLedgersRemedy
	case first > latest:
		err.Message = "no source has " + ledgers + " yet: the latest is " + text.Int(latest) + ". Scan up to that one, or follow the chain"
	default:
		err.Message = "no source has " + ledgers + ". Add one that does, or scan another range"
	}
	return err
}

const olderLedgersRemedy = "Scan older ledgers from a lake or from packs (--lake, --packs), or start later"

func describeLedgers(first, last uint32) string {
	if first == last {
		return "ledger " + text.Int(first)
	}
	return "ledgers " + text.Int(first) + " to " + text.Int(last)
}
