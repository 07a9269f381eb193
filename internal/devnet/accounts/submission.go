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
	// BaseFee is charged for each operation, and for a fee bump.
	BaseFee = 100
	// ResourceFee is charged besides for a contract call.
	ResourceFee = 10_000
	baseReserve = amount.One / 2
)

// Submission is a transaction, and what it is judged by.
type Submission struct {
	Envelope xdr.TransactionEnvelope
	// Hash is what its signers signed. InnerHash is that of a fee bump's inner transaction.
	Hash, InnerHash [32]byte
	// Ledger is the one that would hold it, and Time is compared with its time bounds and with claimants' conditions.
	Ledger uint32
	Time   time.Time
}

// refusal returns the result with which a node refuses the transaction, if it does.
func (s *Submission) refusal(d *draft) (_ xdr.TransactionResult, isRefused bool) {
	if s.Envelope.IsFeeBump() {
		if code := s.checkFeeBump(d); code != xdr.TransactionResultCodeTxSuccess {
			return xdr.TransactionResult{Result: xdr.TransactionResultResult{Code: code}}, true
		}
	}
	if code := s.check(d); code != xdr.TransactionResultCodeTxSuccess {
		return s.resultOf(xdr.TransactionResultResult{Code: code}), true
	}
	var results []xdr.OperationResult
	for _, op := range s.Envelope.Operations() {
		result, isKnown := successOf(op.Body)
		results = append(results, result)
		isRefused = isRefused || !isKnown
	}
	return s.resultOf(xdr.TransactionResultResult{Code: xdr.TransactionResultCodeTxFailed, Results: &results}), isRefused
}

// resultOf wraps the outcome of a fee bump's inner transaction.
func (s *Submission) resultOf(outcome xdr.TransactionResultResult) xdr.TransactionResult {
	if !s.Envelope.IsFeeBump() {
		return xdr.TransactionResult{Result: outcome}
	}
	code := xdr.TransactionResultCodeTxFeeBumpInnerFailed
	if outcome.Code == xdr.TransactionResultCodeTxSuccess {
		code = xdr.TransactionResultCodeTxFeeBumpInnerSuccess
	}
	inner := xdr.InnerTransactionResult{Result: xdr.InnerTransactionResultResult{Code: outcome.Code, Results: outcome.Results}}
	return xdr.TransactionResult{Result: xdr.TransactionResultResult{Code: code, InnerResultPair: &xdr.InnerTransactionResultPair{TransactionHash: s.InnerHash, Result: inner}}}
}

func (s *Submission) checkFeeBump(d *draft) xdr.TransactionResultCode {
	bump := s.Envelope.FeeBump
	account, exists := d.get(accountOf(s.payer()))
	missing, extra := checkSignatures([]string{s.payer()}, s.Hash, bump.Signatures)
	switch {
	case int64(bump.Tx.Fee) < s.fee():
		return xdr.TransactionResultCodeTxInsufficientFee
	case !exists:
		return xdr.TransactionResultCodeTxNoAccount
	case missing:
		return xdr.TransactionResultCodeTxBadAuth
	case account.spendable() < int64(bump.Tx.Fee):
		return xdr.TransactionResultCodeTxInsufficientBalance
	case extra:
		return xdr.TransactionResultCodeTxBadAuthExtra
	}
	return xdr.TransactionResultCodeTxSuccess
}

// check checks the transaction, or the one inside a fee bump.
func (s *Submission) check(d *draft) xdr.TransactionResultCode {
	signed, hash, paysItself := s.Envelope.V1, s.Hash, true
	if s.Envelope.IsFeeBump() {
		signed, hash, paysItself = s.Envelope.FeeBump.Tx.InnerTx.V1, s.InnerHash, false
	}
	if signed == nil || signed.Tx.Cond.V2 != nil {
		return xdr.TransactionResultCodeTxNotSupported
	}
	tx, now := signed.Tx, xdr.TimePoint(s.Time.Unix())
	bounds, soroban := tx.Cond.TimeBounds, tx.Ext.SorobanData
	account, exists := d.get(accountOf(s.source()))
	missing, extra := checkSignatures(s.signers(), hash, signed.Signatures)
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
	case paysItself && int64(tx.Fee) < s.fee():
		return xdr.TransactionResultCodeTxInsufficientFee
	case !exists:
		return xdr.TransactionResultCodeTxNoAccount
	case int64(tx.SeqNum) != account.Sequence+1:
		return xdr.TransactionResultCodeTxBadSeq
	case missing:
		return xdr.TransactionResultCodeTxBadAuth
	case paysItself && account.spendable() < int64(tx.Fee):
		return xdr.TransactionResultCodeTxInsufficientBalance
	case extra:
		return xdr.TransactionResultCodeTxBadAuthExtra
	}
	return xdr.TransactionResultCodeTxSuccess
}

// signers returns each source account once.
func (s *Submission) signers() []string {
	signers := []string{s.source()}
	for _, op := range s.Envelope.Operations() {
		signers = append(signers, s.sourceOf(op))
	}
	slices.Sort(signers)
	return slices.Compact(signers)
}

// checkSignatures wants one signature from each signer, and no other.
func checkSignatures(signers []string, hash [32]byte, signatures []xdr.DecoratedSignature) (missing, extra bool) {
	for _, address := range signers {
		key := keypair.MustParseAddress(address)
		missing = missing || !slices.ContainsFunc(signatures, func(signature xdr.DecoratedSignature) bool {
			return signature.Hint == key.Hint() && key.Verify(hash[:], signature.Signature) == nil
		})
	}
	return missing, len(signatures) > len(signers)
}

func (s *Submission) callsContract() bool {
	return slices.ContainsFunc(s.Envelope.Operations(), func(op xdr.Operation) bool { return op.Body.InvokeHostFunctionOp != nil })
}

func (s *Submission) fee() int64 {
	fee := BaseFee * int64(len(s.Envelope.Operations()))
	if s.callsContract() {
		fee += ResourceFee
	}
	if s.Envelope.IsFeeBump() {
		fee += BaseFee
	}
	return fee
}

func (s *Submission) source() string { return addressOf(s.Envelope.SourceAccount()) }

// payer is who pays the fee.
func (s *Submission) payer() string {
	if s.Envelope.IsFeeBump() {
		return addressOf(s.Envelope.FeeBumpAccount())
	}
	return s.source()
}

func (s *Submission) sourceOf(op xdr.Operation) string {
	if op.SourceAccount == nil {
		return s.source()
	}
	return addressOf(*op.SourceAccount)
}

func addressOf(account xdr.MuxedAccount) string { return account.ToAccountId().Address() }
