package accounts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stellar/go-stellar-sdk/xdr"
)

// operation applies one operation of a source account. One that fails may leave its draft half changed.
type operation struct {
	*draft
	submission *Submission
	index      int
	source     string
	// sponsors has, for the rest of the transaction, who pays each sponsored account's new reserves.
	sponsors map[string]string
	invoke   Invoker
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
	case op.BeginSponsoringFutureReservesOp != nil:
		inner.BeginSponsoringFutureReservesResult = &xdr.BeginSponsoringFutureReservesResult{}
	case op.Type == xdr.OperationTypeEndSponsoringFutureReserves:
		inner.EndSponsoringFutureReservesResult = &xdr.EndSponsoringFutureReservesResult{}
	case op.CreateClaimableBalanceOp != nil:
		inner.CreateClaimableBalanceResult = &xdr.CreateClaimableBalanceResult{BalanceId: &xdr.ClaimableBalanceId{V0: &xdr.Hash{}}}
	case op.ClaimClaimableBalanceOp != nil:
		inner.ClaimClaimableBalanceResult = &xdr.ClaimClaimableBalanceResult{}
	case op.SetOptionsOp != nil && *op.SetOptionsOp == xdr.SetOptionsOp{SetFlags: op.SetOptionsOp.SetFlags, ClearFlags: op.SetOptionsOp.ClearFlags}:
		inner.SetOptionsResult = &xdr.SetOptionsResult{}
	case op.SetTrustLineFlagsOp != nil:
		inner.SetTrustLineFlagsResult = &xdr.SetTrustLineFlagsResult{}
	case op.ClawbackOp != nil:
		inner.ClawbackResult = &xdr.ClawbackResult{}
	case op.ClawbackClaimableBalanceOp != nil:
		inner.ClawbackClaimableBalanceResult = &xdr.ClawbackClaimableBalanceResult{}
	default:
		return xdr.OperationResult{Code: xdr.OperationResultCodeOpNotSupported}, false
	}
	return xdr.OperationResult{Tr: inner}, true
}

// settle stores an operation's code, and reports whether it is that of success, which is 0 for every kind.
func settle[Code ~int32](in *Code, code Code) bool {
	*in = code
	return code == 0
}

// apply returns the operation's result, and whether it succeeded.
func (o *operation) apply(op xdr.OperationBody) (xdr.OperationResult, bool) {
	source, exists := o.get(accountOf(o.source))
	if !exists {
		return xdr.OperationResult{Code: xdr.OperationResultCodeOpNoAccount}, false
	}
	result, _ := successOf(op)
	switch inner := result.Tr; op.Type {
	case xdr.OperationTypeCreateAccount:
		return result, settle(&inner.CreateAccountResult.Code, o.createAccount(*op.CreateAccountOp))
	case xdr.OperationTypePayment:
		return result, settle(&inner.PaymentResult.Code, o.pay(*op.PaymentOp))
	case xdr.OperationTypeChangeTrust:
		return result, settle(&inner.ChangeTrustResult.Code, o.changeTrust(*op.ChangeTrustOp))
	case xdr.OperationTypeAccountMerge:
		*inner.AccountMergeResult.SourceAccountBalance = xdr.Int64(source.Balance)
		return result, settle(&inner.AccountMergeResult.Code, o.merge(addressOf(*op.Destination), source))
	case xdr.OperationTypeBeginSponsoringFutureReserves:
		return result, settle(&inner.BeginSponsoringFutureReservesResult.Code, o.beginSponsoring(op.BeginSponsoringFutureReservesOp.SponsoredId.Address()))
	case xdr.OperationTypeEndSponsoringFutureReserves:
		return result, settle(&inner.EndSponsoringFutureReservesResult.Code, o.endSponsoring())
	case xdr.OperationTypeCreateClaimableBalance:
		created := inner.CreateClaimableBalanceResult
		*created.BalanceId = o.newBalanceID()
		return result, settle(&created.Code, o.createBalance(*op.CreateClaimableBalanceOp, balanceOf(*created.BalanceId)))
	case xdr.OperationTypeClaimClaimableBalance:
		return result, settle(&inner.ClaimClaimableBalanceResult.Code, o.claim(balanceOf(op.ClaimClaimableBalanceOp.BalanceId)))
	case xdr.OperationTypeSetOptions:
		return result, settle(&inner.SetOptionsResult.Code, o.setFlags(*op.SetOptionsOp, source))
	case xdr.OperationTypeSetTrustLineFlags:
		return result, settle(&inner.SetTrustLineFlagsResult.Code, o.setTrustlineFlags(*op.SetTrustLineFlagsOp, source))
	case xdr.OperationTypeClawback:
		return result, settle(&inner.ClawbackResult.Code, o.clawBack(*op.ClawbackOp))
	case xdr.OperationTypeClawbackClaimableBalance:
		return result, settle(&inner.ClawbackClaimableBalanceResult.Code, o.clawBackBalance(balanceOf(op.ClawbackClaimableBalanceOp.BalanceId)))
	default:
		if !o.invoke(*op.InvokeHostFunctionOp) {
			inner.InvokeHostFunctionResult.Code = xdr.InvokeHostFunctionResultCodeInvokeHostFunctionTrapped
		}
		return result, inner.InvokeHostFunctionResult.Code == 0
	}
}

