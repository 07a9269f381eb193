package accounts

import (
	"slices"
	"time"

	"github.com/stellar/go-stellar-sdk/amount"
	"github.com/stellar/go-stellar-sdk/keypair"
	"github.com/stellar/go-stellar-sdk/xdr"
)

// Fees, in stroops.
const (
	// BaseFee is charged for each operation.
	BaseFee = 100
	// ResourceFee is charged besides for a contract call.
	ResourceFee = 10_000
	baseReserve = amount.One / 2
)

// Submission is a transaction, and what it is judged by.
type Submission struct {
	Envelope xdr.TransactionEnvelope
	// Hash is what its signers signed.
	Hash [32]byte
	// Ledger is the one that would hold it, and Time is compared with its time bounds.
	Ledger uint32
	Time   time.Time
}

// Outcome is what became of a Submission.
type Outcome struct {
	// Included means that it took its fee and its sequence number, even if an operation then failed.
	Included bool
	Result   xdr.TransactionResult
	// Meta lists the accounts that were created, and no other change.
	Meta xdr.TransactionMeta
}

// Apply refuses a transaction, or applies it as of its ledger. invoke reports whether a contract call succeeds.
func (l *Ledger) Apply(s Submission, invoke func(xdr.InvokeHostFunctionOp) bool) Outcome {
	l.mu.Lock()
	defer l.mu.Unlock()
	charged := l.draft(s.Ledger)
	if code := s.check(charged); code != xdr.TransactionResultCodeTxSuccess {
		return Outcome{Result: xdr.TransactionResult{Result: xdr.TransactionResultResult{Code: code}}}
	}
	if results, refused := s.refuseUnknownOperations(); refused {
		return Outcome{Result: xdr.TransactionResult{Result: xdr.TransactionResultResult{Code: xdr.TransactionResultCodeTxFailed, Results: &results}}}
	}
	payer := accountOf(s.payer())
	account, _ := charged.get(payer)
	account.Balance -= s.fee()
	account.Sequence++
	charged.put(payer, account)

	applied, meta := charged.fork(), &xdr.TransactionMetaV3{}
	var results []xdr.OperationResult
	failed := false
	for _, op := range s.Envelope.Operations() {
		result, succeeded := operation{applied, s.sourceOf(op), invoke}.apply(op.Body)
		results, failed = append(results, result), failed || !succeeded
	}
	outcome := Outcome{Included: true, Meta: xdr.TransactionMeta{V: 3, V3: meta}}
	outcome.Result = xdr.TransactionResult{FeeCharged: xdr.Int64(s.fee()), Result: xdr.TransactionResultResult{Results: &results}}
	if failed {
		outcome.Result.Result.Code = xdr.TransactionResultCodeTxFailed
		charged.commit()
		return outcome
	}
	applied.commit()
	for _, op := range s.Envelope.Operations() {
		meta.Operations = append(meta.Operations, xdr.OperationMeta{Changes: applied.createdBy(op.Body)})
	}
	if s.callsContract() {
		meta.SorobanMeta = &xdr.SorobanTransactionMeta{ReturnValue: xdr.ScVal{Type: xdr.ScValTypeScvVoid}}
	}
	return outcome
}

func (s Submission) check(d draft) xdr.TransactionResultCode {
	if s.Envelope.Type != xdr.EnvelopeTypeEnvelopeTypeTx || s.Envelope.V1.Tx.Cond.V2 != nil {
		return xdr.TransactionResultCodeTxNotSupported
	}
	tx, now := s.Envelope.V1.Tx, xdr.TimePoint(s.Time.Unix())
	bounds, soroban := tx.Cond.TimeBounds, tx.Ext.SorobanData
	account, exists := d.get(accountOf(s.payer()))
	missing, extra := s.checkSignatures()
	switch {
	case len(tx.Operations) == 0:
		return xdr.TransactionResultCodeTxMissingOperation
	case s.callsContract() != (soroban != nil), soroban != nil && (len(tx.Operations) > 1 || tx.Memo.Type != xdr.MemoTypeMemoNone):
		return xdr.TransactionResultCodeTxMalformed
	case soroban != nil && soroban.ResourceFee < ResourceFee:
		return xdr.TransactionResultCodeTxSorobanInvalid
	case bounds != nil && now < bounds.MinTime:
		return xdr.TransactionResultCodeTxTooEarly
	case bounds != nil && bounds.MaxTime != 0 && now > bounds.MaxTime:
		return xdr.TransactionResultCodeTxTooLate
	case int64(tx.Fee) < s.fee():
		return xdr.TransactionResultCodeTxInsufficientFee
	case !exists:
		return xdr.TransactionResultCodeTxNoAccount
	case int64(tx.SeqNum) != account.Sequence+1:
		return xdr.TransactionResultCodeTxBadSeq
	case missing:
		return xdr.TransactionResultCodeTxBadAuth
	case account.spendable() < int64(tx.Fee):
		return xdr.TransactionResultCodeTxInsufficientBalance
	case extra:
		return xdr.TransactionResultCodeTxBadAuthExtra
	}
	return xdr.TransactionResultCodeTxSuccess
}

// checkSignatures wants one signature from each source account, and no other.
func (s Submission) checkSignatures() (missing, extra bool) {
	signers := map[string]bool{s.payer(): true}
	for _, op := range s.Envelope.Operations() {
		signers[s.sourceOf(op)] = true
	}
	signatures := s.Envelope.Signatures()
	for address := range signers {
		key := keypair.MustParseAddress(address)
		missing = missing || !slices.ContainsFunc(signatures, func(signature xdr.DecoratedSignature) bool {
			return signature.Hint == key.Hint() && key.Verify(s.Hash[:], signature.Signature) == nil
		})
	}
	return missing, len(signatures) > len(signers)
}

func (s Submission) refuseUnknownOperations() (results []xdr.OperationResult, refused bool) {
	for _, op := range s.Envelope.Operations() {
		result, known := successOf(op.Body)
		results, refused = append(results, result), refused || !known
	}
	return results, refused
}

func (s Submission) callsContract() bool {
	return slices.ContainsFunc(s.Envelope.Operations(), func(op xdr.Operation) bool { return op.Body.InvokeHostFunctionOp != nil })
}

func (s Submission) fee() int64 {
	if s.callsContract() {
		return BaseFee + ResourceFee
	}
	return BaseFee * int64(len(s.Envelope.Operations()))
}

func (s Submission) payer() string { return addressOf(s.Envelope.SourceAccount()) }

func (s Submission) sourceOf(op xdr.Operation) string {
	if op.SourceAccount == nil {
		return s.payer()
	}
	return addressOf(*op.SourceAccount)
}

func addressOf(account xdr.MuxedAccount) string { return account.ToAccountId().Address() }

// spendable is what an account holds above its reserve.
func (e Entry) spendable() int64 { return e.Balance - (2+int64(e.Trustlines))*baseReserve }

// createdBy is where a client reads a new account's sequence number.
func (d draft) createdBy(op xdr.OperationBody) xdr.LedgerEntryChanges {
	if op.CreateAccountOp == nil {
		return nil
	}
	key := accountOf(op.CreateAccountOp.Destination.Address())
	entry, exists := d.get(key)
	if !exists {
		return nil
	}
	created := xdr.LedgerEntry{LastModifiedLedgerSeq: xdr.Uint32(d.ledger), Data: entry.XDR(key)}
	return xdr.LedgerEntryChanges{{Type: xdr.LedgerEntryChangeTypeLedgerEntryCreated, Created: &created}}
}
