// Package accounts is the devnet's ledger of accounts and trustlines, and the few transactions that change it.
// It is no stellar-core: an account has one signer, and there are no offers, sponsors or flags.
package accounts

import (
	"maps"
	"math"
	"slices"
	"sync"
)

// Native is the name of XLM. Any other asset is CODE:ISSUER.
const Native = "native"

// Key names an account, if its Asset is Native, and otherwise one of the account's trustlines.
type Key struct{ Address, Asset string }

func accountOf(address string) Key { return Key{address, Native} }

// Entry is an account or a trustline. Amounts are in stroops.
type Entry struct {
	Balance, Limit int64
	// Sequence and Trustlines are an account's alone.
	Sequence   int64
	Trustlines uint32
	// Modified is the ledger of the last change.
	Modified uint32
}

// Ledger keeps every version of each entry, so that a node that lags can show an old one. Its zero value is empty.
type Ledger struct {
	mu      sync.Mutex
	history map[Key][]version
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

// Set gives an entry a balance from a ledger on, and makes the entry if need be.
func (l *Ledger) Set(key Key, balance int64, ledger uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.draft(ledger)
	entry, exists := d.get(key)
	if !exists {
		entry = d.create(key)
	}
	entry.Balance = balance
	d.put(key, entry)
	d.commit()
}

// Remove deletes one entry from a ledger on.
func (l *Ledger) Remove(key Key, ledger uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := l.draft(ledger)
	if _, exists := d.get(key); exists {
		d.remove(key)
		d.commit()
	}
}

// draft is a set of changes that take effect together, or not at all. Its user holds the Ledger's lock.
type draft struct {
	base    *Ledger
	ledger  uint32
	changes map[Key]*Entry
}

func (l *Ledger) draft(ledger uint32) draft { return draft{l, ledger, map[Key]*Entry{}} }

func (d draft) fork() draft { return draft{d.base, d.ledger, maps.Clone(d.changes)} }

func (d draft) get(key Key) (Entry, bool) {
	entry, changed := d.changes[key]
	if !changed {
		for _, v := range slices.Backward(d.base.history[key]) {
			if v.ledger <= d.ledger {
				entry = v.entry
				break
			}
		}
	}
	if entry == nil {
		return Entry{}, false
	}
	return *entry, true
}

func (d draft) put(key Key, entry Entry) {
	entry.Modified = d.ledger
	d.changes[key] = &entry
}

// create adds an empty entry, and returns it.
func (d draft) create(key Key) Entry {
	entry := Entry{Limit: math.MaxInt64}
	if key.Asset == Native {
		entry.Sequence = int64(d.ledger) << 32
	} else if account, exists := d.get(accountOf(key.Address)); exists {
		account.Trustlines++
		d.put(accountOf(key.Address), account)
	}
	d.put(key, entry)
	return entry
}

func (d draft) remove(key Key) {
	d.changes[key] = nil
	if account, exists := d.get(accountOf(key.Address)); exists && account.Trustlines > 0 {
		account.Trustlines--
		d.put(accountOf(key.Address), account)
	}
}

func (d draft) commit() {
	if d.base.history == nil {
		d.base.history = map[Key][]version{}
	}
	for key, entry := range d.changes {
		d.base.history[key] = append(d.base.history[key], version{d.ledger, entry})
	}
}
