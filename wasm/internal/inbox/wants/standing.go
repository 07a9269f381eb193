package wants

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
)

// Standing is where some recipients stand, taken together.
type Standing struct {
	// Gap is the first that any of them has.
	Gap span.Span
	// Top is the newest ledger covered, and LastStart the latest of their starts.
	Top, LastStart uint32
	// UndeclaredStart is the latest first ledger of those whose history may go back further, since nobody has said where it begins. Zero is none.
	UndeclaredStart uint32

	wanted book.Spans
	// oldestToSync is the oldest ledger that is lacked and has never been found to be a gap.
	// oldestToAwait also counts a gap that is being tried again. Zero is none.
	oldestToSync, oldestToAwait uint32
	// hasUnsettled means that a start has yet to be turned into a ledger.
	hasUnsettled bool

	// begun counts those whose starts have come, reachSum adds up their first ledgers, and lacked counts the ledgers that they lack.
	begun, reachSum, lacked float64
}

// add takes in the standing of other recipients.
func (s *Standing) add(other *Standing) {
	if s.Gap.Empty() {
		s.Gap = other.Gap
	}
	s.Top = max(s.Top, other.Top)
	s.LastStart = max(s.LastStart, other.LastStart)
	s.UndeclaredStart = max(s.UndeclaredStart, other.UndeclaredStart)
	if len(other.wanted) > 0 {
		s.wanted = s.wanted.Plus(other.wanted)
	}
	s.oldestToSync = book.Lowest(s.oldestToSync, other.oldestToSync)
	s.oldestToAwait = book.Lowest(s.oldestToAwait, other.oldestToAwait)
	s.hasUnsettled = s.hasUnsettled || other.hasUnsettled
	s.begun += other.begun
	s.reachSum += other.reachSum
	s.lacked += other.lacked
}

// size counts each recipient's ledgers, from its start to a last one.
func (s *Standing) size(last uint32) float64 { return s.begun*float64(last+1) - s.reachSum }

// gaps are the ledgers that no source has.
type gaps struct {
	// now are those that are known to be gaps just now. orRetrying also has those that are being tried again.
	now, orRetrying book.Spans
}

// weigh returns the standing of a track that lacks some ledgers, and brings its gaps up to date.
// Only the writer that fetches for it knows whether a recorded gap still is one.
func (g *gaps) weigh(track *book.Track, lacks book.Spans, isPassive bool) (s Standing) {
	lacked := lacks.Any()
	track.Gaps = lacked.Within(track.Gaps)
	if len(lacked) == 0 {
		return s
	}
	if isPassive {
		s.oldestToSync = lacked.Minus(track.Gaps).Extent().From
		s.oldestToAwait = s.oldestToSync
	} else {
		s.oldestToSync = lacks.Minus(g.orRetrying).Any().Extent().From
		s.oldestToAwait = lacks.Minus(g.now).Any().Extent().From
		s.wanted = lacks
		track.Gaps = track.Gaps.Plus(lacks.Within(g.orRetrying).Any())
	}
	if len(track.Gaps) > 0 {
		s.Gap = track.Gaps[0]
	}
	s.lacked = float64(lacked.Len())
	return s
}
