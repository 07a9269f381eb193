// Package book is what an inbox stores: each recipient's coverage and payments, and their records. It holds no key.
package book

import (
	"github.com/stealthscan/stealthscan/wasm/internal/format/event"
	"github.com/stealthscan/stealthscan/wasm/internal/format/fault"
	"github.com/stealthscan/stealthscan/wasm/internal/kernel"
	"github.com/stealthscan/stealthscan/wasm/internal/small/json"
	"github.com/stealthscan/stealthscan/wasm/internal/small/table"
	"github.com/stealthscan/stealthscan/wasm/internal/small/text"
)

const version = 1

// Scope is the contracts and the tags that a store was scanned with. Its coverage holds for those alone.
type Scope struct{ Contracts, Tags string }

// Book is a store's content, with the changes that have yet to be written.
type Book struct {
	// Network is the fingerprint of the chain's passphrase, or is empty until that is known.
	Network string
	// Mark is the newest close time that a page has proved, or zero.
	Mark event.Mark
	// Accounts are in the order that they came, removed ones included.
	Accounts []*Account
	// Queued are changes that depend on no other, and may go into any write.
	Queued Changes

	scope Scope
	// byKey has the same accounts as Accounts.
	byKey table.Table[*Account]
	// headed means that the store's header has been read, or put in a write.
	headed bool
	// writer is random, and serial counts this book's coverage records. Together they give each record a key of its own.
	writer string
	serial int
	reader reader
}

// New returns an empty book. With a zero scope it takes the store's, and is only to be read.
func New(scope Scope, writer [8]byte) *Book {
	b := &Book{scope: scope, writer: string(text.AppendHex(nil, writer[:]))}
	b.reader.book = b
	return b
}

// account returns the account with a key, which it creates if there is none.
func (b *Book) account(key string) *Account {
	a := b.byKey.At(key)
	if *a == nil {
		*a = &Account{Index: len(b.Accounts), key: key}
		b.Accounts = append(b.Accounts, *a)
	}
	return *a
}

// Find returns the account that a meta-address has, or will have. Two writers that add it at once pick the same.
func (b *Book) Find(metaAddress string) *Account {
	sum := kernel.Sum256([]byte("stealthscan:inbox:" + metaAddress))
	digest := string(text.AppendHex(nil, sum[:16]))
	for removals := 0; ; removals++ {
		if a := b.account(digest + "." + text.Int(removals)); !a.Removed {
			return a
		}
	}
}

// Enrol stores an account's meta-address and name, unless it has them. An empty name keeps the old one.
func (b *Book) Enrol(a *Account, metaAddress, name string) {
	if a.MetaAddress != "" && (name == "" || name == a.Name) {
		return
	}
	a.MetaAddress = metaAddress
	a.Name = name
	// A recipient's record has the scope too, in case two writers with different ones began on one empty store.
	out := b.scoped()
	out.String("metaAddress", metaAddress)
	out.StringIfSet("name", name)
	b.Queued.put(recipientKey+a.key, members(out))
}

// scoped starts a record with the format's version and the book's scope.
func (b *Book) scoped() *json.Object {
	var out json.Object
	out.Int("version", version)
	out.String("contracts", b.scope.Contracts)
	out.String("tags", b.scope.Tags)
	return &out
}

// Remove erases an account.
func (b *Book) Remove(a *Account) {
	b.Queued.put(removalKey+a.key, noMembers)
	a.erase(&b.Queued)
}

// Hand stores that the caller has acknowledged a payment.
func (b *Book) Hand(p *Payment) {
	if !p.Handed && !p.Account.Removed {
		p.noteHanded()
		b.Queued.put(p.key(handedKey), noMembers)
	}
}

// Import takes in an announcement that the caller had before, and so need not be handed.
func (b *Book) Import(a *Account, address string, announcement Announcement) {
	a.Announce(address, announcement)
	b.Hand(a.payment(address))
}

// StartWrite returns a write that has the queued changes.
func (b *Book) StartWrite() (write Changes) {
	if len(b.Queued) > 0 && !b.headed {
		b.headed = true
		write.put(headerKey, members(b.scoped()))
	}
	write = append(write, b.Queued...)
	b.Queued = nil
	return write
}

// SaveCoverage adds an account's coverage to a write. Every payment that it covers must have been saved.
func (b *Book) SaveCoverage(a *Account, to *Changes) {
	a.Unsaved = false
	b.serial++
	c := coverageRecord{Coverage: a.Coverage, network: b.Network, mark: b.Mark, announcements: a.stored}
	// Until a page gives a better time, the one that was read is all that could show a reset.
	if b.Mark.Time == 0 && a.unproved.Ledger > a.Covered.Extent().To {
		c.mark = a.unproved
	}
	c.key = coverageKey + a.key + "/" + b.writer + "." + text.Int(b.serial)
	to.put(c.key, c.encode())
	for _, key := range a.coverageKeys {
		to.delete(key)
	}
	a.coverageKeys = append(a.coverageKeys[:0], c.key)
}

// Merge takes in records from the store or from another writer, in any order, and any number of times.
// It reports whether earlier records may have been missed, because some coverage came without its payments.
// That coverage then waits for FinishReading.
func (b *Book) Merge(records []byte, changed Listener) (missed bool) {
	return b.reader.merge(records, changed)
}

// FinishReading says that the whole store has been merged, from a reading that began after the waiting coverage came.
func (b *Book) FinishReading(changed Listener) {
	for i := range b.reader.early {
		b.reader.early[i].read = true
	}
	b.reader.merge(nil, changed)
}

// Problem returns what is wrong with the records so far, if anything is. With whole, they are all that the store has.
func (b *Book) Problem(whole bool) *fault.Error { return b.reader.problem(whole) }
