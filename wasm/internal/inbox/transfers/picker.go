package transfers

import (
	"github.com/stealthscan/stealthscan/internal/packformat"
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/internal/transferformat"
	"github.com/stealthscan/stealthscan/wasm/internal/inbox/book"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

// Picker picks the rows of an inbox's payments out of an index's files. It is the only part of the reading that knows an address.
type Picker struct {
	book   *book.Book
	roleOf func(*book.Account) Role
	// byKey has every payment that has been noted, by its address's key. A store may have two accounts of one recipient, as after a backup was put back.
	byKey table.Table[[]*book.Payment]
	// waiting are the payments for which the index had not been read when they were last looked at.
	waiting []*book.Payment
	states  book.PaymentNotes[noteState]
	changed []*book.Payment
}

// noteState is what a picker has done about a payment.
type noteState uint8

const (
	unnoted noteState = iota
	noted
	waiting
)

// Note must hear of each payment that the book gains, and again whenever its list may have become unread.
func (p *Picker) Note(payments ...*book.Payment) {
	for _, payment := range payments {
		state := p.states.Of(payment)
		if *state == unnoted {
			*state = noted
			key, _ := text.DecodeStrkey(text.Account, []byte(payment.Address))
			same := p.byKey.At(string(key[:]))
			*same = append(*same, payment)
		}
		if *state != waiting && !p.book.IsRead(payment) {
			*state = waiting
			p.waiting = append(p.waiting, payment)
		}
	}
}

// TakeChanged returns the payments that are to be stored and shown anew.
func (p *Picker) TakeChanged() []*book.Payment {
	changed := p.changed
	p.changed = nil
	return changed
}

// IsOwnMove reports whether some money that was received came by an operation of one of the inbox's own addresses, such as a swap. A claim is no such move.
func (p *Picker) IsOwnMove(received *book.Row) bool {
	row := received.Decode()
	return row.HasCounterparty && !row.Has(transferformat.Claim) && p.byKey.Get(string(row.Counterparty[:])) != nil
}

// pick takes the rows that are filed under some ledgers from a file that has been checked.
func (p *Picker) pick(file []byte, ledgers span.Span) {
	if len(file) == 0 {
		return
	}
	rows := transferformat.NewReader(file[packformat.HeaderSize:])
	for rows.Next() {
		row := &rows.Row
		for _, payment := range p.byKey.Get(string(row.Address[:])) {
			if ledgers.Has(row.Filed) && p.roleOf(payment.Account) == Active && payment.Take(row) {
				p.changed = append(p.changed, payment)
			}
		}
	}
}

// Review finds the payments in some ledgers for which the index has now been read.
func (p *Picker) Review(ledgers span.Span) {
	stillWaiting := p.waiting[:0]
	for _, payment := range p.waiting {
		if ledgers.Has(payment.FirstLedger()) && (p.book.IsRead(payment) || payment.Account.Removed) {
			*p.states.Of(payment) = noted
			p.changed = append(p.changed, payment)
		} else {
			stillWaiting = append(stillWaiting, payment)
		}
	}
	p.waiting = stillWaiting
}

// ShowAnew is for accounts whose lists have gained or lost a doubt.
func (p *Picker) ShowAnew(accounts ...*book.Account) {
	for _, a := range accounts {
		payments := a.AnnouncedPayments()
		p.Note(payments...)
		p.changed = append(p.changed, payments...)
	}
}
