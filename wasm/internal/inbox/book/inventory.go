package book

import (
	"github.com/stealthscan/stealthscan/internal/span"
	"github.com/stealthscan/stealthscan/wasm/internal/small/xxh64"
)

// inventory lists an account's stored announcements, so that a record of coverage can say which of them it depends on.
type inventory []inventoryItem

type inventoryItem struct{ ledger, digest uint32 }

func (all *inventory) add(address string, announcement *Announcement) {
	digest := xxh64.Sum([]byte(address + "/" + announcement.place()))
	*all = append(*all, inventoryItem{ledger: announcement.ID.Ledger(), digest: uint32(digest)})
}

// in sums up the announcements of some ledgers. Those that another writer finds elsewhere cannot make up for a lost one.
func (all inventory) in(ledgers span.Set) (sum tally) {
	for _, item := range all {
		if ledgers.Covers(span.Of(item.ledger)) {
			sum.count++
			sum.digest += item.digest
		}
	}
	return sum
}

// tally sums up some announcements. The count shows that one is lost, and the digest that two writers have different ones.
type tally struct{ count, digest uint32 }

// includes reports whether a store with these announcements may have all of some others. A digest of zero is none.
func (t tally) includes(other tally) bool {
	return t.count > other.count || t.count == other.count && (t.digest == other.digest || other.digest == 0)
}
