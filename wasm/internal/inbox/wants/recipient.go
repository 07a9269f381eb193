package wants

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
)

// Recipient is an account whose history is wanted.
type Recipient struct {
	*book.Account
	// Passive means that another writer fetches for it.
	Passive bool

	// addedAt is the Unix time in milliseconds at which it was added since 'now'. It counts only while Start.Time is that same second.
	addedAt int64
	guess   guess
}

// dateState is how far a start's date is from being a ledger.
type dateState uint8

const (
	// placed means that the start has no date, or has a ledger that stands for it.
	placed dateState = iota
	// awaitingTip means that the date is 'now', which is counted back from a tip that a page has proved.
	awaitingTip
	// searching means that the sources are being asked for close times around the date.
	searching
	// estimated means that no source reaches back to the date.
	estimated
	// rechecking is estimated, while the sources are being asked again.
	rechecking
)

// guess stands for a date that is not placed.
type guess struct {
	// state is searching, estimated or rechecking. It holds only for this date, since another writer may give an earlier one.
	state dateState
	date  int64
	// ledger is known to be after the date while that is searched for, or is zero. After that it is the estimate.
	ledger uint32
	// floor is the first ledger that an estimated date could be, at any pace.
	floor uint32
}

func (r *Recipient) dateState() dateState {
	switch {
	case !r.Start.Unplaced():
		return placed
	case r.addedAt != 0 && r.addedAt/1000 == r.Start.Time:
		return awaitingTip
	case r.guess.date == r.Start.Time:
		return r.guess.state
	}
	return searching
}

func (r *Recipient) hasEstimate() bool {
	state := r.dateState()
	return state == estimated || state == rechecking
}

// StartNow has its history begin no later than a Unix time in milliseconds, which is the present.
func (r *Recipient) StartNow(wall int64) {
	// Only the earlier of 'now' and a date is kept, and a device's clock cannot say which that is. Both are then searched for.
	if !r.Start.Unplaced() {
		r.addedAt = wall
	}
	r.Extend(&book.Coverage{Start: book.Start{Time: wall / 1000}})
}

// StartAt has its history begin no later than a start.
func (r *Recipient) StartAt(start book.Start) {
	if start.Time != 0 {
		r.addedAt = 0
	}
	r.Extend(&book.Coverage{Start: start})
}

// place has a ledger stand for its date.
func (r *Recipient) place(ledger uint32) {
	r.Extend(&book.Coverage{Start: book.Start{Ledger: ledger, Placed: r.Start.Time}})
}

// Lacks returns the ledgers of a span that are wanted for it.
func (r *Recipient) Lacks(ledgers span.Span) span.Set {
	if r.Reach == 0 {
		return nil
	}
	return r.Covered.Lacks(span.Span{From: max(ledgers.From, r.Reach), To: ledgers.To})
}

// guessedLedger returns the guess, or an earlier ledger if an estimate is covered: the date may lie before the coverage all the same.
func (r *Recipient) guessedLedger() uint32 {
	doubted := r.Covered.Lacks(span.Span{From: r.guess.floor, To: r.guess.ledger})
	if r.hasEstimate() && len(doubted) > 0 {
		return doubted.Extent().To
	}
	return r.guess.ledger
}
