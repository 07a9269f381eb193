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
	kind pageKind
	// why says why the ledgers of a slid or missing page could not be had.
	why *fault.Error
	// The parts before part have been delivered, and so have the announcements before next in that one.
	part, next int
}

type pageKind uint8

const (
	// proved is a page that a source has given.
	proved pageKind = iota
	// held is ledgers that are not to be read, since an earlier run stored them.
	held
	// slid is ledgers that a node has dropped, so that the range starts after them.
	slid
	// missing is ledgers that an excerpt goes on without.
	missing
)

// line puts pages in chain order.
type line struct {
	parts event.Parts
	// keepsStart refuses to slide once a page has passed, since that would leave a hole behind it.
	keepsStart bool

	// next is the first ledger that has not passed.
	next uint32
	// pages are in chain order, and all lie at or after next.
	pages []*page
	// digestBytes is the size of their digests.
	digestBytes int
	// hasStarted is set once a page has passed that did not slide.
	hasStarted bool
	// isUntouched lasts until a page is handed out, or any ledgers are given up. Until then, the line can begin earlier.
	isUntouched bool

	// A failure takes effect when the line reaches failsAt. It holds no page from there on.
	failure *fault.Error
	failsAt uint32
}

func (l *line) add(from *source.Page) { l.insert(&page{Page: *from}) }

func (l *line) passOver(ledgers span.Span) {
	l.insert(&page{Page: source.Page{Ledgers: ledgers, Skipped: ledgers.Len()}, kind: held})
}

func (l *line) skip(ledgers span.Span, kind pageKind, why *fault.Error) {
	l.isUntouched = false
	l.insert(&page{Page: source.Page{Ledgers: ledgers}, kind: kind, why: why})
}

func (l *line) insert(p *page) {
	l.digestBytes += len(p.Digests)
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
	p := l.pages[0]
	if p.kind == slid && l.keepsStart && l.hasStarted {
		l.failAt(l.next, p.why)
		return nil
	}
	l.isUntouched = false
	return p
}

// pop moves past the head page.
func (l *line) pop() {
	p := l.pages[0]
	l.pages[0] = nil
	l.pages = l.pages[1:]
	l.next = p.Ledgers.To + 1
	l.hasStarted = p.kind != slid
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
	l.failure = why
	l.failsAt = ledger
	for last := len(l.pages) - 1; last >= 0 && l.pages[last].Ledgers.From >= ledger; last-- {
		l.discard(l.pages[last])
		l.pages = l.pages[:last]
	}
}

func (l *line) discard(p *page) {
	l.digestBytes -= len(p.Digests)
	for _, part := range p.Parts {
		l.parts.Discard(part)
	}
}
