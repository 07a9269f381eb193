package devnet

import (
	"fmt"
	"sync"
	"time"

	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/devnet/accounts"
)

// ledgersPerPayment is how often a ledger that a Validator plants holds a payment.
const ledgersPerPayment = 3

// Step is one way in which a chain grew. The same Spec and the same steps give the same chain.
type Step struct {
	// Planted and Empty count ledgers with synthetic traffic, and with none.
	Planted uint32 `json:"planted,omitempty"`
	Empty   uint32 `json:"empty,omitempty"`
	// Transaction is an envelope, in base64, that was taken at Time.
	Transaction string    `json:"transaction,omitempty"`
	Time        time.Time `json:"time,omitzero"`
}

// Validator closes a chain's ledgers, one at a time. A transaction gets one of its own at once, so a frozen chain can be paid.
type Validator struct {
	// Record, if it is set, is told of each step before the chain shows it.
	Record func(Step)

	mu        sync.Mutex
	generator *Generator
	planted   int
	receipts  map[[32]byte]receipt
}

// receipt is what became of a transaction.
type receipt struct {
	accounts.Outcome
	repeated bool
}

// NewValidator takes over a generator, and opens the accounts of friendbot and of Asset's issuer.
func NewValidator(generator *Generator) *Validator {
	generator.Chain.SetBalance(friendbot.Address(), Native, "100000000000")
	generator.Chain.SetBalance(issuer.Address(), Native, friendbotGift)
	return &Validator{generator: generator, receipts: map[[32]byte]receipt{}}
}

// Plant closes a ledger with as much traffic as the chain began with, and returns the payments in it.
func (v *Validator) Plant() []Payment {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.record(Step{Planted: 1})
	spec, payments := v.generator.spec, 0
	if v.planted%ledgersPerPayment == 0 && spec.Payments > 0 {
		payments = 1
	}
	v.planted++
	first := spec.withDefaults()
	return v.generator.CloseLedger(max(1, spec.Announcements/int(first.Latest-first.Oldest+1)), payments)
}

// Skip closes empty ledgers.
func (v *Validator) Skip(ledgers uint32) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.record(Step{Empty: ledgers})
	v.generator.Chain.Advance(ledgers)
}

// Replay takes a step that was recorded.
func (v *Validator) Replay(step Step) error {
	for range step.Planted {
		v.Plant()
	}
	if step.Empty != 0 {
		v.Skip(step.Empty)
	}
	if step.Transaction == "" {
		return nil
	}
	var envelope xdr.TransactionEnvelope
	if err := xdr.SafeUnmarshalBase64(step.Transaction, &envelope); err != nil {
		return fmt.Errorf("a transaction is not XDR: %w", err)
	}
	if r := v.submit(envelope, step.Time); !r.Included {
		return fmt.Errorf("transaction %x is refused with %v", r.Hash, r.Result.Result.Code)
	}
	return nil
}

func (v *Validator) record(step Step) {
	if v.Record != nil {
		v.Record(step)
	}
}

func (v *Validator) submit(envelope xdr.TransactionEnvelope, now time.Time) receipt {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.submitLocked(envelope, now)
}

func (v *Validator) submitLocked(envelope xdr.TransactionEnvelope, now time.Time) receipt {
	chain := v.generator.Chain
	before := chain.view()
	hash := must(network.HashTransactionInEnvelope(envelope, before.Passphrase))
	if earlier, known := v.receipts[hash]; known {
		earlier.repeated = true
		return earlier
	}
	submission := accounts.Submission{Envelope: envelope, Hash: hash, Ledger: before.Latest + 1, Time: now}
	if envelope.IsFeeBump() {
		submission.InnerHash = must(network.HashTransaction(envelope.FeeBump.Tx.InnerTx.V1.Tx, before.Passphrase))
	}
	var r receipt
	var events []Event
	r.Outcome = before.books.open().Apply(submission, func(op xdr.InvokeHostFunctionOp) bool {
		event, err := before.invoke(op)
		event.Position, event.Hash = Position{Ledger: submission.Ledger, Tx: 1}, hash
		events = append(events, event)
		return err == nil
	})
	if !r.Included {
		return r
	}
	v.record(Step{Transaction: must(xdr.MarshalBase64(envelope)), Time: now})
	v.receipts[hash] = r
	if envelope.IsFeeBump() {
		v.receipts[submission.InnerHash] = r
	}
	if r.Result.Successful() {
		chain.Add(events...)
	}
	chain.Advance(1)
	return r
}

func (v *Validator) receiptOf(hash [32]byte) (receipt, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	r, known := v.receipts[hash]
	return r, known
}
