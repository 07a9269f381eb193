package accounts

import (
	"math"
	"slices"

	"github.com/stellar/go-stellar-sdk/xdr"
)

// draft is a set of changes that take effect together, or not at all. Its user holds the Ledger's lock.
type draft struct {
	base *Ledger
	// parent is the draft that this one changes, or nil if it changes base.
	parent *draft
	ledger uint32
	// changes has nil for a removal. touched has its keys in the order that they came.
	changes map[Key]*Entry
	touched []Key
}

func (l *Ledger) draft(ledger uint32) *draft {
	return &draft{base: l, ledger: ledger, changes: map[Key]*Entry{}}
}

func (d *draft) fork() *draft {
	child := d.base.draft(d.ledger)
	child.parent = d
	return child
}

func (d *draft) get(key Key) (Entry, bool) {
	entry, isChanged := d.changes[key]
	if !isChanged {
		entry = d.before(key)
	}
	if entry == nil {
		return Entry{}, false
	}
	return *entry, true
}

// before returns an entry as it is without this draft, or nil.
func (d *draft) before(key Key) *Entry {
	if d.parent != nil {
		if entry, exists := d.parent.get(key); exists {
			return &entry
		}
		return nil
	}
	for _, v := range slices.Backward(d.base.history[key]) {
		if v.ledger <= d.ledger {
			return v.entry
		}
	}
	return nil
}

func (d *draft) change(key Key, entry *Entry) {
	if _, isChanged := d.changes[key]; !isChanged {
		d.touched = append(d.touched, key)
	}
	d.changes[key] = entry
}

func (d *draft) put(key Key, entry Entry) {
	entry.Modified = d.ledger
	d.change(key, &entry)
}

// edit changes an entry, if it exists.
func (d *draft) edit(key Key, change func(*Entry)) {
	if entry, exists := d.get(key); exists {
		change(&entry)
		d.put(key, entry)
	}
}

func (d *draft) add(key Key, stroops int64) { d.edit(key, func(e *Entry) { e.Balance += stroops }) }

// create adds an empty account or trustline, and returns it.
func (d *draft) create(key Key, sponsor string) Entry {
	entry := Entry{Limit: math.MaxInt64, Sponsor: sponsor}
	if key.Asset == Native {
		entry.Sequence = int64(d.ledger) << 32
	} else {
		entry.Flags = uint32(xdr.TrustLineFlagsAuthorizedFlag)
	}
	d.put(key, entry)
	d.countReserves(key, entry, 1)
	entry, _ = d.get(key)
	return entry
}

func (d *draft) remove(key Key) {
	entry, _ := d.get(key)
	d.change(key, nil)
	d.countReserves(key, entry, -1)
}

// countReserves adds an entry to the counts of its owner and its sponsor, or with a sign of -1 takes it off them.
func (d *draft) countReserves(key Key, entry Entry, sign int) {
	reserves := 1
	switch key.Asset {
	case Native:
		reserves = 2
	case Claimable:
		reserves = len(entry.Terms.Claimants)
	default:
		d.edit(accountOf(key.Address), func(owner *Entry) { owner.Trustlines = uint32(max(int(owner.Trustlines)+sign, 0)) })
	}
	if entry.Sponsor != "" {
		d.edit(accountOf(entry.Sponsor), func(sponsor *Entry) { sponsor.Sponsoring += uint32(sign * reserves) })
		d.edit(accountOf(key.Address), func(owner *Entry) { owner.Sponsored += uint32(sign * reserves) })
	}
}

// commit makes the changes take effect, and returns them as a ledger's meta has them.
func (d *draft) commit() (changes xdr.LedgerEntryChanges) {
	for _, key := range d.touched {
		changes = append(changes, changesOf(key, d.before(key), d.changes[key])...)
		if d.parent != nil {
			d.parent.change(key, d.changes[key])
			continue
		}
		if d.base.history == nil {
			d.base.history = map[Key][]version{}
		}
		d.base.history[key] = append(d.base.history[key], version{d.ledger, d.changes[key]})
	}
	return changes
}
