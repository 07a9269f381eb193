package digest

import (
	"math"

	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// operation is what one operation's changes did to money.
type operation struct {
	// shifts has one for each holding whose balance changed, since an operation's changes name an entry once.
	shifts []shift
	// created and ended are claimable balances.
	created, ended []balance
}

// read takes in an operation's changes, and applies them to the holdings.
func (o *operation) read(changes xdr.LedgerEntryChangesView, held *holdings) {
	*o = operation{shifts: o.shifts[:0]}
	var stated []balance
	for change := range changes.MustIter() {
		if shifted := held.take(change); shifted.amount != 0 {
			o.shifts = append(o.shifts, shifted)
			continue
		}
		switch change.MustType() {
		case xdr.LedgerEntryChangeTypeLedgerEntryCreated:
			o.created = appendBalance(o.created, change)
		case xdr.LedgerEntryChangeTypeLedgerEntryState:
			stated = appendBalance(stated, change)
		case xdr.LedgerEntryChangeTypeLedgerEntryRemoved:
			o.noteRemoval(change.MustRemoved(), stated)
		}
	}
}

func appendBalance(balances []balance, change xdr.LedgerEntryChangeView) []balance {
	if b, ok := balanceIn(entryIn(change)); ok {
		return append(balances, b)
	}
	return balances
}

func (o *operation) noteRemoval(key xdr.LedgerKeyView, stated []balance) {
	if key.MustType() != xdr.LedgerEntryTypeClaimableBalance {
		return
	}
	id := key.MustClaimableBalance().MustBalanceId().MustV0().MustValue()
	for _, b := range stated {
		if b.id == id {
			o.ended = append(o.ended, b)
		}
	}
}

func (o *operation) isEmpty() bool { return len(o.shifts)+len(o.created)+len(o.ended) == 0 }

// appendRows appends the operation's rows. It has at most one transfer of a kind for an address and an asset, so those and the operation tell transfers apart.
func (o *operation) appendRows(rows []transferformat.Row, said intent) []transferformat.Row {
	first := len(rows)
	for i := range o.shifts {
		rows = o.appendShift(rows, &o.shifts[i], said)
	}
	for i := range o.created {
		rows = appendCreation(rows, first, &o.created[i], said)
	}
	for i := range o.ended {
		rows = appendEnd(rows, first, &o.ended[i], said)
	}
	return rows
}

func (o *operation) appendShift(rows []transferformat.Row, shifted *shift, said intent) []transferformat.Row {
	row := transferformat.Row{Address: shifted.address, Asset: shifted.asset, Amount: shifted.amount, Flags: shifted.flags & transferformat.Revocable}
	switch {
	case shifted.amount < 0:
		row.Kind = transferformat.Sent
		row.Amount = -shifted.amount
		row.Memo = said.memo
		if said.destination != nil && said.source == shifted.address {
			row.Counterparty = *said.destination
			row.HasCounterparty = true
		}
	case !said.isClaim || len(o.ended) == 0:
		row.Kind = transferformat.Received
		said.sign(&row)
	case o.ended[0].isOwned():
		// The money was received when the balance was made.
		return rows
	default:
		// The counterparty and the memo are the offer's, which only an index that saw it can know.
		row.Kind = transferformat.Received
		row.Flags |= transferformat.Claim
		row.Balance = o.ended[0].id
	}
	return append(rows, row)
}

// sign marks a row as money that came from this operation.
func (said *intent) sign(row *transferformat.Row) {
	row.Counterparty = said.source
	row.HasCounterparty = true
	row.Memo = said.memo
}

// appendCreation appends the rows of a new balance. The operation's own rows begin at first.
func appendCreation(rows []transferformat.Row, first int, b *balance, said intent) []transferformat.Row {
	for _, claimant := range b.claimants {
		transfer := b.transfer(transferformat.Offered, claimant)
		claimable := transferformat.Row{Address: claimant, Kind: transferformat.Claimable, Asset: b.asset, Amount: b.amount, Flags: b.flags, Balance: b.id}
		said.sign(&transfer)
		if b.isOwned() {
			transfer.Kind = transferformat.Received
		} else {
			said.sign(&claimable)
		}
		rows = append(addTransfer(rows, first, transfer), claimable)
	}
	return rows
}

func appendEnd(rows []transferformat.Row, first int, b *balance, said intent) []transferformat.Row {
	for _, claimant := range b.claimants {
		end := transferformat.Row{Address: claimant, Kind: transferformat.Unclaimable, Balance: b.id}
		isClawedBack := b.isOwned() && !said.isClaim
		if isClawedBack {
			lost := b.transfer(transferformat.Sent, claimant)
			lost.Memo = said.memo
			lost.Balance = b.id
			rows = addTransfer(rows, first, lost)
		}
		if isClawedBack || said.isClaim && said.source == claimant {
			end.Flags = transferformat.Claim
		}
		rows = append(rows, end)
	}
	return rows
}

// transfer returns a row for the whole balance. Its Balance marks it as one that needs no account.
func (b *balance) transfer(kind transferformat.Kind, claimant [32]byte) transferformat.Row {
	return transferformat.Row{Address: claimant, Kind: kind, Asset: b.asset, Amount: b.amount, Flags: b.flags & transferformat.Revocable, Balance: b.id}
}

// addTransfer adds a transfer to one of the operation's that has the same id, or else appends it.
// Revoking a trustline can turn the shares of several pools into balances of one asset.
func addTransfer(rows []transferformat.Row, first int, added transferformat.Row) []transferformat.Row {
	for i := first; i < len(rows); i++ {
		if row := &rows[i]; row.Kind == added.Kind && row.Address == added.Address && row.Asset == added.Asset {
			row.Amount += min(added.Amount, math.MaxInt64-row.Amount)
			row.Flags |= added.Flags
			return rows
		}
	}
	return append(rows, added)
}
