package scan

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/small/list"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/source"
)

// page is ledgers that wait for their turn.
type page struct {
	source.Page
	// held marks ledgers that an earlier run stored. slid marks those that the scan does without, and says why.
	held bool
	slid *fault.Error
	// The parts before part have been delivered, and so have the announcements before next in that one.
	part, next int
}

// line is the plan.Sink that puts pages in chain order.
type line struct {
	parts event.Parts
	// keepsStart refuses to slide once a page has passed, since that would leave a hole behind it.
	keepsStart bool

	// next is the first ledger that has not passed.
	next   uint32
	pages  []*page
	passed bool

	// A failure takes effect when the line reaches failsAt. All before that is still fetched and delivered.
	failure *fault.Error
	failsAt uint32
}

func (l *line) Proved(proved *source.Page) { l.insert(&page{Page: *proved}) }

func (l *line) Slid(ledgers span.Span, why *fault.Error) {
	l.insert(&page{Page: source.Page{Ledgers: ledgers}, slid: why})
}

func (l *line) Lost(ledgers span.Span, why *fault.Error) { l.failAt(ledgers.From, why) }

func (l *line) passOver(held span.Span) {
	if !held.Empty() {
		l.insert(&page{Page: source.Page{Ledgers: held, Skipped: held.Len()}, held: true})
	}
}

func (l *line) insert(p *page) {
	if l.failure != nil && p.Ledgers.From >= l.failsAt {
		l.discard(p)
		return
	}
	at := len(l.pages)
	for at > 0 && p.Ledgers.From < l.pages[at-1].Ledgers.From {
		at--
	}
	l.pages = list.Insert(l.pages, at, p)
}

// head returns the next page in chain order, if it has come.
func (l *line) head() *page {
	if len(l.pages) == 0 || l.pages[0].Ledgers.From != l.next {
		return nil
	}
	if p := l.pages[0]; p.slid == nil || !l.keepsStart || !l.passed {
		return p
	}
	l.failAt(l.next, l.pages[0].slid)
	return nil
}

// pop moves past the head page.
func (l *line) pop() {
	p := l.pages[0]
	l.pages[0], l.pages = nil, l.pages[1:]
	l.next, l.passed = p.Ledgers.To+1, p.slid == nil
	l.discard(p)
}

// provedUpTo returns the first ledger after the pages that follow on from each other.
func (l *line) provedUpTo() uint32 {
	next := l.next
	for _, p := range l.pages {
		if p.Ledgers.From == next {
			next = p.Ledgers.To + 1
		}
	}
	return next
}

// failAt keeps the earliest failure.
func (l *line) failAt(ledger uint32, why *fault.Error) {
	if l.failure != nil && ledger >= l.failsAt {
		return
	}
	l.failure, l.failsAt = why, ledger
	for n := len(l.pages) - 1; n >= 0 && l.pages[n].Ledgers.From >= ledger; n-- {
		l.discard(l.pages[n])
		l.pages = l.pages[:n]
	}
}

func (l *line) discard(p *page) {
	for _, part := range p.Parts {
		l.parts.Discard(part)
	}
}
