// Package accounts is the devnet's ledger of accounts, trustlines and claimable balances, and the few transactions that change it.
// It is no stellar-core: an account has one signer, and there are no offers or pools.
package accounts

import (
	"sync"

	"github.com/stellar/go-stellar-sdk/xdr"
)

const (
	// Native is the name of XLM. Any other asset is CODE:ISSUER.
	Native = "native"
	// Claimable stands for the asset in the key of a claimable balance, whose Address is its id in hex.
	Claimable = "claimable"
)

// Key names an account, if its Asset is Native, or a claimable balance, and otherwise one of the account's trustlines.
type Key struct{ Address, Asset string }

func accountOf(address string) Key { return Key{address, Native} }

// Entry is an account, a trustline or a claimable balance. Amounts are in stroops.
type Entry struct {
	Balance, Limit int64
	// Flags are Stellar's, for its kind of entry.
	Flags uint32
	// Sponsor pays its reserve, or is empty.
	Sponsor string
	// Modified is the ledger of the last change.
	Modified uint32

	// These are an account's alone. Sponsoring counts the reserves that it pays for others, and Sponsored those that others pay for it.
	Sequence                          int64
	Trustlines, Sponsoring, Sponsored uint32

	// Terms are a claimable balance's alone.
	Terms *Terms
}

// Terms are what a claimable balance holds, and for whom.
type Terms struct {
	Asset     xdr.Asset
	Claimants []xdr.Claimant
}

// spendable is what an account holds above its reserve.
func (e Entry) spendable() int64 {
	return e.Balance - (2+int64(e.Trustlines)+int64(e.Sponsoring)-int64(e.Sponsored))*baseReserve
}

// Ledger keeps every version of each entry, so that a node that lags can show an old one. Its zero value is empty.
type Ledger struct {
	mu      sync.Mutex
	history map[Key][]version
	// booked has each ledger's transactions, in the order of applying.
	booked map[uint32][]*Booking
}

type version struct {
	ledger uint32
	// entry is nil for a removal.
	entry *Entry
}

// Get returns an entry as it stood after a ledger.
func (l *Ledger) Get(key Key, ledger uint32) (Entry, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.draft(ledger).get(key)
}

// All returns every entry as it stood after a ledger.
func (l *Ledger) All(ledger uint32) map[Key]Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := map[Key]Entry{}
	for key := range l.history {
		if entry, exists := l.draft(ledger).get(key); exists {
			all[key] = entry
		}
	}
	return all
}

// Booked returns the transactions of a ledger.
func (l *Ledger) Booked(ledger uint32) []*Booking {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.booked[ledger]
}

// Set gives an entry a balance from a ledger on, and makes the entry if need be. No transaction shows the change.
func (l *Ledger) Set(key Key, balance int64, ledger uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.draft(ledger)
	entry, exists := d.get(key)
	if !exists {
		entry = d.create(key, "")
	}
	entry.Balance = balance
	d.put(key, entry)
	d.commit()
}

// Remove deletes one entry from a ledger on. No transaction shows the change.
func (l *Ledger) Remove(key Key, ledger uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.draft(ledger)
	if _, exists := d.get(key); exists {
		d.remove(key)
		d.commit()
	}
}