// lacksReserve reports whether an account is below its reserve.
func (o *operation) lacksReserve(address string) bool {
	account, _ := o.get(accountOf(address))
	return account.spendable() < 0
}

// reservePayer returns who pays for an account's new entries.
func (o *operation) reservePayer(address string) string { return cmp.Or(o.sponsors[address], address) }

func (o *operation) createAccount(op xdr.CreateAccountOp) xdr.CreateAccountResultCode {
	address, stroops := op.Destination.Address(), int64(op.StartingBalance)
	_, exists := o.get(accountOf(address))
	switch {
	case stroops < 0 || address == o.source:
		return xdr.CreateAccountResultCodeCreateAccountMalformed
	case exists:
		return xdr.CreateAccountResultCodeCreateAccountAlreadyExist
	}
	o.create(accountOf(address), o.sponsors[address])
	o.add(accountOf(address), stroops)
	if o.lacksReserve(o.reservePayer(address)) {
		return xdr.CreateAccountResultCodeCreateAccountLowReserve
	}
	if o.debit(xdr.Asset{}, stroops) != unhindered {
		return xdr.CreateAccountResultCodeCreateAccountUnderfunded
	}
	return xdr.CreateAccountResultCodeCreateAccountSuccess
}

// hindrance is why money cannot leave a holding, or enter one.
type hindrance int

const (
	unhindered hindrance = iota
	noTrustline
	notAuthorized
	// outOfRange means that the holding has too little, or too little room.
	outOfRange
)

// debit takes money from the source. An issuer has no trustline: it makes what it sends, and destroys what it gets.
func (o *operation) debit(asset xdr.Asset, stroops int64) hindrance {
	return o.move(o.source, asset, -stroops)
}

func (o *operation) move(address string, asset xdr.Asset, stroops int64) hindrance {
	if address == asset.GetIssuer() {
		return unhindered
	}
	key := Key{address, asset.StringCanonical()}
	held, exists := o.get(key)
	available := held.Balance
	if key.Asset == Native {
		available = held.spendable()
	}
	switch {
	case !exists:
		return noTrustline
	case key.Asset != Native && !xdr.TrustLineFlags(held.Flags).IsAuthorized():
		return notAuthorized
	case stroops < 0 && available < -stroops, held.Limit-held.Balance < stroops:
		return outOfRange
	}
	o.add(key, stroops)
	return unhindered
}

func (o *operation) pay(op xdr.PaymentOp) xdr.PaymentResultCode {
	to, stroops := addressOf(op.Destination), int64(op.Amount)
	if stroops <= 0 {
		return xdr.PaymentResultCodePaymentMalformed
	}
	if _, exists := o.get(accountOf(to)); !exists {
		return xdr.PaymentResultCodePaymentNoDestination
	}
	if hindered := o.debit(op.Asset, stroops); hindered != unhindered {
		return [...]xdr.PaymentResultCode{
			noTrustline: xdr.PaymentResultCodePaymentSrcNoTrust, notAuthorized: xdr.PaymentResultCodePaymentSrcNotAuthorized, outOfRange: xdr.PaymentResultCodePaymentUnderfunded,
		}[hindered]
	}
	return [...]xdr.PaymentResultCode{
		noTrustline: xdr.PaymentResultCodePaymentNoTrust, notAuthorized: xdr.PaymentResultCodePaymentNotAuthorized, outOfRange: xdr.PaymentResultCodePaymentLineFull,
	}[o.move(to, op.Asset, stroops)]
}

