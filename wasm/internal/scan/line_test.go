package scan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

func ledgers(from, to uint32) span.Span { return span.Span{From: from, To: to} }

// lineScript is a line from ledger 1 on, whose pages have one part each.
type lineScript struct {
	line
	t         *testing.T
	discarded []uint32
}

func newLineScript(t *testing.T) *lineScript {
	s := &lineScript{t: t}
	s.line = line{parts: s, next: 1}
	return s
}

func (s *lineScript) Changed(*event.Part) {}

func (s *lineScript) Discard(part *event.Part) { s.discarded = append(s.discarded, part.Ledgers.From) }

func (s *lineScript) prove(from, to uint32) {
	s.add(&source.Page{Ledgers: ledgers(from, to), Parts: []*event.Part{{Ledgers: ledgers(from, to)}}})
}

func (s *lineScript) expectToPass(want ...string) {
	s.t.Helper()
	var got []string
	for p := s.head(); p != nil; p = s.head() {
		got = append(got, fmt.Sprintf("%d-%d", p.Ledgers.From, p.Ledgers.To))
		s.pop()
	}
	if s.failure != nil && s.next == s.failsAt {
		got = append(got, s.failure.Code)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("%q, want %q", got, want)
	}
}

func TestPagesPassInChainOrder(t *testing.T) {
	s := newLineScript(t)
	s.prove(31, 40)
	s.passOver(ledgers(11, 20))
	s.expectToPass()
	s.prove(1, 10)
	if got := s.provedUpTo(); got != 21 {
		t.Errorf("proved up to %d", got)
	}
	s.expectToPass("1-10", "11-20")
	s.prove(21, 30)
	s.expectToPass("21-30", "31-40")
}

func TestTheEarliestFailureWaitsForAllBeforeIt(t *testing.T) {
	s := newLineScript(t)
	s.prove(21, 30)
	s.failAt(31, fault.New("later", ""))
	s.failAt(11, fault.New("earliest", ""))
	s.failAt(41, fault.New("last", ""))
	s.prove(51, 60)
	s.expectToPass()
	s.prove(1, 10)
	s.expectToPass("1-10", "earliest")
	if !slices.Equal(s.discarded, []uint32{21, 51, 1}) {
		t.Errorf("discarded the parts from %v", s.discarded)
	}
}

func TestAnIndexSlidesOnlyBeforeItsFirstPage(t *testing.T) {
	for keepsStart, last := range map[bool]string{false: "11-12", true: fault.NotRetained} {
		s, why := newLineScript(t), fault.New(fault.NotRetained, "")
		s.keepsStart = keepsStart
		s.skip(ledgers(1, 2), slid, why)
		s.skip(ledgers(3, 4), slid, why)
		s.prove(5, 10)
		s.skip(ledgers(11, 12), slid, why)
		s.expectToPass("1-2", "3-4", "5-10", last)
	}
}
