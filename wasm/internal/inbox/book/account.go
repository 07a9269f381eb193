package book

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
	"github.com/stealthscan/stealthscan/wasm/internal/small/xxh64"
)

// Account is what is stored of one recipient, from its being added to its being removed.
type Account struct {
	// Index is the account's place in the book's Accounts.
	Index int
	// MetaAddress is empty until the account is enrolled or its record is read, and again once it is removed.
	MetaAddress, Name string
	Coverage
	// Unsaved means that this writer has changed Coverage since it last stored that.
	Unsaved bool
	// Payments are in the order that they came.
	Payments []*Payment
	// Unhanded counts the announced payments that the caller has not acknowledged.
	Unhanded int
	// Removed is final. A recipient who is added again gets a new account.
	Removed bool

	// unproved is a stored close time that lay beyond the coverage of its record, and closedBy is what that still shows.
	unproved, closedBy event.Mark

	// key names the account in its records: a digest of the meta-address, and how often that was removed before.
	key string
	// byAddress has the same payments as Payments.
	byAddress table.Table[*Payment]
	// stored sums up the announcements that were read from the store or put in a write.
	stored tally
	// coverageKeys names the records that Coverage includes.
	coverageKeys []string
	// earlyKeys names the coverage records that wait for their payments.
	earlyKeys []string
}

// TimeBounds returns ledgers of its coverage, each with a time by which it had closed. Either may be zero.
func (a *Account) TimeBounds() [2]event.Mark { return [...]event.Mark{a.Imported, a.closedBy} }

// Extend takes in more coverage, or an earlier start.
func (a *Account) Extend(more *Coverage) {
	before := a.Coverage
	a.Join(more)
	if a.Start != before.Start || !slices.Equal(a.Covered, before.Covered) {
		a.Unsaved = true
	}
}

// Cover notes that some ledgers have been scanned, and reports whether any of them is new.
func (a *Account) Cover(ledgers span.Span) (gained bool) {
	if a.Covered.Covers(ledgers) {
		return false
	}
	a.Covered = a.Covered.With(ledgers)
	a.Gaps = a.Gaps.Without(ledgers)
	a.Unsaved = true
	return true
}

// AnnouncedPayments returns those of Payments that can be shown.
func (a *Account) AnnouncedPayments() (announced []*Payment) {
	for _, p := range a.Payments {
		if p.Announced() {
			announced = append(announced, p)
		}
	}
	return announced
}

// tally sums up some announcements. The count shows that one is lost, and the digest that two writers have different ones.
type tally struct{ count, digest uint32 }

func (t *tally) add(address, place string) {
	t.count++
	t.digest += uint32(xxh64.Sum([]byte(address + "/" + place)))
}

// payment returns the payment at an address, which it creates if there is none.
func (a *Account) payment(address string) *Payment {
	p := a.byAddress.At(address)
	if *p == nil {
		*p = &Payment{Account: a, Address: address, index: len(a.Payments)}
		a.Payments = append(a.Payments, *p)
	}
	return *p
}

// Announce takes in an announcement. It returns its payment, which is then to be saved, or nil if it was known.
func (a *Account) Announce(address string, announcement Announcement) *Payment {
	p := a.payment(address)
	if !p.note(&announcement, announcement.place()) {
		return nil
	}
	p.unsaved = append(p.unsaved, announcement)
	return p
}

// erase forgets all but that the account was removed, and deletes its records.
func (a *Account) erase(to *Changes) {
	if a.MetaAddress != "" {
		to.delete(recipientKey + a.key)
	}
	for _, key := range a.coverageKeys {
		to.delete(key)
	}
	for _, p := range a.Payments {
		for _, place := range p.places.inOrder() {
			to.delete(p.key(paymentKey) + "/" + place)
		}
		if p.Handed {
			to.delete(p.key(handedKey))
		}
		if p.Funds.Ledger != 0 {
			to.delete(p.key(fundsKey))
		}
	}
	*a = Account{Index: a.Index, key: a.key, Removed: true}
}
