package inbox

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/matching"
)

// recipient is an account whose key has been added.
type recipient struct {
	*book.Account
	// number is its key's.
	number int
	// passive means that another writer fetches for it.
	passive bool

	// guess stands for its start date until that is placed. If guessed is set, no source reaches the date, guess is an estimate, and floor a bound.
	guess, floor uint32
	guessed      bool
	// addedAt is the Unix time in milliseconds at which it was added since 'now', until that is placed.
	addedAt int64

	// The publisher's: it waits to be shown; its coverage has changed since it was stored; that is to be stored when it is shown.
	queued, unsaved, saveDue bool
}

// startsNow reports whether it was added since 'now', and that has yet to be placed.
func (r *recipient) startsNow() bool {
	return r.Start.Unplaced() && r.addedAt != 0 && r.addedAt/1000 == r.Start.Time
}

// place has a ledger stand for its date.
func (r *recipient) place(ledger uint32) {
	r.Start = r.Start.Join(book.Start{Ledger: ledger, Placed: r.Start.Time})
	r.unsaved = true
}

// lacks returns the ledgers of a span that are wanted for it.
func (r *recipient) lacks(ledgers span.Span) span.Set {
	if r.Reach == 0 {
		return nil
	}
	return r.Covered.Lacks(span.Span{From: max(ledgers.From, r.Reach), To: ledgers.To})
}

// estimate returns the guess, or an earlier ledger if that one is covered: the date may lie before the coverage all the same.
func (r *recipient) estimate() uint32 {
	if doubted := r.Covered.Lacks(span.Span{From: r.floor, To: r.guess}); r.guessed && len(doubted) > 0 {
		return doubted.Extent().To
	}
	return r.guess
}

// recipients are those of one inbox.
type recipients struct {
	byNumber, byAccount slots
	count               int
}

// slots has nil for an index that is not in use.
type slots []*recipient

func (s slots) at(index int) *recipient {
	if uint(index) >= uint(len(s)) {
		return nil
	}
	return s[index]
}

func (s *slots) set(index int, r *recipient) {
	for len(*s) <= index {
		*s = append(*s, nil)
	}
	(*s)[index] = r
}

func (rs *recipients) numbered(number int) *recipient { return rs.byNumber.at(number) }

func (rs *recipients) of(a *book.Account) *recipient { return rs.byAccount.at(a.Index) }

func (rs *recipients) all(yield func(*recipient) bool) {
	for _, r := range rs.byNumber {
		if r != nil && !yield(r) {
			return
		}
	}
}

func (rs *recipients) add(r *recipient) {
	rs.byNumber.set(r.number, r)
	rs.byAccount.set(r.Index, r)
	rs.count++
}

func (rs *recipients) remove(r *recipient) {
	rs.byNumber[r.number], rs.byAccount[r.Index] = nil, nil
	rs.count--
}

// lacking returns the numbers of those that some ledgers are to be matched against.
func (rs *recipients) lacking(ledgers span.Span) (runs []matching.Run) {
	for r := range rs.all {
		switch n := len(runs); {
		case r.passive || len(r.lacks(ledgers)) == 0:
		case n > 0 && runs[n-1].End == r.number:
			runs[n-1].End++
		default:
			runs = append(runs, matching.Run{First: r.number, End: r.number + 1})
		}
	}
	return runs
}
