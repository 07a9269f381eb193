package digest

import (
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// holdings has the latest state of each account and trustline that a ledger has touched so far.
type holdings struct {
	rows    []transferformat.Row
	indexes map[holdingKey]int
}

func (h *holdings) reset() {
	h.rows = h.rows[:0]
	clear(h.indexes)
}

// shift is how much one change has added to a holding. Its flags are those that the holding had then.
type shift = holding

// apply takes in changes that are no transfer, such as fees. They may be nil.
func (h *holdings) apply(changes xdr.LedgerEntryChangesView) {
	if changes == nil {
		return
	}
	for change := range changes.MustIter() {
		h.take(change)
	}
}

// take takes in one change. An update or a removal follows the entry's state, so its shift is known.
func (h *holdings) take(change xdr.LedgerEntryChangeView) (shifted shift) {
	kind := change.MustType()
	if kind == xdr.LedgerEntryChangeTypeLedgerEntryRemoved {
		key, ok := holdingNamedBy(change.MustRemoved())
		if !ok {
			return shift{}
		}
		row := h.rowOf(key, false)
		shifted = shift{holdingKey: key, amount: -row.Amount, flags: row.Flags}
		row.Kind = transferformat.Removed
		row.Amount = 0
		row.Flags &= transferformat.Opened
		return shifted
	}

	now, ok := holdingIn(entryIn(change))
	if !ok {
		return shift{}
	}
	row := h.rowOf(now.holdingKey, kind == xdr.LedgerEntryChangeTypeLedgerEntryCreated)
	if kind == xdr.LedgerEntryChangeTypeLedgerEntryCreated || kind == xdr.LedgerEntryChangeTypeLedgerEntryUpdated {
		shifted = shift{holdingKey: now.holdingKey, amount: now.amount - row.Amount, flags: now.flags}
	}
	row.Kind = transferformat.Holding
	row.Amount = now.amount
	row.Flags = row.Flags&transferformat.Opened | now.flags
	return shifted
}

// rowOf adds a row if there is none. An account counts as opened only if the ledger began without it.
func (h *holdings) rowOf(key holdingKey, isCreation bool) *transferformat.Row {
	index, isKnown := h.indexes[key]
	if isKnown {
		return &h.rows[index]
	}
	h.indexes[key] = len(h.rows)
	h.rows = append(h.rows, transferformat.Row{Address: key.address, Asset: key.asset})
	row := &h.rows[len(h.rows)-1]
	if isCreation && key.asset.IsNative() {
		row.Flags = transferformat.Opened
	}
	return row
}
