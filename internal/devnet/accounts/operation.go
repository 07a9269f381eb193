package accounts

import (
	"strings"

	"github.com/stellar/go-stellar-sdk/xdr"
)

// operation applies one operation of a source account. One that fails may leave the draft half changed.
type operation struct {
	draft
	source string
	invoke func(xdr.InvokeHostFunctionOp) bool
}

// successOf returns the result of an operation that went well, or refuses one of a kind that the devnet lacks.
func successOf(op xdr.OperationBody) (result xdr.OperationResult, known bool) {
	inner := &xdr.OperationResultTr{Type: op.Type}
	switch {
	case op.CreateAccountOp != nil:
		inner.CreateAccountResult = &xdr.CreateAccountResult{}
	case op.PaymentOp != nil:
		inner.PaymentResult = &xdr.PaymentResult{}
	case op.ChangeTrustOp != nil && isIssued(op.ChangeTrustOp.Line.Type):
		inner.ChangeTrustResult = &xdr.ChangeTrustResult{}
	case op.Type == xdr.OperationTypeAccountMerge:
		inner.AccountMergeResult = &xdr.AccountMergeResult{SourceAccountBalance: new(xdr.Int64)}
	case op.InvokeHostFunctionOp != nil:
		inner.InvokeHostFunctionResult = &xdr.InvokeHostFunctionResult{Success: &xdr.Hash{}}
	default:
		return xdr.OperationResult{Code: xdr.OperationResultCodeOpNotSupported}, false
	}
	return xdr.OperationResult{Tr: inner}, true
}

// apply returns the operation's result, and whether it succeeded. Every kind's code for success is 0.
func (o operation) apply(op xdr.OperationBody) (xdr.OperationResult, bool) {
	source, exists := o.get(accountOf(o.source))
	if !exists {
		return xdr.OperationResult{Code: xdr.OperationResultCodeOpNoAccount}, false
	}
	result, _ := successOf(op)
	switch inner := result.Tr; op.Type {
	case xdr.OperationTypeCreateAccount:
		inner.CreateAccountResult.Code = o.createAccount(*op.CreateAccountOp, source)
		return result, inner.CreateAccountResult.Code == 0
	case xdr.OperationTypePayment:
		inner.PaymentResult.Code = o.pay(*op.PaymentOp)
		return result, inner.PaymentResult.Code == 0
	case xdr.OperationTypeChangeTrust:
		inner.ChangeTrustResult.Code = o.changeTrust(*op.ChangeTrustOp, source)
		return result, inner.ChangeTrustResult.Code == 0
	case xdr.OperationTypeAccountMerge:
		*inner.AccountMergeResult.SourceAccountBalance = xdr.Int64(source.Balance)
		inner.AccountMergeResult.Code = o.merge(addressOf(*op.Destination), source)
		return result, inner.AccountMergeResult.Code == 0
	default:
		if !o.invoke(*op.InvokeHostFunctionOp) {
			inner.InvokeHostFunctionResult.Code = xdr.InvokeHostFunctionResultCodeInvokeHostFunctionTrapped
		}
		return result, inner.InvokeHostFunctionResult.Code == 0
	}
}

func (o operation) createAccount(op xdr.CreateAccountOp, source Entry) xdr.CreateAccountResultCode {
	destination, stroops := accountOf(op.Destination.Address()), int64(op.StartingBalance)
	_, exists := o.get(destination)
	switch {
	case stroops < 0 || destination.Address == o.source:
		return xdr.CreateAccountResultCodeCreateAccountMalformed
	case exists:
		return xdr.CreateAccountResultCodeCreateAccountAlreadyExist
	case Entry{Balance: stroops}.spendable() < 0:
		return xdr.CreateAccountResultCodeCreateAccountLowReserve
	case source.spendable() < stroops:
		return xdr.CreateAccountResultCodeCreateAccountUnderfunded
	}
	o.create(destination)
	o.add(accountOf(o.source), -stroops)
	o.add(destination, stroops)
	return xdr.CreateAccountResultCodeCreateAccountSuccess
}

// pay moves XLM or an issued asset. An issuer has no trustline: it makes what it sends, and destroys what it gets.
func (o operation) pay(op xdr.PaymentOp) xdr.PaymentResultCode {
	asset, issuer, stroops := op.Asset.StringCanonical(), op.Asset.GetIssuer(), int64(op.Amount)
	from, to := Key{o.source, asset}, Key{addressOf(op.Destination), asset}
	if stroops <= 0 {
		return xdr.PaymentResultCodePaymentMalformed
	}
	if _, exists := o.get(accountOf(to.Address)); !exists {
		return xdr.PaymentResultCodePaymentNoDestination
	}
	if from.Address != issuer {
		switch held, trusted := o.get(from); {
		case !trusted:
			return xdr.PaymentResultCodePaymentSrcNoTrust
		case held.Balance < stroops, asset == Native && held.spendable() < stroops:
			return xdr.PaymentResultCodePaymentUnderfunded
		}
		o.add(from, -stroops)
	}
	if to.Address != issuer {
		switch held, trusted := o.get(to); {
		case !trusted:
			return xdr.PaymentResultCodePaymentNoTrust
		case held.Limit-held.Balance < stroops:
			return xdr.PaymentResultCodePaymentLineFull
		}
		o.add(to, stroops)
	}
	return xdr.PaymentResultCodePaymentSuccess
}

func (o operation) changeTrust(op xdr.ChangeTrustOp, source Entry) xdr.ChangeTrustResultCode {
	asset, limit := op.Line.ToAsset(), int64(op.Limit)
	key := Key{o.source, asset.StringCanonical()}
	line, exists := o.get(key)
	_, hasIssuer := o.get(accountOf(asset.GetIssuer()))
	switch {
	case limit < 0 || asset.GetIssuer() == o.source || !xdr.ValidAssetCode.MatchString(strings.TrimRight(asset.GetCode(), "\x00")):
		return xdr.ChangeTrustResultCodeChangeTrustMalformed
	case limit < line.Balance, limit == 0 && !exists:
		return xdr.ChangeTrustResultCodeChangeTrustInvalidLimit
	case limit == 0:
		o.remove(key)
		return xdr.ChangeTrustResultCodeChangeTrustSuccess
	case !hasIssuer:
		return xdr.ChangeTrustResultCodeChangeTrustNoIssuer
	case !exists && source.spendable() < baseReserve:
		return xdr.ChangeTrustResultCodeChangeTrustLowReserve
	case !exists:
		line = o.create(key)
	}
	line.Limit = limit
	o.put(key, line)
	return xdr.ChangeTrustResultCodeChangeTrustSuccess
}

func (o operation) merge(into string, source Entry) xdr.AccountMergeResultCode {
	destination, exists := o.get(accountOf(into))
	switch {
	case into == o.source:
		return xdr.AccountMergeResultCodeAccountMergeMalformed
	case !exists:
		return xdr.AccountMergeResultCodeAccountMergeNoAccount
	case source.Trustlines > 0:
		return xdr.AccountMergeResultCodeAccountMergeHasSubEntries
	case destination.Limit-destination.Balance < source.Balance:
		return xdr.AccountMergeResultCodeAccountMergeDestFull
	}
	o.remove(accountOf(o.source))
	o.add(accountOf(into), source.Balance)
	return xdr.AccountMergeResultCodeAccountMergeSuccess
}

func (o operation) add(key Key, stroops int64) {
	entry, _ := o.get(key)
	entry.Balance += stroops
	o.put(key, entry)
}
