package inbox

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/wants"
	"github.com/stealthscan/stealthscan/wasm/internal/matching"
)

// recipient is an account whose key has been added.
type recipient struct {
	wants.Recipient
	// number is its key's.
	number int
}

// recipients are those of one inbox. Both lists have nil for an index that is not in use.
type recipients struct {
	byNumber, byAccount book.Notes[*recipient]
	count               int
}

func (rs *recipients) numbered(number int) *recipient {
	if number < 0 || number >= len(rs.byNumber) {
		return nil
	}
	return rs.byNumber[number]
}

func (rs *recipients) of(a *book.Account) *recipient { return *rs.byAccount.At(a.Index) }

// fetchesFor reports whether this writer is the one to fetch, look up and deliver for an account.
func (rs *recipients) fetchesFor(a *book.Account) bool {
	r := rs.of(a)
	return r != nil && !r.Passive
}

func (rs *recipients) all(yield func(*recipient) bool) {
	for _, r := range rs.byNumber {
		if r != nil && !yield(r) {
			return
		}
	}
}

func (rs *recipients) add(r *recipient) {
	*rs.byNumber.At(r.number) = r
	*rs.byAccount.At(r.Index) = r
	rs.count++
}

func (rs *recipients) remove(r *recipient) {
	rs.byNumber[r.number] = nil
	rs.byAccount[r.Index] = nil
	rs.count--
}

// lacking returns the numbers of those that some ledgers are to be matched against.
func (rs *recipients) lacking(ledgers span.Span) (runs []matching.Run) {
	for r := range rs.all {
		switch n := len(runs); {
		case r.Passive || len(r.Lacks(ledgers)) == 0:
		case n > 0 && runs[n-1].End == r.number:
			runs[n-1].End++
		default:
			runs = append(runs, matching.Run{First: r.number, End: r.number + 1})
		}
	}
	return runs
}

// payments returns every payment that they have.
func (rs *recipients) payments() (all []*book.Payment) {
	for r := range rs.all {
		all = append(all, r.AnnouncedPayments()...)
	}
	return all
}

// owed counts the payments that have not been acknowledged.
func (rs *recipients) owed() (count int) {
	for r := range rs.all {
		count += r.Unhanded
	}
	return count
}
