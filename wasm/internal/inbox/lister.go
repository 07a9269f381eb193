package inbox

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/sources/dates"
)

// Lister lists a store, with no keys and no sources. It writes nothing.
type Lister struct {
	book   *book.Book
	reader *book.Reader
}

// NewLister returns a lister for a store of any contracts and tags.
func NewLister() *Lister {
	b := book.New(nil, "", [8]byte{})
	b.ShowsTransfers = true
	return &Lister{book: b, reader: book.NewReader(b)}
}

// Read takes in some of the store's records.
func (l *Lister) Read(records []byte) { l.reader.Read(records) }

// TimeOf estimates when a ledger closed, from the close times that the store has.
func (l *Lister) TimeOf(ledger uint32) int64 {
	return dates.Estimate(l.book.FirstMark, l.book.LastMark, ledger)
}

// List returns one update with every recipient and payment.
func (l *Lister) List() ([]byte, *fault.Error) {
	l.reader.FinishReading()
	if err := l.reader.Problem(); err != nil {
		return nil, err
	}
	var u update
	var lacked, size float64
	number := 0
	for _, a := range l.book.Accounts {
		// An account has no meta-address if it was removed, or if the store has lost that and its key has not been added since.
		if a.MetaAddress == "" {
			continue
		}
		u.addRecipient(l.book, a, number, l)
		for _, p := range a.AnnouncedPayments() {
			u.addPayment(l.book, p, number)
		}
		number++

		covered, gaps := l.book.Shown(a)
		if len(gaps)+len(a.Transfers.Gaps) > 0 {
			u.summary.state = incomplete
		}
		whole := a.Covered.Any().Extent()
		whole.From = book.Lowest(whole.From, a.Reach)
		u.summary.tip.Ledger = max(u.summary.tip.Ledger, covered.Extent().To)
		u.summary.owed.payments += a.Unhanded
		for _, stage := range a.Transfers.Stages {
			u.summary.transfersTip.Ledger = book.Lowest(u.summary.transfersTip.Ledger, stage.Through)
		}
		// A recipient with nothing covered lacks at least one ledger.
		size += float64(max(whole.Len(), 1))
		lacked += float64(max(whole.Len(), 1) - covered.Len())
	}
	u.summary.tip.Time = l.TimeOf(u.summary.tip.Ledger)
	u.summary.transfersTip.Time = l.TimeOf(u.summary.transfersTip.Ledger)
	u.summary.progress = (size - lacked) / max(size, 1)
	var out json.Object
	u.summary.encode(&out)
	out.StringIfSet("network", l.book.Network)
	return u.encode(&out), nil
}
