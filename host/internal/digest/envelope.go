package digest

import (
	"iter"
	"slices"
	"strconv"

	"github.com/stellar/go-stellar-sdk/network"
	"github.com/stellar/go-stellar-sdk/xdr"

	"github.com/stealthscan/stealthscan/internal/transferformat"
)

// envelopes are a ledger's, which it does not list in the order of applying.
type envelopes struct {
	hasher *network.TransactionViewHasher
	byHash map[xdr.Hash]xdr.TransactionEnvelopeView
}

func (e *envelopes) addSet(set xdr.GeneralizedTransactionSetView) {
	for phase := range set.MustV1TxSet().MustPhases().MustIter() {
		if phase.MustV() == 0 {
			for component := range phase.MustV0Components().MustIter() {
				e.addAll(component.MustTxsMaybeDiscountedFee().MustTxs().MustIter())
			}
			continue
		}
		for stage := range phase.MustParallelTxsComponent().MustExecutionStages().MustIter() {
			for cluster := range stage.MustIter() {
				e.addAll(cluster.MustIter())
			}
		}
	}
}

func (e *envelopes) addAll(all iter.Seq[xdr.TransactionEnvelopeView]) {
	for each := range all {
		// One that cannot be hashed is missed only if its transaction moves money, and that is an error then.
		if hash, err := e.hasher.Hash(each); err == nil {
			e.byHash[hash] = each
		}
	}
}

// envelope is what a row needs of one. That of a fee bump is its inner transaction's.
type envelope struct {
	source     [32]byte
	memo       transferformat.Memo
	operations []xdr.OperationView
}

// open returns nil if no envelope has the hash.
func (e *envelopes) open(hash xdr.Hash) *envelope {
	view, isKnown := e.byHash[hash]
	if !isKnown {
		return nil
	}
	var tx xdr.TransactionView
	switch view.MustType() {
	case xdr.EnvelopeTypeEnvelopeTypeTxV0:
		old := view.MustV0().MustTx()
		return &envelope{old.MustSourceAccountEd25519().MustValue(), memoOf(old.MustMemo()), old.MustOperations().MustAll()}
	case xdr.EnvelopeTypeEnvelopeTypeTxFeeBump:
		tx = view.MustFeeBump().MustTx().MustInnerTx().MustV1().MustTx()
	default:
		tx = view.MustV1().MustTx()
	}
	return &envelope{unmuxed(tx.MustSourceAccount()), memoOf(tx.MustMemo()), tx.MustOperations().MustAll()}
}

func keyOf(account xdr.AccountIdView) [32]byte { return account.MustEd25519().MustValue() }

func unmuxed(account xdr.MuxedAccountView) [32]byte {
	if account.MustType() == xdr.CryptoKeyTypeKeyTypeMuxedEd25519 {
		return account.MustMed25519().MustEd25519().MustValue()
	}
	return account.MustEd25519().MustValue()
}

func memoOf(memo xdr.MemoView) transferformat.Memo {
	var value string
	switch memo.MustType() {
	case xdr.MemoTypeMemoText:
		// A text may hold any bytes. This turns each one that is not UTF-8 into U+FFFD.
		value = string([]rune(string(memo.MustText().MustValue())))
	case xdr.MemoTypeMemoId:
		value = strconv.FormatUint(memo.MustId().MustValue(), 10)
	case xdr.MemoTypeMemoHash:
		value = memo.MustHash().MustValue().HexString()
	case xdr.MemoTypeMemoReturn:
		value = memo.MustRetHash().MustValue().HexString()
	}
	return transferformat.Memo{Type: transferformat.MemoType(memo.MustType()), Value: value}
}

// intent is what the envelope says of one operation.
type intent struct {
	source [32]byte
	// destination is nil if the operation names none.
	destination *[32]byte
	memo        transferformat.Memo
	isClaim     bool
}

func (e *envelope) intent(index int) intent {
	op := e.operations[index]
	body := op.MustBody()
	said := intent{source: e.source, memo: e.memo}
	if own, hasOwn := op.MustSourceAccount().MustUnwrap(); hasOwn {
		said.source = unmuxed(own)
	}
	switch body.MustType() {
	case xdr.OperationTypeCreateAccount:
		said.destination = new(keyOf(body.MustCreateAccountOp().MustDestination()))
	case xdr.OperationTypePayment:
		said.destination = new(unmuxed(body.MustPaymentOp().MustDestination()))
	case xdr.OperationTypePathPaymentStrictReceive:
		said.destination = new(unmuxed(body.MustPathPaymentStrictReceiveOp().MustDestination()))
	case xdr.OperationTypePathPaymentStrictSend:
		said.destination = new(unmuxed(body.MustPathPaymentStrictSendOp().MustDestination()))
	case xdr.OperationTypeAccountMerge:
		said.destination = new(unmuxed(body.MustDestination()))
	case xdr.OperationTypeCreateClaimableBalance:
		said.destination = soleOther(claimantsOf(body.MustCreateClaimableBalanceOp().MustClaimants().MustAll()), said.source)
	case xdr.OperationTypeClaimClaimableBalance:
		said.isClaim = true
	}
	return said
}

// soleOther returns the one account that is not the source, or nil.
func soleOther(accounts [][32]byte, source [32]byte) *[32]byte {
	others := slices.DeleteFunc(accounts, func(account [32]byte) bool { return account == source })
	if len(others) != 1 {
		return nil
	}
	return &others[0]
}
