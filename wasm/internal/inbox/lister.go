package inbox

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
)

// Lister lists a store, with no keys and no sources. It writes nothing.
type Lister struct{ book *book.Book }

// NewLister returns a lister for a store of any contracts and tags.
func NewLister() *Lister { return &Lister{book.New(book.Scope{}, [8]byte{})} }

// Merge takes in some of the store's records.
func (l *Lister) Merge(records []byte) { l.book.Merge(records, book.Listener{}) }

// List returns one update with every recipient and payment.
func (l *Lister) List() ([]byte, *fault.Error) {
	l.book.FinishReading(book.Listener{})
	if err := l.book.Problem(true); err != nil {
		return nil, err
	}
	var u update
	var covered, all float64
	number := 0
	for _, a := range l.book.Accounts {
		if a.Removed {
			continue
		}
		u.addRecipient(a, number)
		for _, p := range a.AnnouncedPayments() {
			u.addPayment(p, number)
		}
		number++

		if len(a.Gaps) > 0 {
			u.summary.state = incomplete
		}
		whole := a.Covered.Extent()
		whole.From = book.Lowest(whole.From, a.Reach)
		u.summary.tip.Ledger = max(u.summary.tip.Ledger, whole.To)
		u.summary.owed += a.Unhanded
		covered += float64(a.Covered.Len())
		all += float64(whole.Len())
	}
	u.summary.tip.Time = dates.Extrapolate(l.book.Mark, u.summary.tip.Ledger)
	u.summary.progress = covered / max(all, 1)
	return u.encode(u.summary.encode()), nil
}
