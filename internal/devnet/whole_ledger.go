package devnet

import (
	"slices"

	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
	"github.com/stealthscan/stealthscan/internal/devnet/closemeta"
)

// filler stands in every place that the chain leaves empty before an event.
var filler = closemeta.Event{Contract: ContractID("filler"), Value: U32(0)}

// Ledger returns all that one ledger holds. Its events have the ids and hashes that RPC gives them, and the transactions that moved money follow theirs.
// With decoys it adds what must not be reported: a diagnostic copy of each event, and a failed transaction that repeats it.
func (c *Chain) Ledger(sequence uint32, decoys bool) *closemeta.Ledger {
	v := c.view()
	return v.ledger(sequence, decoys)
}

func (v *view) ledger(sequence uint32, withDecoys bool) *closemeta.Ledger {
	var transactions, decoys []closemeta.Transaction
	for event := range v.events(sequence, sequence) {
		transactions = withEvent(transactions, event)
		if tx := &transactions[event.Tx-1]; withDecoys {
			copies := []closemeta.Event{{Contract: event.Contract, Topics: event.Topics, Value: event.Value}}
			tx.Diagnostics = append(tx.Diagnostics, copies...)
			decoys = append(decoys, closemeta.Transaction{Failed: true, FeeBump: tx.FeeBump, Operations: []closemeta.Operation{{Events: copies}}, Diagnostics: copies})
		}
	}
	for _, booked := range v.books.open().Booked(sequence) {
		transactions = withBooking(transactions, booked)
	}
	return &closemeta.Ledger{Passphrase: v.Passphrase, Sequence: sequence, ClosedAt: v.CloseTime(sequence), Transactions: append(transactions, decoys...)}
}

// withEvent puts an event in its place, and adds stand-ins for whatever comes before that.
func withEvent(transactions []closemeta.Transaction, event Event) []closemeta.Transaction {
	if event.Tx == 0 {
		panic("devnet: transactions count from 1, so a ledger has no place for event " + event.ID())
	}
	for number := uint32(len(transactions)) + 1; number <= event.Tx; number++ {
		hash := Position{Ledger: event.Ledger, Tx: number}.TxHash()
		transactions = append(transactions, closemeta.Transaction{Hash: hash, Failed: number < event.Tx && number%3 == 1, FeeBump: number%2 == 0})
	}
	tx := &transactions[event.Tx-1]
	tx.Hash = event.Hash
	for uint32(len(tx.Operations)) <= event.Op {
		tx.Operations = append(tx.Operations, closemeta.Operation{})
	}
	op := &tx.Operations[event.Op]
	for uint32(len(op.Events)) < event.Index {
		op.Events = append(op.Events, filler)
	}
	op.Events = append(op.Events, closemeta.Event{Contract: event.Contract, Topics: event.Topics, Value: event.Value})
	return transactions
}

// withBooking completes the transaction that emitted a booking's events, or else appends one.
func withBooking(transactions []closemeta.Transaction, booked *accounts.Booking) []closemeta.Transaction {
	at := slices.IndexFunc(transactions, func(tx closemeta.Transaction) bool { return tx.Hash == booked.Hash })
	if at < 0 {
		at = len(transactions)
		transactions = append(transactions, closemeta.Transaction{Hash: booked.Hash})
	}
	tx := &transactions[at]
	tx.Envelope = &booked.Envelope
	tx.Result = &booked.Result
	tx.Fee = booked.Fee
	tx.Before = booked.Before
	for i, changes := range booked.Operations {
		if i == len(tx.Operations) {
			tx.Operations = append(tx.Operations, closemeta.Operation{})
		}
		tx.Operations[i].Changes = changes
	}
	return transactions
}
