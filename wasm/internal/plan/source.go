package plan

import (
	"math"

	"github.com/stealthscan/stealthscan/wasm/internal/event"
	"github.com/stealthscan/stealthscan/wasm/internal/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/pack"
)

// Kind is a kind of source. Cheaper kinds come first.
type Kind uint8

const (
	Packs Kind = iota
	RPC
	Lake
)

// Source is what the planner is told of a source. The host alone knows its URL.
type Source struct {
	Kind  Kind
	Label string
}

// nodeSkew is how many ledgers apart the nodes behind one URL may be.
const nodeSkew = 8

// source is what the planner has learned of a source.
type source struct {
	Source
	index int

	described, verified bool // its ledgers are known; its network is, or need not be
	refusal             *fault.Error
	oldest, latest      event.Mark

	throttle
	failures     int   // in a row
	benchedUntil int64 // other URLs are preferred until then
	activeAt     int64 // when it last brought anything
	slowest      int64 // the longest that it has lately been silent before it did

	sizer            // RPC
	stale            bool
	manifest         *pack.Manifest // packs
	ledgersPerObject uint32         // a lake
}

func newSource(index int, given Source, config *Config) *source {
	return &source{Source: given, index: index, throttle: newThrottle(given.Kind, config), sizer: newSizer()}
}

func (s *source) usable() bool { return s.described && s.verified && s.refusal == nil }

// down reports whether a source has failed too often in a row to be waited for.
func (s *source) down() bool { return s.failures >= 3 }

func (s *source) retention() uint32 { return s.latest.Ledger - s.oldest.Ledger }

// slidElsewhere reports whether another server, whose window is about as
// long as this one's, has since dropped a ledger. Then this one will have too.
func (p *Planner) slidElsewhere(s *source, ledger uint32) bool {
	return p.first(func(other *source) bool {
		return other.Kind == RPC && other.usable() && ledger < other.oldest.Ledger && s.retention() <= other.retention()+farBehind
	}) != nil
}

// How good a source is for a ledger. Lower is better.
const (
	inPacks = iota
	inRPC
	soonInRPC // another node has it
	inBenchedRPC
	inLake
	nearRPC // another node behind the same URL may have it
	nowhere
)

// maxMisses is how often to ask for a ledger that has just left a node's window.
const maxMisses = 5

// rank returns how good a source is for a ledger, and up to which ledger that holds.
func (p *Planner) rank(s *source, ledger uint32, misses int) (rank int, through uint32) {
	switch {
	case !s.usable():
	case s.Kind == Packs:
		if entry, ok := s.manifest.Find(ledger); ok && entry.From <= ledger {
			return inPacks, entry.To
		}
	case s.Kind == Lake && s.latest.Ledger == 0: // its end is unknown, so only a read can tell
		return inLake, event.MaxLedger
	case s.Kind == Lake:
		// It will have caught up with any ledger that is old enough for RPC to have dropped.
		through = s.latest.Ledger
		if rpc := p.usableOf(RPC); rpc != nil && p.begun {
			through = max(through, rpc.oldest.Ledger-1)
		}
		if ledger <= through {
			return inLake, through
		}
	case ledger > p.rpcTip:
		if ledger <= p.rpcTip+nodeSkew {
			return nearRPC, p.rpcTip + nodeSkew
		}
	case ledger < s.oldest.Ledger:
		if ledger+nodeSkew >= s.oldest.Ledger && misses < maxMisses && !s.down() {
			return nearRPC, p.rpcTip
		}
	case s.down() && p.slidElsewhere(s, ledger):
	case s.benchedUntil > p.clock.now:
		return inBenchedRPC, p.rpcTip
	case ledger > s.latest.Ledger:
		return soonInRPC, p.rpcTip
	default:
		return inRPC, p.rpcTip
	}
	return nowhere, 0
}

// choose returns the cheapest source that has a ledger, and the last ledger to take from it.
func (p *Planner) choose(ledger uint32, misses int) (best *source, through uint32) {
	bestRank := nowhere
	for _, s := range p.sources {
		rank, reach := p.rank(s, ledger, misses)
		if rank < bestRank || rank == bestRank && best != nil && best.benchedUntil > max(s.benchedUntil, p.clock.now) {
			best, bestRank, through = s, rank, reach
		}
	}
	if best == nil {
		return nil, 0
	}
	return best, min(through, p.nextStart(ledger, best.Kind)-1)
}

// nextStart returns the first later ledger at which a source cheaper than this kind begins.
func (p *Planner) nextStart(ledger uint32, than Kind) uint32 {
	next := uint32(math.MaxUint32)
	for _, s := range p.sources {
		if !s.usable() || s.Kind >= than {
			continue
		}
		start := s.oldest.Ledger
		if s.Kind == Packs {
			entry, _ := s.manifest.Find(ledger)
			start = entry.From
		}
		if start > ledger {
			next = min(next, start)
		}
	}
	return next
}

// first returns the first source that fits, or nil.
func (p *Planner) first(fits func(*source) bool) *source {
	for _, s := range p.sources {
		if fits(s) {
			return s
		}
	}
	return nil
}

// preferred is first, but passes over sources that are down while another fits.
func (p *Planner) preferred(fits func(*source) bool) *source {
	if up := p.first(func(s *source) bool { return fits(s) && !s.down() }); up != nil {
		return up
	}
	return p.first(fits)
}

func (p *Planner) usableOf(kind Kind) *source {
	return p.preferred(func(s *source) bool { return s.Kind == kind && s.usable() })
}

// extent returns the oldest and latest ledgers that the sources are known to have.
func (p *Planner) extent() (oldest, latest uint32) {
	for _, s := range p.sources {
		if !s.usable() {
			continue
		}
		if s.oldest.Ledger != 0 && (oldest == 0 || s.oldest.Ledger < oldest) {
			oldest = s.oldest.Ledger
		}
		latest = max(latest, s.latest.Ledger)
	}
	return oldest, latest
}
