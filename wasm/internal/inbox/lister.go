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
	s, number := &u.summary, 0
	for _, a := range l.book.Accounts {
		if a.Removed {
			continue
		}
		u.addRecipient(a, number)
		for _, p := range a.Payments {
			if p.Announced() {
				u.addPayment(p, number)
			}
		}
		if number++; len(a.Gaps) > 0 {
			s.state = incomplete
		}
		extent := a.Covered.Extent()
		extent.From = book.Lowest(extent.From, a.Reach)
		s.tip.Ledger, s.owed = max(s.tip.Ledger, extent.To), s.owed+a.Unhanded
		covered, all = covered+float64(a.Covered.Len()), all+float64(extent.Len())
	}
	s.tip.Time, s.progress = dates.Extrapolate(l.book.Mark, s.tip.Ledger), covered/max(all, 1)
	return u.encode(s.encode()), nil
}
