// Package sourcetest is a fake kind of source, and a world to script it in. It is for tests
// only. The packages that it drives have never heard of it, as they have not of any other kind.
package sourcetest

import (
	"fmt"

	"github.com/stealthscan/stealthscan/internal/eventid"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/fetch"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// Source reads ten ledgers a call. Its calls have names such as "node window", "node time 7" and "node read 1-10".
// A test may change its fields at any time, and it tells of that in its next answer.
type Source struct {
	Name    string
	Kind    source.Traits
	Ledgers span.Set
	// Network is empty for one that cannot say.
	Network   string
	CloseTime func(ledger uint32) int64
	// TimedEvery is how far apart the ledgers are whose close times a probe can find.
	TimedEvery uint32
	// Unlisted makes it claim every ledger up to its latest, and give close times only when probed.
	Unlisted bool
	// Missing are the contracts that it says do not exist.
	Missing []string
	// Empty are ledgers that it knows to hold nothing.
	Empty span.Span
	// Withheld are ledgers that its window claims, and that it says are not there yet.
	Withheld span.Span
	// Trouble is how every call fails. If it is Silent, Serve passes over its calls.
	Trouble source.Trouble
	Silent  bool

	facts    source.Facts
	claimed  span.Set
	scripted *source.Outcome
}

// Node returns a live source, whose probes are worth making 16 ledgers apart.
func Node(name string, from, to uint32) *Source {
	return newSource(name, from, to, source.Traits{Cost: 1, Freshness: 2, Live: true, TimeGrain: 16})
}

// Files returns a cheap source that cannot be probed.
func Files(name string, from, to uint32) *Source { return newSource(name, from, to, source.Traits{}) }

// Archive returns a dear and unlisted source, whose probes are exact.
func Archive(name string, from, to uint32) *Source {
	s := newSource(name, from, to, source.Traits{Cost: 2, Freshness: 1, TimeGrain: 1})
	s.Unlisted = true
	return s
}

func newSource(name string, from, to uint32, kind source.Traits) *Source {
	kind.Slots = fetch.Depth{First: 2}
	return &Source{Name: name, Kind: kind, Ledgers: span.Set{}.With(Span(from, to)), Network: "testnet", CloseTime: EvenClock, TimedEvery: 1}
}

// EvenClock closes a ledger every five seconds, long before a World begins.
func EvenClock(ledger uint32) int64 { return 1_000_000_000 + 5*int64(ledger) }

// Span returns some ledgers.
func Span(from, to uint32) span.Span { return span.Span{From: from, To: to} }

// Format writes ledgers as the log does.
func Format(ledgers span.Span) string { return fmt.Sprintf("%d-%d", ledgers.From, ledgers.To) }

func (s *Source) Traits() source.Traits { return s.Kind }

func (s *Source) Facts() *source.Facts { return &s.facts }

func (s *Source) Introduction() []source.Question { return []source.Question{{Topic: source.Window}} }

func (s *Source) Ask(q source.Question, _ source.Try) source.Call {
	switch q.Topic {
	case source.CloseTime:
		return s.call(fmt.Sprint("time ", q.Ledger), func() source.Outcome { return s.probe(q.Ledger) })
	case source.Announcers:
		return s.call("announcers", func() source.Outcome { return source.Outcome{Missing: s.Missing} })
	case source.Network:
		return s.call("network", s.describe)
	}
	return s.call("window", s.describe)
}

func (s *Source) describe() source.Outcome {
	extent := s.Ledgers.Extent()
	s.facts = source.Facts{Described: true, UpToDate: s.Kind.Live, Network: s.Network, Nameless: s.Network == "", Windows: s.facts.Windows + 1}
	switch s.claimed = s.Ledgers; {
	case extent.Empty():
	case s.Unlisted:
		s.claimed, s.facts.Latest.Ledger = span.Set{Span(1, extent.To)}, extent.To
	default:
		s.facts.Oldest, s.facts.Latest = s.mark(extent.From), s.mark(extent.To)
	}
	if !s.Kind.Live && !s.Unlisted && !extent.Empty() {
		s.facts.Times = []event.Mark{s.facts.Oldest, s.facts.Latest}
	}
	return source.Outcome{}
}

func (s *Source) mark(ledger uint32) event.Mark {
	return event.Mark{Ledger: ledger, Time: s.CloseTime(ledger)}
}

func (s *Source) probe(from uint32) source.Outcome {
	outcome := source.Outcome{Searched: s.Ledgers.Extent().To}
	for _, held := range s.Ledgers {
		if first := (max(from, held.From) + s.TimedEvery - 1) / s.TimedEvery * s.TimedEvery; first <= held.To {
			outcome.Times = []event.Mark{s.mark(first)}
			if s.Unlisted && from == 1 {
				s.facts.Oldest = s.mark(first)
			}
			break
		}
	}
	return outcome
}

func (s *Source) Holds(ledger uint32, horizon source.Horizon) (source.Hold, span.Span) {
	gap := Span(1, eventid.MaxLedger)
	if lagging := Span(s.facts.Latest.Ledger+1, horizon.Tip); s.Kind.Live && lagging.Has(ledger) {
		return source.Lagging, lagging
	}
	for _, held := range s.claimed {
		switch {
		case held.Has(ledger):
			return source.Held, held
		case held.To < ledger:
			gap.From = held.To + 1
		default:
			gap.To = min(gap.To, held.From-1)
		}
	}
	return source.Lacked, gap
}

func (s *Source) Fit(offer source.Offer) source.Piece {
	if s.Empty.Has(offer.Order.First(offer.Ledgers)) {
		return source.Piece{Ledgers: offer.Ledgers.Within(s.Empty), Empty: true}
	}
	return source.Piece{Ledgers: offer.Order.Take(offer.Ledgers, 10)}
}

func (s *Source) Read(piece span.Span, contracts source.Contracts, draft *source.Draft, _ source.Try) source.Call {
	name := "read " + Format(piece)
	if contracts != 1 {
		name += fmt.Sprintf(" for contracts %b", contracts)
	}
	if draft != nil {
		name += fmt.Sprint(" with a draft of ", draft.Ledger)
	}
	return s.call(name, func() source.Outcome {
		if s.Kind.Live { // a node gives its window with every reply
			s.describe()
		}
		isWithheld := s.Withheld.Has(piece.To)
		if s.Ledgers.Covers(piece) && !isWithheld {
			return source.Outcome{Page: &source.Page{Ledgers: piece}}
		}
		if !s.Kind.Live {
			return source.Outcome{Trouble: source.Trouble{Cure: source.Absent, Cause: "no such file"}}
		}
		if piece.To > s.facts.Latest.Ledger || isWithheld {
			return source.Outcome{Trouble: source.Trouble{Cure: source.Early, Cause: "not there yet"}}
		}
		return source.Outcome{Trouble: source.Trouble{Cure: source.Missed, Cause: "outside its window"}}
	})
}

func (s *Source) call(name string, honest func() source.Outcome) source.Call {
	return source.Call{Payload: []byte(s.Name + " " + name), Reader: &source.Body{Most: 1 << 20}, Close: func(end fetch.Ending) source.Outcome {
		scripted := s.scripted
		s.scripted = nil
		switch trouble := source.TroubleOf(end); {
		case trouble.Cure != source.None:
			return source.Outcome{Trouble: trouble}
		case scripted != nil:
			return *scripted
		case s.Trouble.Cure != source.None:
			return source.Outcome{Trouble: s.Trouble}
		}
		return honest()
	}}
}