func (o *operation) changeTrust(op xdr.ChangeTrustOp) xdr.ChangeTrustResultCode {
	asset, limit := op.Line.ToAsset(), int64(op.Limit)
	key := Key{o.source, asset.StringCanonical()}
	line, exists := o.get(key)
	switch {
	case limit < 0 || asset.GetIssuer() == o.source || !xdr.ValidAssetCode.MatchString(strings.TrimRight(asset.GetCode(), "\x00")):
		return xdr.ChangeTrustResultCodeChangeTrustMalformed
	case limit < line.Balance, limit == 0 && !exists:
		return xdr.ChangeTrustResultCodeChangeTrustInvalidLimit
	case limit == 0:
		o.remove(key)
		return xdr.ChangeTrustResultCodeChangeTrustSuccess
	}
	issuer, hasIssuer := o.get(accountOf(asset.GetIssuer()))
	if !hasIssuer {
		return xdr.ChangeTrustResultCodeChangeTrustNoIssuer
	}
	if !exists {
		line = o.create(key, o.sponsors[o.source])
		line.Flags = newTrustlineFlags(xdr.AccountFlags(issuer.Flags))
		if o.lacksReserve(o.reservePayer(o.source)) {
			return xdr.ChangeTrustResultCodeChangeTrustLowReserve
		}
	}
	line.Limit = limit
	o.put(key, line)
	return xdr.ChangeTrustResultCodeChangeTrustSuccess
}

func (o *operation) merge(into string, source Entry) xdr.AccountMergeResultCode {
	destination, exists := o.get(accountOf(into))
	switch {
	case into == o.source:
		return xdr.AccountMergeResultCodeAccountMergeMalformed
	case !exists:
		return xdr.AccountMergeResultCodeAccountMergeNoAccount
	case source.Trustlines > 0:
		return xdr.AccountMergeResultCodeAccountMergeHasSubEntries
	case source.Sequence >= int64(o.ledger)<<32: // so no account is merged in the ledger that made it
		return xdr.AccountMergeResultCodeAccountMergeSeqnumTooFar
	case source.Sponsoring > 0:
		return xdr.AccountMergeResultCodeAccountMergeIsSponsor
	case destination.Limit-destination.Balance < source.Balance:
		return xdr.AccountMergeResultCodeAccountMergeDestFull
	}
	o.remove(accountOf(o.source))
	o.add(accountOf(into), source.Balance)
	return xdr.AccountMergeResultCodeAccountMergeSuccess
}

func (o *operation) beginSponsoring(sponsored string) xdr.BeginSponsoringFutureReservesResultCode {
	switch {
	case sponsored == o.source:
		return xdr.BeginSponsoringFutureReservesResultCodeBeginSponsoringFutureReservesMalformed
	case o.sponsors[sponsored] != "":
		return xdr.BeginSponsoringFutureReservesResultCodeBeginSponsoringFutureReservesAlreadySponsored
	case o.sponsors[o.source] != "" || slices.Contains(slices.Collect(maps.Values(o.sponsors)), sponsored):
		return xdr.BeginSponsoringFutureReservesResultCodeBeginSponsoringFutureReservesRecursive
	}
	o.sponsors[sponsored] = o.source
	return xdr.BeginSponsoringFutureReservesResultCodeBeginSponsoringFutureReservesSuccess
}

func (o *operation) endSponsoring() xdr.EndSponsoringFutureReservesResultCode {
	if o.sponsors[o.source] == "" {
		return xdr.EndSponsoringFutureReservesResultCodeEndSponsoringFutureReservesNotSponsored
	}
	delete(o.sponsors, o.source)
	return xdr.EndSponsoringFutureReservesResultCodeEndSponsoringFutureReservesSuccess
}
